"""Cases for mma.sp and wgmma.mma_async.sp."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product

from case import Case, vector
from matrix_cases import BITS, descriptor

# Eight bytes of metadata each, from which every thread draws four.
ORDERED, UNORDERED, HALVES = 0x48C9DE84E9DC4E8D, 0x12367B4E8DC9B172, 0x4EE444EE4EE4E44E
# Numbers of many magnitudes, so that the order and the width of the sums show.
VARIED = {"f16": "halves", "bf16": "bfloats", "tf32": "singles", "f32": "singles", "e4m3": "bytes", "e5m2": "bytes"}


def metadata(kind: str, table: int) -> str:
    """Leaves the metadata in r1."""
    table = HALVES if kind == "tf32" and table in (ORDERED, UNORDERED) else table
    return ("mad.lo.u32 r1,t,t,t;mul.lo.u32 r1,r1,0x9e3779b1;shr.u32 r1,r1,15;and.b32 r1,r1,0x7777;"
            f"prmt.b32 r1,{table & 0xFFFFFFFF:#x},{table >> 32:#x},r1;")


def mma(types: str, k: int, selector: int, table: int = ORDERED, operands: str = "", sums: str = "") -> Case:
    d, kind = types.removeprefix("satfinite.").split(".")[:2]
    registers = k * BITS.get(kind, 32) // 128
    name = f"mma.sp{'::ordered_metadata' * (table == ORDERED)}.sync.aligned.m16n8k{k}.row.col.{types}"
    held = vector("c", 2 if d == "f16" else 4)
    factors = f"{vector('a', registers)},{vector('b', registers)}"
    code = f"{metadata(kind, table)}{name} {held},{factors},{held},r1,{selector};"
    return Case(f"{name.replace('.sync.aligned', '')} selector {selector} {operands}".strip(), code,
                operands or VARIED.get(kind, "bits"), sums or VARIED.get(d, "bits"))


def sparse_mma_products() -> Iterator[Case]:
    shapes = {"f16.f16.f16.f16": {16: 4, 32: 2}, "f32.f16.f16.f32": {16: 4, 32: 2}, "f32.bf16.bf16.f32": {16: 4, 32: 2},
              "f32.tf32.tf32.f32": {8: 4, 16: 2}, "f32.e4m3.e5m2.f32": {64: 1}, "f32.e4m3.e4m3.f32": {64: 1},
              "s32.s8.u8.s32": {32: 2, 64: 1}, "s32.u4.s4.s32": {64: 2, 128: 1}}
    for types, selectors in shapes.items():
        for k, count in selectors.items():
            yield from (mma(types, k, selector) for selector in range(count))
            yield mma(types, k, 0, UNORDERED)
            if types[0] == "f":  # An infinity or a NaN of B counts only where A has an element.
                yield mma(types, k, 0, operands="bits")
    for (kind, k), sums in product((("8", 32), ("8", 64), ("4", 64), ("4", 128)), ("brim", "huge")):
        sign = "s" if sums == "brim" else "u"
        yield mma(f"satfinite.s32.{sign}{kind}.{sign}{kind}.s32", k, 0, sums=sums)


def wgmma(name: str, n: int, types: str, a: str, b: str, tail: str, table: int = ORDERED, sums: str = "") -> Case:
    """`a` and `b` make the descriptors d0 and d1; A comes from registers where `a` is empty."""
    d, kind = types.removeprefix("satfinite.").split(".")[:2]
    form = f"m64n{n}k{512 // BITS.get(kind, 32)}.{types}"
    code = (f"{metadata(kind, table)}bfe.u32 r0,s,4,14;{a}{b}wgmma.fence.sync.aligned;"
            f"wgmma.mma_async.sp.sync.aligned.{form} {vector('c', n // (4 if d == 'f16' else 2))},"
            f"{'d0' if a else vector('a', 4)},d1,r1,{tail};"
            "wgmma.commit_group.sync.aligned;wgmma.wait_group.sync.aligned 0;")
    return Case(f"wgmma.sp.{form} {name}", code, VARIED.get(kind, "bits"), sums or VARIED.get(d, "bits"))


def sparse_wgmma_products() -> Iterator[Case]:
    plain_a, plain_b = descriptor("d0", 0, 128, 256, 0), descriptor("d1", 4096, 128, 512, 0)
    for types in ("f16.f16.f16", "f32.f16.f16", "f32.bf16.bf16", "f32.tf32.tf32", "f32.e4m3.e5m2", "f16.e5m2.e4m3",
                  "s32.s8.s8", "s32.u8.s8"):
        scales = "" if types[0] == "s" else ",1,1"
        transposable = types.endswith("16")
        last = int(types.endswith(("16", "32")))
        yield wgmma("shared", 24, types, plain_a, plain_b, "0,1" + scales + ",0,0" * transposable)
        yield wgmma("unordered", 8, types, plain_a, plain_b, "0,1" + scales + ",0,0" * transposable, UNORDERED)
        yield wgmma("registers", 16, types, "", descriptor("d1", 64, 16, 1024, 128),
                    f"{last},0" + scales + ",0" * transposable)
    yield wgmma("saturated", 8, "satfinite.s32.u8.u8", plain_a, plain_b, "0,1", sums="huge")
    for scales in ("-1,1", "1,-1"):
        yield wgmma(f"scales {scales}", 8, "f32.f16.f16", plain_a, plain_b, f"0,1,{scales},0,0")
    for swizzle, transposed, start in product((0, 32, 64, 128), (0, 1), (0, 96)):
        a = descriptor("d0", start, 2048, 1024, swizzle)
        b = descriptor("d1", 1024 + start, 512, 1024, swizzle)
        yield wgmma(f"swizzle {swizzle} transposed {transposed} start {start}", 40, "f32.f16.f16", a, b,
                    f"1,1,1,1,{transposed},{transposed}")


FAMILIES = (sparse_mma_products, sparse_wgmma_products)
