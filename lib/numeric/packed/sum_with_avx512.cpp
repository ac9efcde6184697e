#if defined(__x86_64__)

#define PTXI_VECTOR_BYTES 64
#include "numeric/packed/tiled_product.h"

namespace ptxi::numeric::packed::avx512 {

bool sum(const Plan& plan, const PackedProduct& product, const PackedFactors& factors, const SumsInRegisters& sums) {
  return sumInto(plan, product, factors, sums);
}

bool sum(const Plan& plan, const PackedProduct& product, const PackedFactors& factors, const SumsInRows& sums) {
  return sumInto(plan, product, factors, sums);
}

} // namespace ptxi::numeric::packed::avx512

#endif
