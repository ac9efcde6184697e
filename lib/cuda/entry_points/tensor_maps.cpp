#include "cuda/entry.h"
#include "machine/async/tensor_map.h"

#include <algorithm>

namespace ptxi::cuda {
namespace {

using machine::TensorMap;

/// The arguments that both kinds of map have.
struct TensorArguments {
  unsigned element;
  unsigned rank;
  Address address;
  const std::uint64_t* dims;
  const std::uint64_t* strides;
  const std::uint32_t* elementStrides;
  unsigned interleave;
  unsigned swizzle;
  unsigned fill;

  TensorMap map() const {
    require(element < machine::tensorElementNames().size() && rank >= 1 && rank <= TensorMap::kMaxRank &&
            interleave <= 2 && swizzle <= 6 && fill <= 1);
    require(dims != nullptr && (strides != nullptr || rank == 1) && elementStrides != nullptr);
    TensorMap map{.element = static_cast<machine::TensorElement>(element),
                  .rank = rank,
                  .address = address,
                  .interleave = interleave * 16,
                  .swizzle = swizzle == 0 ? 0 : 16U << std::min(swizzle, 3U),
                  .fillsWithNan = fill != 0,
                  .atom = static_cast<machine::SwizzleAtom>(std::max(swizzle, 3U) - 3)};
    std::copy_n(dims, rank, map.dims.begin());
    std::copy_n(strides, rank - 1, map.strides.begin());
    std::copy_n(elementStrides, rank, map.elementStrides.begin());
    return map;
  }
};

void encodeMap(Out<machine::TensorMapBytes> encoded, const TensorMap& map) {
  require(addressOfPointer(encoded) % TensorMap::kAlignment == 0);
  if (std::string problem = map.problem(); !problem.empty())
    throw Failure{Code::InvalidValue, std::move(problem)};
  put(encoded, map.encode());
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuTensorMapEncodeTiled(Out<machine::TensorMapBytes> encoded, unsigned element, unsigned rank,
                                       Address address, const std::uint64_t* dims, const std::uint64_t* strides,
                                       const std::uint32_t* box, const std::uint32_t* elementStrides,
                                       unsigned interleave, unsigned swizzle, unsigned /*promotion*/, unsigned fill) {
  return query([&](Device& /*device*/) {
    TensorMap map =
        TensorArguments{element, rank, address, dims, strides, elementStrides, interleave, swizzle, fill}.map();
    require(box != nullptr);
    std::copy_n(box, rank, map.box.begin());
    encodeMap(encoded, map);
  });
}

PTXI_ENTRY Code cuTensorMapEncodeIm2col(Out<machine::TensorMapBytes> encoded, unsigned element, unsigned rank,
                                        Address address, const std::uint64_t* dims, const std::uint64_t* strides,
                                        const int* lower, const int* upper, unsigned channels, unsigned pixels,
                                        const std::uint32_t* elementStrides, unsigned interleave, unsigned swizzle,
                                        unsigned /*promotion*/, unsigned fill) {
  return query([&](Device& device) {
    TensorMap map =
        TensorArguments{element, rank, address, dims, strides, elementStrides, interleave, swizzle, fill}.map();
    require(rank >= 3 && lower != nullptr && upper != nullptr);
    map.box[0] = channels;
    map.im2col = machine::Im2col{.pixels = pixels};
    std::copy_n(lower, map.imageRank(), map.im2col->lower.begin());
    std::copy_n(upper, map.imageRank(), map.im2col->upper.begin());
    if (map.problem().empty() && map.boxBytes() > device.arch().maxSharedBytes)
      throw Failure{Code::InvalidValue, "the column has more bytes than shared memory"};
    encodeMap(encoded, map);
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
