# Triton's tutorials ask the driver about the device before they make any tensor.
import triton

driver = triton.runtime.driver.active
assert driver.utils.get_device_properties(driver.get_active_torch_device().index)["warpSize"] == 32
print("done")
