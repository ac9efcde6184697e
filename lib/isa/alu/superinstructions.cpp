#include "isa/alu/superinstructions.h"

#include "isa/alu/integer_math.h"
#include "isa/table/lanewise.h"

namespace ptxi::isa {
namespace integer {
namespace {

template <class T, class A, class B>
auto inputsOf(const Warp& warp, const Op& op, T (* /*function*/)(A, B)) {
  return std::pair(detail::Input<A>(warp, op, 0), detail::Input<B>(warp, op, 1));
}

[[gnu::noinline]] const Op* oneAfterTheOther(Warp& warp, const Op& op, LaneMask lanes) {
  op.handler(warp, op, lanes);
  return op.target->handler(warp, *op.target, lanes);
}

template <class T, auto First, auto Second>
const Op* both(Warp& warp, const Op& op, LaneMask lanes) {
  if (lanes != kAllLanes) [[unlikely]]
    return oneAfterTheOther(warp, op, lanes);
  const auto [a, b] = inputsOf(warp, op, First);
  const T* others = warp.row<T>(op.target->src[1]);
  T* between = warp.row<T>(op.dst[0]);
  T* results = warp.row<T>(op.target->dst[0]);
  PTXI_INDEPENDENT_LANES
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const T value = First(a[lane], b[lane]);
    const T result = Second(value, others[lane]);
    between[lane] = value;
    results[lane] = result;
  }
  return op.next();
}

/// All of `Seconds` are commutative.
template <class T, auto First, auto... Seconds>
Handler pairOf(Primitive first, Primitive second) {
  static_assert(kPrimitiveOf<First> != Primitive::None && ((kPrimitiveOf<Seconds> != Primitive::None) && ...));
  Handler found = nullptr;
  if (first == kPrimitiveOf<First>)
    ((found = second == kPrimitiveOf<Seconds> ? tuned<both<T, First, Seconds>>() : found), ...);
  return found;
}

template <auto First>
constexpr auto kIntoLogicOrSum = pairOf<U32, First, bitAnd<U32>, bitOr<U32>, bitXor<U32>, add<U32>>;

constexpr std::array kPairs = {
    kIntoLogicOrSum<shiftByConstant<U32, shiftLeft<U32>>>,
    kIntoLogicOrSum<shiftByConstant<U32, shiftRight<U32>>>,
    pairOf<U64, shiftByConstant<U64, shiftLeft<U64>>, add<U64>>,
    pairOf<U64, multiplyWide<U32>, add<U64>>,
    pairOf<U64, multiplyWide<S32>, add<U64>>,
};

} // namespace
} // namespace integer

Handler superinstructionFor(const Op& first, Op& second) {
  const auto takesResult = [&](const Slot& source) { return source.row == first.dst[0].row; };
  if (first.dst[0].row == 0 || takesResult(second.src[0]) == takesResult(second.src[1]))
    return nullptr;
  for (const auto find : integer::kPairs) {
    if (const Handler handler = find(first.detail->semantics.primitive, second.detail->semantics.primitive)) {
      if (takesResult(second.src[1]))
        std::swap(second.src[0], second.src[1]);
      return handler;
    }
  }
  return nullptr;
}

} // namespace ptxi::isa
