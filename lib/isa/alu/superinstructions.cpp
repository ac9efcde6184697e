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

template <auto First>
Handler intoLogicOrSum(Primitive second) {
  switch (second) {
  case Primitive::And: return tuned<both<U32, First, bitAnd<U32>>>();
  case Primitive::Or: return tuned<both<U32, First, bitOr<U32>>>();
  case Primitive::Xor: return tuned<both<U32, First, bitXor<U32>>>();
  case Primitive::Add: return tuned<both<U32, First, add<U32>>>();
  default: return nullptr;
  }
}

template <auto First>
Handler intoAddress(Primitive second) {
  return second == Primitive::Add ? tuned<both<U64, First, add<U64>>>() : nullptr;
}

/// The second operation of each pair is commutative.
Handler pairOf(const Op& first, Primitive second) {
  const ir::Type type = first.instruction().type();
  const unsigned bits = ir::bitsOf(type);
  switch (first.detail->semantics.primitive) {
  case Primitive::ShiftLeft:
    if (!shiftsByConstant(first.instruction()))
      return nullptr;
    return bits == 64 ? intoAddress<shiftByConstant<U64, shiftLeft<U64>>>(second)
                      : intoLogicOrSum<shiftByConstant<U32, shiftLeft<U32>>>(second);
  case Primitive::ShiftRight:
    if (!shiftsByConstant(first.instruction()) || bits != 32 || ir::isSigned(type))
      return nullptr;
    return intoLogicOrSum<shiftByConstant<U32, shiftRight<U32>>>(second);
  case Primitive::MultiplyWide:
    if (bits != 32)
      return nullptr;
    return ir::isSigned(type) ? intoAddress<multiplyWide<S32>>(second) : intoAddress<multiplyWide<U32>>(second);
  default: return nullptr;
  }
}

} // namespace
} // namespace integer

Handler superinstructionFor(const Op& first, Op& second) {
  const auto takesResult = [&](const Slot& source) { return source.row == first.dst[0].row; };
  const Primitive then = second.detail->semantics.primitive;
  if (first.dst[0].row == 0 || takesResult(second.src[0]) == takesResult(second.src[1]) ||
      first.detail->semantics.primitive == Primitive::None || then == Primitive::None ||
      ir::isFloat(second.instruction().type()))
    return nullptr;
  const Handler handler = integer::pairOf(first, then);
  if (handler != nullptr && takesResult(second.src[1]))
    std::swap(second.src[0], second.src[1]);
  return handler;
}

} // namespace ptxi::isa
