"""Cases for tensor copies in im2col mode."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from async_cases import COMPLETE, PEER, SIZES, expect, tensor, tile_name
from case import Case


def images(element: str, dims: list[int], lower: list[int], upper: list[int], channels: int, pixels: int,
           **rest: Any) -> dict[str, Any]:
    described = tensor(element, dims, [], **rest)
    del described["box"]
    return {**described, "im2col": {"lower": lower, "upper": upper, "channels": channels, "pixels": pixels}}


def listed(values: list[int]) -> str:
    return "{" + ",".join(map(str, values)) + "}"


def load(tile: dict[str, Any], at: list[int], offsets: list[int], start: int = 0) -> Case:
    column = tile["im2col"]
    size = column["pixels"] * (tile.get("interleave") or column["channels"] * SIZES[tile["element"]])
    code = (f"{expect(size)}@first cp.async.bulk.tensor.{len(at)}d.shared::cluster.global.im2col.{COMPLETE} "
            f"[s+{start}],[m,{listed(at)}],[full],{listed(offsets)};")
    return Case(tile_name(f"load {listed(offsets)}", tile, at, start), code, tensor=tile)


def store(tile: dict[str, Any], at: list[int], operation: str = "") -> Case:
    code = (f"@first cp{'.reduce' * bool(operation)}.async.bulk.tensor.{len(at)}d.global.shared::cta"
            f"{'.' * bool(operation)}{operation}.im2col_no_offs.bulk_group [m,{listed(at)}],[s];")
    return Case(tile_name(operation or "store", tile, at, 0), code, tensor=tile)


def im2col_loads() -> Iterator[Case]:
    yield load(images("u32", [8, 9, 3], [-2], [-1], 8, 40), [0, -2, 0], [1])
    yield load(images("u32", [8, 9, 3], [-300], [200], 8, 400), [0, -100, 0], [260])
    padded = images("u32", [12, 5, 4, 3], [-1, -2], [-1, 0], 8, 50)
    for at, offsets in (([0, -1, -2, 0], [0, 0]), ([4, 2, 1, 1], [2, 1]), ([8, 3, 3, 2], [0, 3]),
                        ([-4, 0, 0, -1], [1, 1]), ([0, 0, 0, 0], [257, 0]), ([0, 0, 0, 0], [65535, 1])):
        yield load(padded, at, offsets)
    yield load(images("u16", [16, 4, 3, 3, 2], [-1, 0, -2], [1, -1, 0], 16, 100), [0, 1, 1, -1, 0], [1, 0, 2])
    yield load(images("u16", [16, 4, 3, 3, 2], [0, 0, 0], [0, 0, 0], 16, 100), [0, 0, 0, 0, 0], [33, 0, 0])
    yield load(images("u8", [16, 9, 8, 4], [2, 1], [-3, -2], 16, 1024), [0, 3, 2, 0], [0, 0])
    for steps in ([1, 2, 1, 1], [1, 2, 3, 1], [1, 3, 2, 2], [2, 1, 1, 1]):
        yield load(images("u32", [8, 8, 7, 5], [-1, -1], [-1, -1], 8, 70, element_strides=steps), [0, 2, 0, 0], [1, 1])
    for swizzle, channels in ((32, 16), (64, 16), (64, 32), (128, 24), (128, 64)):
        yield load(images("f16", [40, 5, 4, 3], [-1, -1], [0, 0], channels, 37, swizzle=swizzle, fill="nan"),
                   [8, 0, 0, 0], [0, 1], 384)
    yield load(images("tf32", [8, 5, 4, 3], [0, 0], [0, 0], 8, 32), [0, 0, 0, 0], [0, 0])
    shared = load(padded, [0, 0, 0, 0], [1, 1])
    yield Case("im2col multicast", PEER + expect(1600) + "setp.eq.and.u32 p,rank,0,first;@p cp.async.bulk.tensor.4d."
               f"shared::cluster.global.im2col.{COMPLETE}.multicast::cluster [s],[m,{{0,0,0,0}}],[full],{{1,1}},3;",
               blocks=2, tensor=shared.tensor)
    for interleave, swizzle in ((16, 0), (32, 32)):
        yield load(images("u16", [6, 5, 3, 3], [-1, -1], [0, 0], 8, 30, interleave=interleave, swizzle=swizzle),
                   [1, 1, 1, 0], [0, 1])


def im2col_stores() -> Iterator[Case]:
    yield store(images("u32", [8, 9, 3], [0], [0], 8, 20), [0, 3, 0])
    yield store(images("u32", [14, 5, 4, 3], [0, 0], [0, 0], 8, 50), [8, 2, 1, 1])
    yield store(images("u32", [8, 6, 5, 3], [1, 1], [-1, -2], 8, 20), [0, 2, 1, 0])
    yield store(images("u16", [32, 4, 3, 3, 2], [0, 0, 0], [0, 0, 0], 32, 50, swizzle=64), [0, 1, 1, 1, 0])
    yield store(images("u32", [8, 8, 7, 5], [0, 0], [0, 0], 8, 40, element_strides=[1, 2, 3, 1]), [0, 1, 0, 0])
    for operation, element in (("add", "u32"), ("max", "f16"), ("xor", "u64")):
        yield store(images(element, [8, 5, 4, 3], [0, 0], [0, 0], 8, 30), [0, 2, 1, 0], operation)


FAMILIES = (im2col_loads, im2col_stores)
