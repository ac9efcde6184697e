#pragma once

#include "machine/op.h"
#include "support/processor.h"

#include <llvm/ADT/DenseMap.h>

#include <utility>
#include <vector>

// A run of arithmetic as a graph of the host's vector operations, each of which gives one register. Two registers of
// words hold a warp with AVX-512. With AVX2 they hold half of one, and the code runs once for each half.
namespace ptxi::native {

/// Elements have 32 bits, or 64 in a node that is `wide`. An operation that rounds has a numeric::Rounding as its
/// immediate. native/substitutes.h stands in for those that AVX2 lacks.
enum class Opcode : std::uint8_t {
  // These give a vector.
  Load,      ///< What was at the immediate, a Place, when the run began.
  Constant,  ///< The 64 bits of the immediate, repeated.
  Table,     ///< The words to which the immediate points.
  FrameBase, ///< Frame::localBase.
  Move,
  Add,
  Subtract,
  Multiply,
  MultiplyLowWords, ///< Of 64-bit elements, into all 64 bits.
  MultiplyLowWordsSigned,
  MultiplyAddHalves, ///< The sum of the products of both signed halves.
  Absolute,
  Minimum,
  MinimumSigned,
  Maximum,
  MaximumSigned,
  And,
  AndNot, ///< The bits of the second that the first lacks.
  Or,
  Xor,
  ShiftLeft, ///< Like PTX, the shifts take a count beyond the width as the width.
  ShiftRight,
  ShiftRightSigned,
  ShiftHalvesRight, ///< By the immediate.
  ShiftHalvesRightSigned,
  ShuffleBytes, ///< The second picks among each 16 bytes of the first, or with its top bit picks zero.
  UpperHalf,
  LowerHalves, ///< Those of both, one after the other.
  PickWords,   ///< For AVX2: word 0 or 1, as the immediate says, of each double word of both.
  Extend,      ///< The words of the lower half, to 64 bits.
  ExtendSigned,
  Blend, ///< The second where the third, a mask, is set; else the first.
  FloatAdd,
  FloatSubtract,
  FloatMultiply,
  FloatDivide,
  FloatSquareRoot,
  FloatReciprocal14, ///< Good to 14 bits.
  FloatMinimum,      ///< Of a quiet NaN and a number, the number; and -0 is less than 0.
  FloatMaximum,
  FloatIfLess, ///< The first if it is less than the second, else the second.
  FloatIfGreater,
  FloatRound,
  FloatFromInteger,
  FloatFromSigned,
  IntegerFromFloat,
  SignedFromFloat,
  DoubleFromFloat, ///< From the lower half.
  FloatFromDouble, ///< Into the lower half.
  FloatFromHalf,   ///< From the low bits of each word.
  HalfFromFloat,
  // These overwrite their first argument.
  LookUp3,         ///< The immediate is the truth table.
  PermuteWords,    ///< For AVX-512: the second picks among the words of the first and the third.
  FloatAddProduct, ///< The first plus the product of the others. Of several NaNs, the second wins, and the first loses.
  FloatUnlessNan,  ///< The second, or the first where that is a NaN. The third must be kKeepsNumbers.
  // These give a mask. With AVX2 that is a vector, in whose elements only the top bit counts.
  ActiveLanes, ///< From the lane that the immediate names.
  LoadMask,
  Compare, ///< The immediate is a set of numeric::Relation.
  CompareSigned,
  FloatCompare,
  MaskAnd,
  MaskOr,
  MaskXor,
  MaskNot,
  MaskUpperHalf,
  MaskFromHalves,
  // These give nothing, and write to the Place in their immediate.
  Store,       ///< The active lanes of the first. With AVX-512 the second is their mask.
  StoreFloats, ///< For AVX2: the same, after which each NaN has the GPU's bits.
  StoreMask,   ///< The active lanes of a predicate, from its two halves.
  Spill,
  SpillMask,
};

constexpr bool overwritesFirst(Opcode opcode) { return opcode >= Opcode::LookUp3 && opcode < Opcode::ActiveLanes; }
constexpr bool givesMask(Opcode opcode) { return opcode >= Opcode::ActiveLanes && opcode < Opcode::Store; }
constexpr bool storesVector(Opcode opcode) { return opcode == Opcode::Store || opcode == Opcode::StoreFloats; }
constexpr bool givesNothing(Opcode opcode) { return opcode >= Opcode::Store; }
constexpr bool hasPlace(Opcode opcode) {
  return opcode == Opcode::Load || opcode == Opcode::LoadMask || givesNothing(opcode);
}

/// vfixupimm's table that keeps its destination for both kinds of NaN, and takes its source for all else.
inline constexpr std::uint32_t kKeepsNumbers = 0x11111100;

inline constexpr unsigned kMostVectorBytes = 64;

/// Some lanes of a row in one of the banks, or a vector in the stack.
struct Place {
  static constexpr std::uint8_t kStack = machine::kBankCount;

  std::uint8_t area;
  /// 0 for a predicate, and where all lanes find their values in one vector.
  std::uint8_t laneBytes;
  /// Counted from the first of the lanes that the graph covers.
  std::uint16_t firstLane;
  std::uint32_t offset;
};

/// The index of the node that gives it. 0 is none.
using Value = std::uint32_t;

struct Node {
  Opcode opcode = Opcode::Constant;
  bool wide = false;
  std::array<Value, 3> arguments{};
  std::uint64_t immediate = 0;
};

/// Such a node is evaluated where it is needed, and again if its register was taken meanwhile.
constexpr bool isLeaf(Opcode opcode) {
  return opcode == Opcode::Load || opcode == Opcode::Constant || opcode == Opcode::Table ||
         opcode == Opcode::ActiveLanes;
}

inline bool loadsVaryingRow(const Node& node) {
  const auto bank = static_cast<machine::Bank>(machine::unpackFlags<Place>(node.immediate).area);
  return node.opcode == Opcode::Load && !machine::isUniform({.bank = bank});
}

class Graph {
public:
  explicit Graph(ProcessorLevel level) : hasAvx512_(level == ProcessorLevel::Avx512) {}

  bool hasAvx512() const { return hasAvx512_; }
  unsigned vectorBytes() const { return hasAvx512_ ? kMostVectorBytes : kMostVectorBytes / 2; }

  /// Notes that the host has no quick way to an operation, so that the op that needs it is left to its handler.
  void decline() { declined_ = true; }
  /// Whether that has happened since the last call.
  bool takeDeclined() { return std::exchange(declined_, false); }

  /// An equal node that is there already is used again.
  Value add(const Node& node);

  /// Each comes after its arguments.
  std::span<const Node> nodes() const { return nodes_; }
  const Node& operator[](Value value) const { return nodes_[value]; }

private:
  bool hasAvx512_;
  bool declined_ = false;
  std::vector<Node> nodes_ = {Node{}};
  llvm::DenseMap<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t>, Value> known_;
};

} // namespace ptxi::native
