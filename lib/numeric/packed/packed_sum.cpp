#include "numeric/packed/packed_sum.h"

#include "numeric/packed/plan.h"
#include "support/processor.h"

namespace ptxi::numeric {
namespace {

template <class Sums>
bool sumOnHost(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               [[maybe_unused]] const Sums& sums) {
  const packed::Plan plan(core, product, factors);
#if defined(__x86_64__)
  if (product.integers || plan.suitsFloatSums())
    return useAvx512() ? packed::avx512::sum(plan, product, factors, sums)
                       : packed::avx2::sum(plan, product, factors, sums);
#endif
  return false;
}

} // namespace

bool canSumPacked() { return useAvx2(); }

bool sumPacked(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               const SumsInRegisters& sums) {
  return sumOnHost(core, product, factors, sums);
}

bool sumPacked(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               const SumsInRows& sums) {
  return sumOnHost(core, product, factors, sums);
}

} // namespace ptxi::numeric
