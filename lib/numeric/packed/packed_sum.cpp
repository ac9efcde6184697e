#include "numeric/packed/packed_sum.h"

#include "numeric/packed/plan.h"
#include "numeric/packed/sum_in_doubles.h"
#include "support/processor.h"

namespace ptxi::numeric {
namespace {

template <class Sums>
bool sumOnHost(const TensorCore& core, const PackedProduct& product, const PackedFactors& factors,
               [[maybe_unused]] const Sums& sums) {
#if defined(__x86_64__)
  if (!useAvx512() && packed::suitsDoubles(core, product, factors) &&
      packed::sumInDoubles(core, product, factors, sums))
    return true;
  const packed::Plan plan(core, product, factors);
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
