#pragma once

#include "native/graph.h"

#include <optional>

namespace ptxi::native {

/// A value in all lanes of a graph, as its nodes: two vectors of words or four of double words, or as many masks.
/// Operations on rows add their nodes to the graph.
struct Row {
  Graph* graph = nullptr;
  bool wide = false;
  std::array<Value, 4> parts{};
  /// It holds floats whose NaNs have whatever bits the host gave them. Most arithmetic does not mind.
  bool hostNans = false;

  static Row repeating(Graph& graph, bool wide, Value value) { return {&graph, wide, {value, value, value, value}}; }
  static Row constant(Graph& graph, bool wide, std::uint64_t value);

  unsigned size() const { return wide ? 4 : 2; }
  unsigned bits() const { return wide ? 64 : 32; }
  /// A constant of the same width.
  Row of(std::uint64_t value) const { return constant(*graph, wide, value); }
  /// What all lanes hold, if that is known.
  std::optional<std::uint64_t> constantValue() const;
};

/// Part by part, at the width of the first.
Row apply(Opcode opcode, std::initializer_list<Row> arguments, std::uint64_t immediate = 0);

inline Row operator+(const Row& a, const Row& b) { return apply(Opcode::Add, {a, b}); }
inline Row operator-(const Row& a, const Row& b) { return apply(Opcode::Subtract, {a, b}); }
inline Row operator*(const Row& a, const Row& b) { return apply(Opcode::Multiply, {a, b}); }
inline Row operator&(const Row& a, const Row& b) { return apply(Opcode::And, {a, b}); }
inline Row operator|(const Row& a, const Row& b) { return apply(Opcode::Or, {a, b}); }
inline Row operator^(const Row& a, const Row& b) { return apply(Opcode::Xor, {a, b}); }
inline Row operator~(const Row& a) { return a ^ a.of(~std::uint64_t{0}); }
inline Row operator<<(const Row& a, const Row& b) { return apply(Opcode::ShiftLeft, {a, b}); }
inline Row operator>>(const Row& a, const Row& b) { return apply(Opcode::ShiftRight, {a, b}); }
inline Row operator&(const Row& a, std::uint64_t b) { return a & a.of(b); }
inline Row operator<<(const Row& a, unsigned b) { return a << a.of(b); }
inline Row operator>>(const Row& a, unsigned b) { return a >> a.of(b); }

/// `mask` has the width of the other two.
inline Row select(const Row& mask, const Row& ifSet, const Row& ifClear) {
  return apply(Opcode::Blend, {ifClear, ifSet, mask});
}

/// The same mask, in as many parts as a row of that width has.
Row maskFor(bool wide, const Row& mask);

/// The low `bits` of each lane, extended to all of them.
Row extended(const Row& row, unsigned bits, bool isSigned);

/// Words into double words, by an operation that reads the lower half of a vector.
Row widened(const Row& row, Opcode opcode = Opcode::Extend);
/// Double words into words, by an operation that fills the lower half of a vector.
Row narrowed(const Row& row, Opcode opcode, std::uint64_t immediate);
Row lowWords(const Row& row);
Row highWords(const Row& row);
Row fromWords(const Row& low, const Row& high);

using Words = std::array<std::uint32_t, kMostVectorBytes / 4>;

/// `words` must outlive the code.
Row table(Graph& graph, const Words& words);

/// Gives each NaN among floats of 32 bits the GPU's bits.
Row withGpuNans(const Row& row);

} // namespace ptxi::native
