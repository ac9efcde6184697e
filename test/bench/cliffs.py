#!/usr/bin/env python3
"""Looks for access patterns that make the checks slow. It prints what they cost, as a multiple of the unchecked run.

Every generated kernel is free of races. Each round, a thread touches the element that a pattern gives it.
"""

import argparse
import os
import subprocess
import tempfile
from dataclasses import dataclass
from itertools import product
from pathlib import Path

THREADS, BLOCKS, ROUNDS = 256, 64, 256

# Each is a permutation of the numbers up to `last`, from `i` to `e`, which may change with the round `k`.
PATTERNS = {
    "own": "mov.u32 e, i;",
    "rotating": "add.u32 e, i, k;",
    "strided": "mad.lo.u32 e, i, 33, k;",
    "butterfly": "xor.b32 e, i, k;",
    "scattered": "mad.lo.u32 e, k, 2, 1; mul.lo.u32 e, e, 40503; mul.lo.u32 e, e, i;",
}
ACTIONS = {
    "load": "ld.{space}.u{bits} {v}, [a]; add.u{wide} {s}, {s}, {v};",
    "store": "st.{space}.u{bits} [a], {k};",
    "update": "ld.{space}.u{bits} {v}, [a]; add.u{wide} {v}, {v}, {k}; st.{space}.u{bits} [a], {v};",
    "reduce": "red.{space}.add.u{bits} [a], {k};",
    "exchange": "atom.{space}.exch.b{bits} {v}, [a], {k}; add.u{wide} {s}, {s}, {v};",
}


@dataclass(frozen=True)
class Kernel:
    space: str
    bits: int
    pattern: str
    action: str
    team: str  # The threads that share the elements: a warp, a block or the grid.

    def exists(self) -> bool:
        atomic = self.action in ("reduce", "exchange")
        needs_barrier = self.action in ("store", "update") and self.pattern != "own"
        needs_block = self.space == "shared" or needs_barrier
        return (self.bits >= 32 or not atomic) and not (self.team == "grid" and needs_block)

    def ptx(self) -> str:
        size = {"warp": 32, "block": THREADS, "grid": THREADS * BLOCKS}[self.team]
        wide, names = (64, ("v64", "s64", "k64")) if self.bits == 64 else (32, ("v", "s", "k"))
        action = ACTIONS[self.action].format(space=self.space, bits=self.bits, wide=wide, **dict(zip("vsk", names)))
        barrier = {"warp": "bar.warp.sync -1;", "block": "bar.sync 0;", "grid": ""}[self.team]
        return f""".version 8.0
.target sm_90
.address_size 64
.entry k(.param .u64 data, .param .u64 out) {{
  .shared .align 8 .u64 tile[{THREADS}];
  .reg .u32 t, i, e, k, v, s, first; .reg .u64 a, base, v64, s64, k64; .reg .pred p;
  mov.u32 t, %tid.x; mov.u32 i, %ctaid.x; mad.lo.u32 i, i, {THREADS}, t;
  mov.u64 base, tile; mad.wide.u32 a, t, 8, base; st.shared.u64 [a], 0; bar.sync 0;
  and.b32 first, {"i" if self.space == "global" else "t"}, {-size};
  {"ld.param.u64 base, [data];" if self.space == "global" else ""}
  mov.u32 k, 0; mov.u32 s, 0; mov.u64 s64, 0;
NEXT:
  {PATTERNS[self.pattern]}
  and.b32 e, e, {size - 1}; add.u32 e, e, first; mad.wide.u32 a, e, {self.bits // 8}, base; cvt.u64.u32 k64, k;
  {action}
  {barrier}
  add.u32 k, k, 1; setp.lt.u32 p, k, {ROUNDS}; @p bra NEXT;
  ld.param.u64 base, [out]; mad.wide.u32 a, i, 8, base; mad.wide.u32 s64, s, 1, s64; st.global.u64 [a], s64;
}}
"""


def seconds(ptxi: Path, source: Path, checks: str) -> float:
    buffers = [f"--arg={name}=u64[{THREADS * BLOCKS}]:0" for name in ("data", "out")]
    command = [str(ptxi), "run", str(source), f"--grid={BLOCKS}", f"--block={THREADS}", "--threads=1", "--quiet",
               f"--checks={checks}", *buffers]
    times: list[float] = []
    for _ in range(2):
        _, status, usage = os.wait4(subprocess.Popen(command).pid, 0)
        if status != 0:
            raise SystemExit(f"this kernel is not clean:\n{source.read_text()}")
        times.append(usage.ru_utime + usage.ru_stime)
    return min(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptxi", type=Path)
    parser.add_argument("words", nargs="*", help="keep only the kernels that have all of these, such as shared or 8")
    arguments = parser.parse_args()
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "kernel.ptx")
        for space, bits, pattern, action, team in product(("shared", "global"), (8, 32, 64), PATTERNS, ACTIONS,
                                                          ("warp", "block", "grid")):
            kernel, words = Kernel(space, bits, pattern, action, team), [space, str(bits), pattern, action, team]
            if kernel.exists() and set(arguments.words) <= set(words):
                source.write_text(kernel.ptx())
                unchecked, checked = (seconds(arguments.ptxi, source, checks) for checks in ("none", "all"))
                rows.append((checked / unchecked, unchecked, checked, " ".join(words)))
    for ratio, unchecked, checked, name in sorted(rows):
        print(f"{ratio:6.1f} {1000 * unchecked:6.0f} ms {1000 * checked:6.0f} ms  {name}")


if __name__ == "__main__":
    main()
