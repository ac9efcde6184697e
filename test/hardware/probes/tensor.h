#pragma once

// Kernels that put each floating-point form of mma, wmma and wgmma through hard cases: cancellation, wide ranges,
// subnormals, overflow, signed zeros, infinities and NaNs.

#include "gpu/device.h"

namespace ptxi::hardware {

/// The mnemonics.
std::vector<std::string> tensorForms();

/// The results of `blocks` blocks of four warps, each block with other operands. With no device, the interpreter's.
std::vector<std::uint32_t> runTensorForm(const std::string& mnemonic, std::uint32_t blocks, gpu::Card* device);

} // namespace ptxi::hardware
