#include "isa/memory/reduction.h"

#include "numeric/host_float.h"

#include <bit>
#include <cmath>

namespace ptxi::isa {
namespace {

template <class Element>
std::uint64_t addHalves(std::uint32_t a, std::uint32_t b) {
  return Element::narrow(Element::widen(a) + Element::widen(b));
}

std::uint64_t reduceFloats(Reduction::Operator op, numeric::Format format, std::uint64_t old, std::uint64_t value,
                           bool flushes) {
  if (op == Reduction::Operator::Add && format == numeric::kF32) {
    const auto x = std::bit_cast<float>(static_cast<std::uint32_t>(old));
    const auto y = std::bit_cast<float>(static_cast<std::uint32_t>(value));
    // Among ordinary numbers, the host's sum is the GPU's.
    if (std::fpclassify(x) != FP_SUBNORMAL && std::fpclassify(y) != FP_SUBNORMAL && std::isnormal(x + y))
      return std::bit_cast<std::uint32_t>(x + y);
  }
  if (op == Reduction::Operator::Add && format.width() == 16)
    return format == numeric::kF16 ? addHalves<numeric::host::Half>(old, value)
                                   : addHalves<numeric::host::BrainFloat>(old, value);
  if (op == Reduction::Operator::Add)
    return numeric::gpu::add(format, old, value, {.ftz = flushes});
  return op == Reduction::Operator::Min ? numeric::gpu::minimum(format, old, value)
                                        : numeric::gpu::maximum(format, old, value);
}

std::uint64_t reduceHalves(Reduction::Operator op, numeric::Format format, std::uint64_t old, std::uint64_t value) {
  const auto half = [&](unsigned shift) {
    return reduceFloats(op, format, old >> shift & 0xffff, value >> shift & 0xffff, false) << shift;
  };
  return half(0) | half(16);
}

template <class T>
std::uint64_t reduceIntegers(Reduction::Operator op, T old, T value) {
  using Bits = std::make_unsigned_t<T>;
  switch (op) {
  case Reduction::Operator::Add: return static_cast<Bits>(static_cast<Bits>(old) + static_cast<Bits>(value));
  case Reduction::Operator::Min: return static_cast<Bits>(std::min(old, value));
  case Reduction::Operator::Max: return static_cast<Bits>(std::max(old, value));
  case Reduction::Operator::Increment: return old >= value ? 0 : old + 1;
  case Reduction::Operator::Decrement: return old == 0 || old > value ? value : old - 1;
  case Reduction::Operator::And: return old & value;
  case Reduction::Operator::Or: return old | value;
  case Reduction::Operator::Xor: return old ^ value;
  default: return value;
  }
}

} // namespace

Reduction reductionOf(const ir::Instruction& instruction) {
  const unsigned op = instruction.choice({"add", "min", "max", "inc", "dec", "and", "or", "xor", "exch", "cas"});
  const std::vector<ir::Type>& types = instruction.mnemonic->types;
  return {static_cast<Reduction::Operator>(op), types.empty() ? ir::Type::None : types.back(),
          instruction.has("noftz")};
}

std::uint64_t reduce(Reduction reduction, std::uint64_t old, std::uint64_t value, bool inGlobalMemory) {
  const Reduction::Operator op = reduction.op;
  switch (reduction.type) {
  case ir::Type::F16: return reduceFloats(op, numeric::kF16, old & 0xffff, value & 0xffff, false);
  case ir::Type::BF16: return reduceFloats(op, numeric::kBf16, old & 0xffff, value & 0xffff, false);
  case ir::Type::F16x2: return reduceHalves(op, numeric::kF16, old, value);
  case ir::Type::BF16x2: return reduceHalves(op, numeric::kBf16, old, value);
  case ir::Type::F32: return reduceFloats(op, numeric::kF32, old, value, inGlobalMemory && !reduction.keepsSubnormals);
  case ir::Type::F64:
    // The adder beside the L2 cache passes a NaN on as it is, without making it quiet.
    if (inGlobalMemory && (numeric::kF64.isNan(value) || numeric::kF64.isNan(old)))
      return numeric::kF64.isNan(value) ? value : old;
    return reduceFloats(op, numeric::kF64, old, value, false);
  case ir::Type::S32: return reduceIntegers<std::int32_t>(op, old, value);
  case ir::Type::S64: return reduceIntegers<std::int64_t>(op, old, value);
  case ir::Type::B32:
  case ir::Type::U32: return reduceIntegers<std::uint32_t>(op, old, value);
  default: return reduceIntegers<std::uint64_t>(op, old, value);
  }
}

} // namespace ptxi::isa
