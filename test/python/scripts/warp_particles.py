import numpy as np
import warp as wp

wp.config.log_level = wp.LOG_WARNING


@wp.kernel
def fall(positions: wp.array(dtype=wp.vec3), heights: wp.array(dtype=float), step: float):
    i = wp.tid()
    positions[i] = positions[i] - wp.vec3(0.0, step, 0.0)
    wp.atomic_add(heights, 0, positions[i][1])


start = np.arange(900, dtype=np.float32).reshape(300, 3)
positions = wp.array(start, dtype=wp.vec3, device="cuda")
heights = wp.zeros(1, dtype=float, device="cuda")
wp.launch(fall, 300, [positions, heights, 0.5], device="cuda")
assert np.array_equal(positions.numpy(), start - [0, 0.5, 0])
assert heights.numpy()[0] == (start[:, 1] - 0.5).sum()

# These are Warp's own kernels, which its library launches through NVIDIA's runtime.
ones = wp.full(1000, 1, dtype=int, device="cuda")
sums = wp.empty_like(ones)
wp.utils.array_scan(ones, sums)
assert np.array_equal(sums.numpy(), np.arange(1, 1001))
print("done")
