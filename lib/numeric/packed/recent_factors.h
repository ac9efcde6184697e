#pragma once

#include "numeric/packed/vectors.h"

#include <span>
#include <vector>

namespace PTXI_VECTORS_NAMESPACE {

/// Keeps the last `Count` factors as they were decoded, since kernels multiply each fragment with several others. A
/// factor is known by its bits alone, so none can be stale.
template <class DecodedCore, std::size_t Count>
class RecentFactors {
public:
  /// `decode(core, decoded)` returns false at a core that it cannot take, and then this returns null.
  template <class Decode>
  PTXI_VECTORS const DecodedCore* find(std::span<const void* const> cores, Decode decode) {
    // The latest comes first.
    for (std::size_t age = 0; age < Count; ++age) {
      const std::size_t index = (latest_ + Count - age) % Count;
      if (firstWords_[index] == load(cores[0])[0] && holds(factors_[index], cores))
        return factors_[index].decoded.data();
    }
    latest_ = (latest_ + 1) % Count;
    firstWords_[latest_] = load(cores[0])[0];
    Factor& factor = factors_[latest_];
    factor.cores.resize(cores.size());
    factor.decoded.resize(cores.size());
    for (std::size_t i = 0; i < cores.size(); ++i) {
      for (std::size_t vector = 0; vector < kVectorsInCore; ++vector)
        store(&factor.cores[i], vector, load(cores[i], vector));
      if (!decode(cores[i], factor.decoded[i])) {
        factor.cores.clear();
        return nullptr;
      }
    }
    return factor.decoded.data();
  }

private:
  struct alignas(kVectorBytes) Core {
    std::array<std::uint8_t, kCoreBytes> bytes;
  };

  struct Factor {
    std::vector<Core> cores;
    std::vector<DecodedCore> decoded;
  };

  PTXI_VECTORS static bool holds(const Factor& factor, std::span<const void* const> cores) {
    if (factor.cores.size() != cores.size())
      return false;
    Words differences = {};
    for (std::size_t i = 0; i < cores.size(); ++i)
      for (std::size_t vector = 0; vector < kVectorsInCore; ++vector)
        differences |= load(&factor.cores[i], vector) ^ load(cores[i], vector);
    return isZero(differences);
  }

  std::array<std::int32_t, Count> firstWords_{};
  std::array<Factor, Count> factors_;
  std::size_t latest_ = 0;
};

} // namespace PTXI_VECTORS_NAMESPACE
