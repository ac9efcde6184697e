#!/usr/bin/env python3
"""Texture and surface instructions on random texels, against the checksums in h100.txt.

    lookups.py --record > h100.txt      on a GPU
    ptxi exec -- python3 lookups.py     prints the cases that differ
"""

from __future__ import annotations

import math
import random
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from gpu import (AS_INTEGER, BORDER, CLAMP, FORMATS, INPUTS, MIRROR, NORMALISED, SEAMLESS, SRGB, THREADS, WRAP, Gpu,
                 Image, Sampler)

Column = Callable[[random.Random], bytes]
RESULTS = "{o0,o1,o2,o3}"
# The layer is i3, the level i4, and the offsets follow.
COORDINATES = {"1d": "{i0}", "2d": "{i0,i1}", "3d": "{i0,i1,i2,i2}", "a1d": "{i3,i0}", "a2d": "{i3,i0,i1,i1}",
               "cube": "{i0,i1,i2,i2}", "acube": "{i3,i0,i1,i2}"}
SIZES = {"linear": (23, 1, 1), "pitch": (7, 5, 1), "1d": (37, 1, 1), "2d": (21, 12, 1), "3d": (9, 12, 5),
         "a1d": (7, 1, 3), "a2d": (7, 5, 3), "cube": (4, 4, 6), "acube": (4, 4, 12)}
ODD_NUMBERS = (math.nan, math.inf, -math.inf, 0.0, -0.0, -1e-40, -1e-20, 1.0, -1.0, 1e5 + 0.3, -3e9, 1e30)


@dataclass
class Case:
    name: str
    image: Image
    sampler: Sampler | None
    code: str
    columns: list[Column]
    # Otherwise floats are finite, and of similar sizes.
    any_bits: bool = False


def reals(low: float, high: float, odd: float = 0.05) -> Column:
    return lambda draw: struct.pack("f", draw.choice(ODD_NUMBERS) if draw.random() < odd else draw.uniform(low, high))


def integers(low: int, high: int, step: int = 1) -> Column:
    return lambda draw: struct.pack("i", draw.randint(low, high) * step)


def operand(geometry: str) -> str:
    return f"[t,{COORDINATES[{'linear': '1d', 'pitch': '2d'}.get(geometry, geometry)]}]"


def fetch(geometry: str, verb: str = "tex", types: str = "f32.f32", tail: str = "") -> str:
    shape = {"linear": "1d", "pitch": "2d"}.get(geometry, geometry)
    return f"{verb}.{shape}.v4.{types} {RESULTS},{operand(geometry)}{tail};"


def around(geometry: str, normalised: int = 0) -> list[Column]:
    """Coordinates in and near the image, a layer, a level and offsets."""
    sizes = (1, 1, 1) if normalised else SIZES[geometry]
    near = [reals(-1, 1, 0) if "cube" in geometry else reals(-0.6 * size, 1.6 * size) for size in sizes]
    return [*near, integers(-1, 3), reals(-0.5, 4), *[integers(-8, 7)] * 3]


def formats() -> Iterator[Case]:
    for element, geometry, linear in product(("u8", "s8", "u16", "s16", "f16", "f32"), ("2d", "3d"), (0, 1)):
        for any_bits in (False, True)[:1 + (element[0] == "f")]:
            yield Case(f"{element} {geometry} linear={linear} any={any_bits:d}",
                       Image(geometry, element, 4, SIZES[geometry]), Sampler((BORDER, CLAMP, CLAMP), linear),
                       fetch(geometry), around(geometry), any_bits)
    for element, channels in product(("u8", "s16", "s32"), (1, 2)):
        yield Case(f"{element}x{channels} as integers", Image("2d", element, channels, SIZES["2d"]),
                   Sampler((BORDER,) * 3, flags=AS_INTEGER), fetch("2d", types="s32.f32"), around("2d"))
    for channels, linear in product((1, 2, 4), (0, 1)):
        yield Case(f"sRGB x{channels} linear={linear}", Image("2d", "u8", channels, SIZES["2d"]),
                   Sampler((BORDER, CLAMP, CLAMP), linear, SRGB), fetch("2d"), around("2d"))
    for name, code in (("f16", "tex.2d.v4.f16.f32 {h0,h1,h2,h3},[t,{i0,i1}];mov.b32 o0,{h0,h1};mov.b32 o1,{h2,h3};"),
                       ("f16x2", "tex.2d.v2.f16x2.f32 {o0,o1}|p,[t,{i0,i1}];selp.b32 o2,1,2,p;"),
                       ("depth", fetch("2d", tail=",i2"))):
        yield Case(f"result {name}", Image("2d", "f32", 4, SIZES["2d"]), Sampler(linear=1), code, around("2d"))


def addressing() -> Iterator[Case]:
    for geometry, mode, normalised in product(("pitch", "1d", "3d", "a1d", "a2d"), range(4), (0, NORMALISED)):
        linear = int(geometry != "a1d")
        yield Case(f"{geometry} mode={mode} normalised={normalised}", Image(geometry, "f32", 2, SIZES[geometry]),
                   Sampler((mode,) * 3, linear, normalised), fetch(geometry), around(geometry, normalised))
    for width in (8192, 8193, 65537):
        yield Case(f"width {width}", Image("1d", "u8", 1, (width, 1, 1)), Sampler((WRAP, CLAMP, CLAMP), 1, NORMALISED),
                   fetch("1d"), around("1d", 1))
    for geometry in ("linear", "pitch", "3d", "a1d", "a2d"):
        yield Case(f"{geometry} by index", Image(geometry, "u16", 2, SIZES[geometry]), Sampler((BORDER,) * 3, 1),
                   fetch(geometry, types="f32.s32"),
                   [*(integers(-1, size) for size in SIZES[geometry]), integers(-1, 3)])
    plane = Image("2d", "f32", 4, SIZES["2d"])
    for mode, verb, tail in product(range(4), ("tex", "tld4.g"), ("", ",{i5,i6}")):
        yield Case(f"{verb} mode={mode} offsets={bool(tail):d}", plane, Sampler((mode,) * 3, 1, NORMALISED),
                   fetch("2d", verb, tail=tail), around("2d", 1))
    for element, verb in product(("s8", "u16", "f16", "s32"), ("tld4.r", "tld4.a")):
        yield Case(f"{verb} {element}", Image("a2d", element, 2, SIZES["a2d"]), Sampler(), fetch("a2d", verb),
                   around("a2d"), True)
    yield Case("gradients", plane, Sampler(linear=1), fetch("2d", "tex.grad", tail=",{i2,i4},{i4,i2},{i5,i6}"),
               around("2d"))


def cubemaps() -> Iterator[Case]:
    edges = ((CLAMP, 0), (WRAP, 0), (WRAP, SEAMLESS))
    for geometry, (mode, flags), linear in product(("cube", "acube"), edges, (0, 1)):
        image, sampler = Image(geometry, "f32", 4, SIZES[geometry]), Sampler((mode,) * 3, linear, NORMALISED | flags)
        for verb in ("tex", "tld4.b")[:1 + linear]:
            yield Case(f"{verb} {geometry} mode={mode} flags={flags} linear={linear}", image, sampler,
                       fetch(geometry, verb), around(geometry))


def mipmaps() -> Iterator[Case]:
    for geometry, element, (linear, levels) in product(("1d", "2d", "3d", "a2d", "cube"), ("u8", "f32"),
                                                       ((0, 0), (0, 1), (1, 1))):
        yield Case(f"{geometry} {element} linear={linear} levels={levels}",
                   Image(geometry, element, 4, SIZES[geometry], 3),
                   Sampler((MIRROR, WRAP, CLAMP), linear, NORMALISED, levels), fetch(geometry, "tex.level", tail=",i4"),
                   around(geometry, 1))
    image, limited = Image("2d", "f16", 4, SIZES["2d"], 4), Sampler((WRAP,) * 3, 1, NORMALISED, 1, (-0.3, 0.4, 2.61))
    yield Case("bias and limits", image, limited, fetch("2d", "tex.level", tail=",i4,{i5,i6}"), around("2d", 1))
    yield Case("base level", image, limited, fetch("2d"), around("2d", 1))
    yield Case("level by index", image, limited, fetch("2d", "tex.level", "f32.s32", ",i3"), [integers(-1, 5)] * 4)
    for geometry in ("3d", "a2d"):
        yield Case(f"level by index {geometry}", Image(geometry, "u8", 4, SIZES[geometry], 3), Sampler(),
                   fetch(geometry, "tex.level", "f32.s32", ",i4"), [integers(-1, 5)] * 5)
    yield Case("by index without a level", image, limited, fetch("2d", types="f32.s32"), [integers(-2, 22)] * 2)
    for geometry, size in (("1d", (3001, 1, 1)), ("2d", (64, 64, 1)), ("2d", (333, 171, 1)), ("a2d", (100, 75, 2))):
        tail = ",{i4},{i5}" if geometry == "1d" else ",{i4,i5},{i6,i7}"
        columns = [*around("2d", 1)[:4], *[reals(-9 / size[0], 9 / size[0], 0.01)] * 4]
        yield Case(f"gradients {geometry} {size[0]}", Image(geometry, "u8", 1, size, 6),
                   Sampler((WRAP,) * 3, 1, NORMALISED, 1, (0.2, 0, 20)),
                   fetch(geometry, "tex.grad", tail=tail), columns)


def queries() -> Iterator[Case]:
    def asking(verb: str, tail: str = "") -> str:
        return "".join(f"{verb}.{axis}.b32 o{i},[t]{tail};" for i, axis in enumerate(("width", "height", "depth")))

    for geometry, size in SIZES.items():
        image = Image(geometry, "u8", 4, size)
        yield Case(f"txq {geometry}", image, Sampler(), asking("txq"), [])
        if geometry in COORDINATES:
            yield Case(f"suq {geometry}", image, None, asking("suq"), [])
    yield Case("txq.level", Image("3d", "u8", 1, SIZES["3d"], 3), Sampler(), asking("txq.level", ",i0"),
               [integers(-1, 4)])


def surfaces() -> Iterator[Case]:
    for geometry, boundary in product(("1d", "2d", "3d", "a1d", "a2d"), ("clamp", "zero")):
        image = Image(geometry, "u32", 1, SIZES[geometry])
        for vector, size, results in (("b32", 4, "{o0}"), ("v4.b32", 16, RESULTS)):
            yield Case(f"suld {geometry} {vector} {boundary}", image, None,
                       f"suld.b.{geometry}.{vector}.{boundary} {results},{operand(geometry)};",
                       [integers(-1, 9, size), *[integers(-1, 5)] * 3])
    # Each thread has a texel of its own, and the last ones lie outside.
    own, values = "mov.u32 i0,%tid.x;", [integers(0, 0), reals(-2, 2), integers(-300, 300), integers(-70000, 70000)]
    for element in FORMATS:
        yield Case(f"sust.p {element}", Image("1d", element, 4, (250, 1, 1)), None,
                   own + "sust.p.1d.v4.b32.zero [t,{i0}],{i1,i2,i3,i1};", values)
    yield Case("sust.b", Image("2d", "u16", 2, (250, 2, 1)), None,
               own + "shl.b32 i0,i0,2;mov.b32 {h0,h1},i3;sust.b.2d.v2.b16.zero [t,{i0,1}],{h1,h0};", values)
    for element, form in product(("u32", "s32"), ("p.min.1d.b32", "p.add.1d.b32", "b.max.1d.s32", "b.or.1d.b32")):
        yield Case(f"sured.{form} {element}", Image("1d", element, 1, (90, 1, 1)), None,
                   f"sured.{form}.clamp [t,{{i0}}],i1;", [integers(-2, 92, 4 if form[0] == "b" else 1), values[3]])


def texels_of(case: Case, level: int, draw: random.Random) -> bytes:
    size = math.prod(case.image.size_of(level))
    tame = {"f16": (b"\xff\xbf", b"\0\0"), "f32": (b"\xff\xff\xff\x8f", b"\0\0\0\x30")}
    keep, force = (b"\xff", b"\0") if case.any_bits else tame.get(case.image.element, (b"\xff", b"\0"))
    return bytes(byte & keep[i % len(keep)] | force[i % len(keep)] for i, byte in enumerate(draw.randbytes(size)))


def checksum(gpu: Gpu, case: Case) -> str:
    draw = random.Random(case.name)
    texels = [texels_of(case, level, draw) for level in range(case.image.levels)]
    rows = (b"".join(column(draw) for column in case.columns) for _ in range(THREADS))
    inputs = b"".join(row.ljust(4 * INPUTS, b"\0") for row in rows)
    return f"{zlib.crc32(gpu.run(case.image, texels, case.sampler, case.code, inputs)):08x}"


def main() -> int:
    gpu = Gpu()
    lines = [f"{checksum(gpu, case)} {family.__name__}: {case.name}"
             for family in (formats, addressing, cubemaps, mipmaps, queries, surfaces) for case in family()]
    if sys.argv[1:] == ["--record"]:
        print("\n".join(lines))
        return 0
    differences = set(lines) ^ set(Path(__file__).with_name("h100.txt").read_text().splitlines())
    for name in sorted({line.partition(" ")[2] for line in differences}):
        print("differs:", name)
    return 1 if differences else 0


if __name__ == "__main__":
    sys.exit(main())
