#pragma once

#include "isa/table/lanewise.h"
#include "support/processor.h"

// A third copy of a handler, for AVX-512. It costs compile time, so it is for hot handlers that lib/native does not
// replace.
namespace ptxi::isa {
namespace detail {

template <Handler Body>
PTXI_AVX512 const Op* avx512Copy(Warp& warp, const Op& op, LaneMask lanes) {
  return Body(warp, op, lanes);
}

} // namespace detail

/// As `tuned`.
template <Handler Body, Handler Avx2Body = Body, Handler Avx512Body = Avx2Body>
Handler tunedWide() {
  return useAvx512() ? detail::avx512Copy<Avx512Body> : tuned<Body, Avx2Body>();
}

} // namespace ptxi::isa
