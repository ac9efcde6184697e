#include "cuda/entry.h"
#include "machine/async/tensor_map.h"

#include <algorithm>

namespace ptxi::cuda {

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuTensorMapEncodeTiled(machine::TensorMapBytes* encoded, unsigned element, unsigned rank,
                                       Address address, const std::uint64_t* dims, const std::uint64_t* strides,
                                       const std::uint32_t* box, const std::uint32_t* elementStrides,
                                       unsigned interleave, unsigned swizzle, unsigned /*promotion*/, unsigned fill) {
  using machine::TensorMap;
  return query([&](Device& /*device*/) {
    require(addressOfPointer(encoded) % TensorMap::kAlignment == 0 && element < machine::tensorElementNames().size() &&
            rank >= 1 && rank <= TensorMap::kMaxRank && interleave <= 2 && swizzle <= 6 && fill <= 1);
    require(dims != nullptr && (strides != nullptr || rank == 1) && box != nullptr && elementStrides != nullptr);
    TensorMap map{.element = static_cast<machine::TensorElement>(element),
                  .rank = rank,
                  .address = address,
                  .interleave = interleave * 16,
                  .swizzle = swizzle == 0 ? 0 : 16U << std::min(swizzle, 3U),
                  .fillsWithNan = fill != 0,
                  .atom = static_cast<machine::SwizzleAtom>(std::max(swizzle, 3U) - 3)};
    std::copy_n(dims, rank, map.dims.begin());
    std::copy_n(strides, rank - 1, map.strides.begin());
    std::copy_n(box, rank, map.box.begin());
    std::copy_n(elementStrides, rank, map.elementStrides.begin());
    if (std::string problem = map.problem(); !problem.empty())
      throw Failure{Code::InvalidValue, std::move(problem)};
    put(encoded, map.encode());
  });
}

PTXI_ENTRY Code cuTensorMapReplaceAddress(machine::TensorMapBytes* encoded, Address address) {
  return query([&](Device& /*device*/) {
    require(encoded != nullptr && address % 16 == 0);
    machine::replaceField(*encoded, machine::TensorMapField::GlobalAddress, 0, address);
  });
}
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
