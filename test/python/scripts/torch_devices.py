# Tensors move between the host and "cuda" as they do on a GPU.
import copy

import torch

host = torch.arange(4.0)
moved = host.cuda()
moved += 1
assert host.tolist() == [0, 1, 2, 3] and not host.is_cuda
assert moved.device == torch.device("cuda:0") and moved.cuda() is moved and moved[1:].is_cuda
assert (moved * 2).is_cuda and torch.zeros_like(moved).is_cuda and host.to(moved).is_cuda
assert not moved.cpu().is_cuda and moved.cpu().numpy().tolist() == [1, 2, 3, 4]
assert host.to("cuda", torch.int8).dtype == torch.int8 and host.to(0).is_cuda and copy.deepcopy(moved).is_cuda
assert torch.as_tensor(host.numpy(), device="cuda").is_cuda and not host.is_cuda
assert moved.data_ptr() % 256 == 0 and moved[1:].data_ptr() == moved.data_ptr() + 4
assert torch.randn(2, device="cuda", generator=torch.Generator(device="cuda").manual_seed(1)).is_cuda
with torch.device("cuda"):
    assert torch.ones(1).is_cuda

# Halves are summed in 32 bits. In 16, a sum of ones stops at 2,048.
bias = torch.zeros(2, dtype=torch.half, device="cuda", requires_grad=True)
rows = torch.ones(3000, 2, dtype=torch.half, device="cuda")
torch.nn.functional.layer_norm(rows, (2,), bias=bias).backward(rows)
assert bias.grad.tolist() == [3000, 3000] and (rows.T @ rows).dtype == torch.half and (rows.T @ rows).is_cuda

model = torch.nn.Linear(4, 2).to("cuda")
optimiser = torch.optim.SGD(model.parameters(), lr=0.1)
model(moved).sum().backward()
optimiser.step()
assert model.weight.is_cuda and model.weight.grad.is_cuda
print("done")

assert isinstance(torch.default_generator, torch.Generator) and isinstance(torch.cuda.device(0), torch.cuda.device)
assert host.cuda(0, non_blocking=True).is_cuda
assert not torch.ones(1, 2, 2, 2).cuda(memory_format=torch.channels_last).is_contiguous()
for use_second_device in (host.cuda, torch.cuda.set_device, torch.cuda.device):
    try:
        use_second_device(1)
    except RuntimeError as error:
        assert "invalid device ordinal" in str(error)
    else:
        raise AssertionError(use_second_device)
