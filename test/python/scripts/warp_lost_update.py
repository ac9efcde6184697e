# expect: data-race at line 9
import warp as wp

wp.config.log_level = wp.LOG_WARNING


@wp.kernel
def total(sums: wp.array(dtype=int)):
    sums[0] = sums[0] + wp.tid()


wp.launch(total, 64, [wp.zeros(1, dtype=int, device="cuda")], device="cuda")
wp.synchronize()
print("done")
