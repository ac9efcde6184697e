#pragma once

#include "support/processor.h"

namespace ptxi {
namespace detail {

template <class Body>
[[gnu::noinline]] PTXI_AVX2 auto withAvx2(Body body) {
  return body();
}

template <class Body>
[[gnu::noinline]] PTXI_AVX512 auto withAvx512(Body body) {
  return body();
}

} // namespace detail

/// Runs the copy of `body` that suits the host. It is for plain loops over lanes, which the compiler vectorises.
template <class Body>
auto vectorised(Body body) {
  switch (processorLevel()) {
  case ProcessorLevel::Avx512: return detail::withAvx512(body);
  case ProcessorLevel::Avx2: return detail::withAvx2(body);
  case ProcessorLevel::Baseline: break;
  }
  return body();
}

} // namespace ptxi
