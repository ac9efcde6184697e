"""What a recorded case is, and the kinds of data that it can run on."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any


def repeated(bits: int, keep: int, force: int) -> tuple[int, int]:
    copies = sum(1 << shift for shift in range(0, 64, bits))
    return keep * copies, force * copies


# The bits that stay random and the bits that are set. Floats are +-1 to +-1.75, so that sums are exact in any order.
DATA = {
    "bits": repeated(8, 0xFF, 0),
    "small": repeated(32, 3, 0),
    "tiny": repeated(32, 0x80FF83FF, 0),
    "huge": repeated(32, 0xFFFF, 0x7FFF0000),
    "brim": repeated(32, 0x7F, 0x7FFFFF80),
    "special": repeated(32, 0x80418201, 0x7F807C00),
    "ties": repeated(32, 0xFFFFE000, 0x1000),
    "nans": repeated(64, 0x801C000000000001, 0x7FE0000000000000),
    "e4m3": repeated(8, 0x86, 0x38),
    "e5m2": repeated(8, 0x83, 0x3C),
    "fp8": repeated(8, 0x82, 0x3C),
    "f16": repeated(16, 0x8300, 0x3C00),
    "bf16": repeated(16, 0x8060, 0x3F80),
    "tf32": repeated(32, 0x80601FFF, 0x3F800000),
    "f32": repeated(32, 0x80600000, 0x3F800000),
    "f64": repeated(64, 0x801FFFFFFFFFFFFF, 0x3FE0000000000000),
    # These have many magnitudes, and their sums are not exact.
    "bytes": repeated(8, 0xBF, 0),
    "halves": repeated(16, 0xBFFF, 0),
    "bfloats": repeated(16, 0x87FF, 0x3800),
    "singles": repeated(32, 0x87FFFFFF, 0x38000000),
}


@dataclass
class Case:
    name: str
    code: str
    operands: str = "bits"
    sums: str = "bits"
    blocks: int = 1
    tensor: dict[str, Any] = field(default_factory=lambda: {"element": "u8", "dims": [16], "box": [16]})


def vector(prefix: str, count: int) -> str:
    return "{" + ",".join(f"{prefix}{i}" for i in range(count)) + "}"
