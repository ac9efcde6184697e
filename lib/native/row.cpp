#include "native/row.h"

#include "native/substitutes.h"
#include "numeric/format.h"

namespace ptxi::native {
namespace {

template <class Function>
constexpr Words wordsOf(Function function) {
  Words words{};
  for (unsigned i = 0; i < words.size(); ++i)
    words[i] = function(i);
  return words;
}

// For Opcode::PermuteWords.
constexpr std::array<Words, 2> kEveryOther = {wordsOf([](unsigned i) { return 2 * i; }),
                                              wordsOf([](unsigned i) { return 2 * i + 1; })};
constexpr std::array<Words, 2> kInterleaved = {wordsOf([](unsigned i) { return i % 2 * 16 + i / 2; }),
                                               wordsOf([](unsigned i) { return i % 2 * 16 + i / 2 + 8; })};

Value permuted(Graph& graph, Value first, Value second, const Words& picks) {
  return graph.add({Opcode::PermuteWords, false, {first, table(graph, picks).parts[0], second}});
}

/// Makes each two parts of a wide row into one.
template <class Join>
Row joined(const Row& row, Join join) {
  return {row.graph, false, {join(row.parts[0], row.parts[1]), join(row.parts[2], row.parts[3])}};
}

Row picked(const Row& row, unsigned word) {
  Graph& graph = *row.graph;
  return joined(row, [&](Value first, Value second) {
    return graph.hasAvx512() ? permuted(graph, first, second, kEveryOther[word])
                             : graph.add({Opcode::PickWords, false, {first, second}, word});
  });
}

/// The result of logic or a shift on constants.
std::optional<std::uint64_t> folded(Opcode opcode, std::span<const Row> arguments) {
  const auto a = arguments.front().constantValue();
  const auto b = arguments.back().constantValue();
  if (!a || !b)
    return std::nullopt;
  switch (opcode) {
  case Opcode::And: return *a & *b;
  case Opcode::Or: return *a | *b;
  case Opcode::Xor: return *a ^ *b;
  case Opcode::ShiftLeft: return *b < arguments.front().bits() ? *a << *b : 0;
  case Opcode::ShiftRight: return *b < arguments.front().bits() ? *a >> *b : 0;
  default: return std::nullopt;
  }
}

} // namespace

Row Row::constant(Graph& graph, bool wide, std::uint64_t value) {
  const std::uint64_t bits = wide ? value : static_cast<std::uint32_t>(value) * std::uint64_t{0x1'0000'0001};
  return repeating(graph, wide, graph.add({.opcode = Opcode::Constant, .immediate = bits}));
}

std::optional<std::uint64_t> Row::constantValue() const {
  const Node& node = (*graph)[parts[0]];
  if (node.opcode != Opcode::Constant)
    return std::nullopt;
  return wide ? node.immediate : static_cast<std::uint32_t>(node.immediate);
}

Row apply(Opcode opcode, std::initializer_list<Row> arguments, std::uint64_t immediate) {
  Row result{arguments.begin()->graph, arguments.begin()->wide};
  if (const auto value = folded(opcode, arguments))
    return result.of(*value);
  if (!result.graph->hasAvx512())
    if (const std::optional<Row> substitute = substituteFor(opcode, arguments, immediate))
      return *substitute;
  for (unsigned part = 0; part < result.size(); ++part) {
    Node node{opcode, result.wide, {}, immediate};
    std::ranges::transform(arguments, node.arguments.begin(), [&](const Row& row) { return row.parts[part]; });
    result.parts[part] = result.graph->add(node);
  }
  return result;
}

Row maskFor(bool wide, const Row& mask) {
  if (mask.wide == wide)
    return mask;
  Graph& graph = *mask.graph;
  if (!graph.hasAvx512())
    return wide ? widened(mask, Opcode::ExtendSigned) : highWords(mask);
  if (!wide)
    return joined(mask, [&](Value low, Value high) { return graph.add({Opcode::MaskFromHalves, false, {low, high}}); });
  const Row upper = apply(Opcode::MaskUpperHalf, {mask});
  return {&graph, true, {mask.parts[0], upper.parts[0], mask.parts[1], upper.parts[1]}};
}

Row extended(const Row& row, unsigned bits, bool isSigned) {
  if (bits >= row.bits())
    return row;
  const unsigned spare = row.bits() - bits;
  return isSigned ? apply(Opcode::ShiftRightSigned, {row << spare, row.of(spare)})
                  : row & ((std::uint64_t{1} << bits) - 1);
}

Row widened(const Row& row, Opcode opcode) {
  if (const auto value = row.constantValue(); value && opcode == Opcode::Extend)
    return Row::constant(*row.graph, true, *value);
  const Row upper = apply(Opcode::UpperHalf, {row});
  return apply(opcode, {Row{row.graph, true, {row.parts[0], upper.parts[0], row.parts[1], upper.parts[1]}}});
}

Row narrowed(const Row& row, Opcode opcode, std::uint64_t immediate) {
  return joined(apply(opcode, {row}, immediate), [&](Value low, Value high) {
    return row.graph->add({Opcode::LowerHalves, false, {low, high}});
  });
}

Row lowWords(const Row& row) { return picked(row, 0); }
Row highWords(const Row& row) { return picked(row, 1); }

Row fromWords(const Row& low, const Row& high) {
  if (!low.graph->hasAvx512())
    return widened(low) | widened(high) << 32;
  Row row{low.graph, true};
  for (unsigned part = 0; part < row.size(); ++part)
    row.parts[part] = permuted(*row.graph, low.parts[part / 2], high.parts[part / 2], kInterleaved[part % 2]);
  return row;
}

Row table(Graph& graph, const Words& words) {
  return Row::repeating(graph, false,
                        graph.add({.opcode = Opcode::Table, .immediate = reinterpret_cast<std::uintptr_t>(&words)}));
}

Row withGpuNans(const Row& row) {
  return apply(Opcode::FloatUnlessNan, {row.of(numeric::kF32.nan()), row, row.of(kKeepsNumbers)});
}

} // namespace ptxi::native
