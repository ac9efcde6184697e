# A bf16 product with an autotuner, on a ragged size and a transposed view.
import torch
import triton
import triton.language as tl


@triton.autotune([triton.Config({"BM": 64, "BN": 64}, num_warps=4),
                  triton.Config({"BM": 128, "BN": 32}, num_warps=8)], key=["m", "n"])
@triton.jit
def matmul(a, b, c, m, n, k, a_row, b_row, b_column, BM: tl.constexpr, BN: tl.constexpr):
    rows, columns = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for start in range(0, k, 32):
        ks = start + tl.arange(0, 32)
        left = tl.load(a + rows[:, None] * a_row + ks[None, :], mask=(rows[:, None] < m) & (ks[None, :] < k), other=0)
        right = tl.load(b + ks[:, None] * b_row + columns[None, :] * b_column,
                        mask=(ks[:, None] < k) & (columns[None, :] < n), other=0)
        total = tl.dot(left, right, total)
    tl.store(c + rows[:, None] * n + columns[None, :], total, mask=(rows[:, None] < m) & (columns[None, :] < n))


assert torch.cuda.is_available()
a = torch.randn(200, 176, device="cuda", dtype=torch.bfloat16)[:, 16:]
b = torch.randn(96, 160, dtype=torch.bfloat16).cuda().T
c = torch.empty(200, 96, device=a.device)
assert a.is_cuda
matmul[lambda meta: (triton.cdiv(200, meta["BM"]), triton.cdiv(96, meta["BN"]))](
    a, b, c, 200, 96, 160, a.stride(0), *b.stride())
torch.cuda.synchronize()
torch.testing.assert_close(c.cpu(), a.cpu().float() @ b.cpu().float(), atol=1e-3, rtol=1e-3)
print("done")
