# expect: uninitialized at line 16
# An operator defines the elements that it writes, and no others.
import torch
import triton
import triton.language as tl


@triton.jit
def sum_of_even(x, out):
    tl.store(out, tl.sum(tl.load(x + 2 * tl.arange(0, 64))))


@triton.jit
def sum_of_odd(x, out):
    total = tl.sum(tl.load(x + 2 * tl.arange(0, 64) + 1))
    tl.store(out, total)


x, out = torch.empty(128, device="cuda"), torch.empty(1, device="cuda")
x[::2] = 1
sum_of_even[(1,)](x, out)
assert out.item() == 64
sum_of_odd[(1,)](x, out)
print("done")
