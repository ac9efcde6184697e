import torch
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.ampere import async_copy


@gluon.jit
def double(source, target, BLOCK: gl.constexpr):
    layout: gl.constexpr = gl.BlockedLayout([4], [32], [4], [0])
    at = gl.program_id(0) * BLOCK + gl.arange(0, BLOCK, layout=layout)
    tile = gl.allocate_shared_memory(gl.float32, [BLOCK], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    async_copy.async_load(tile, source + at)
    async_copy.commit_group()
    async_copy.wait_group(0)
    gl.store(target + at, 2 * tile.load(layout))


x = torch.randn(1024, device="cuda")
y = torch.empty_like(x)
double[(2,)](x, y, 512)
assert torch.equal(y, 2 * x)
print("done")
