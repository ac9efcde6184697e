#pragma once

#include "gpu/device.h"

namespace ptxi::hardware {

/// For each approximate and tensor form, a line with its name and a digest of its results for some operands. With no
/// device, the results are ptxi's.
std::string digestAllForms(gpu::Card* device);

} // namespace ptxi::hardware
