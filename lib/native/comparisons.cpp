#include "isa/alu/comparison.h"
#include "isa/alu/float_mode.h"
#include "native/floats.h"
#include "native/operands.h"

namespace ptxi::native {
namespace {

Row relation(const Operands& in, const isa::Comparison& comparison, unsigned element) {
  if (!ir::isFloat(comparison.type))
    return apply(ir::isSigned(comparison.type) ? Opcode::CompareSigned : Opcode::Compare,
                 {in.integer(0), in.integer(1)}, comparison.relations);
  const numeric::Format format = isa::formatOf(comparison.type);
  const auto number = [&](std::size_t index) {
    if (format.width() == 16)
      return floatFromHalf(in[index], format, element);
    return comparison.ftz ? flushed(in.numbers[index]) : in.numbers[index];
  };
  return apply(Opcode::FloatCompare, {number(0), number(1)}, comparison.relations);
}

} // namespace

Results translateComparison(const Operands& in) {
  const auto comparison = machine::unpackFlags<isa::Comparison>(in.op.flags);
  if (comparison.ftz && comparison.type != ir::Type::F32)
    return {};
  Results results = {maskFor(false, relation(in, comparison, 0))};
  if (in.op.destinations().size() > 1)
    results.push_back(isa::isFloatPair(comparison.type) ? relation(in, comparison, 1)
                                                        : apply(Opcode::MaskNot, {results[0]}));
  constexpr std::array kCombinations = {Opcode::MaskAnd, Opcode::MaskOr, Opcode::MaskXor};
  if (comparison.combine != isa::Combine::None)
    for (Row& result : results)
      result = apply(kCombinations[static_cast<std::size_t>(comparison.combine)], {result, in[2]});
  return results;
}

} // namespace ptxi::native
