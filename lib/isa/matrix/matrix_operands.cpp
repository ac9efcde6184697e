#include "isa/matrix/matrix_operands.h"

#include "isa/matrix/sparsity.h"
#include "support/text.h"

#include <charconv>

namespace ptxi::isa {
namespace {

using Pattern = FragmentLayout::Pattern;

// The layouts of mma and wgmma are the ISA's. Those of wmma are opaque there, and were recorded on an H200.

struct FactorPattern {
  unsigned elementBits;
  Pattern pattern;
  /// The steps of the elements, in place of the pattern's, for a B that has 16 columns.
  std::string_view elementsOfSquareB;
};

/// A, and the transpose of B.
constexpr FactorPattern kFactorPatterns[] = {
    {1, {"c32 c64 r1 r2 r4 r16 r32", "c1 c2 c4 c8 c16 r8 c128"}, ""},
    {4, {"c8 c16 r1 r2 r4 r16 r32", "c1 c2 c4 r8 c32 c64"}, ""},
    {8, {"c4 c8 r1 r2 r4 r16 r32", "c1 c2 r8 c16 r16 c32"}, "c1 c2 r8"},
    {16, {"c2 c4 r1 r2 r4 r16 r32", "c1 r8 c8 r16 c16"}, "c1 c8 r8"},
    {32, {"c1 c2 r1 r2 r4 r16 r32", "r8 c4 c8"}, "c4 r8"},
};
constexpr Pattern kSumPattern = {"c2 c4 r1 r2 r4 r16 r32", "c1 r8 c8 c16 c32 c64 c128 r16"};

/// ldmatrix and its kin, without and with .trans.
constexpr Pattern kMovedPattern = {"c2 c4 r1 r2 r4", "c1 r8 r16"};
constexpr Pattern kMovedTransposedPattern = {"r2 r4 c1 c2 c4", "r1 r8 r16"};
/// The same for bytes: ldmatrix.m8n16, ldmatrix.m16n16.trans and stmatrix.m16n8.trans, as CuTe describes them.
constexpr Pattern kMovedBytesPattern = {"c4 c8 r1 r2 r4", "c1 c2 r8 r16"};
constexpr Pattern kLoadedTransposedBytesPattern = {"r4 r8 c1 c2 c4", "r1 r2 c8 r16"};
constexpr Pattern kStoredTransposedBytesPattern = {"r2 r4 c1 c2 c4", "r1 c8 r8 r16"};

/// mma.m8n8k4 of f16 computes four products, each with eight lanes.
constexpr Pattern kQuadRowA = {"r1 r2 r8 r16 r4", "c1 c2"};
constexpr Pattern kQuadColumnA = {"c1 c2 r8 r16 r4", "r1 r2"};
constexpr Pattern kQuadRowB = {"r1 r2 r4 r8 c4", "c1 c2"};
constexpr Pattern kQuadColumnB = {"c1 c2 r4 r8 c4", "r1 r2"};
constexpr Pattern kQuadHalfSum = {"r1 r2 r8 r16 r4", "c1 c2 c4"};
constexpr Pattern kQuadSingleSum = {"r1 c2 r8 r16 r4", "c1 r2 c4"};

constexpr unsigned kWarpgroupRows = 64;

/// The last two steps of the threads lead to the other warps of a warpgroup, which only wgmma has.
FragmentLayout cutPattern(Pattern pattern, unsigned rows, unsigned columns, unsigned elementBits) {
  if (rows != kWarpgroupRows)
    pattern.threads.remove_suffix(std::string_view(" r16 r32").size());
  return FragmentLayout::of(pattern, rows, columns, elementBits);
}

FragmentLayout factorLayout(unsigned rows, unsigned depth, unsigned bits, bool isB) {
  const FactorPattern* entry = kFactorPatterns;
  while (entry->elementBits < std::min(bits, 32U))
    ++entry;
  Pattern pattern = entry->pattern;
  if (isB && rows == 16)
    pattern.elements = entry->elementsOfSquareB;
  const FragmentLayout layout = cutPattern(pattern, rows, depth, bits);
  return isB ? layout.transposed() : layout;
}

FragmentLayout sumLayout(MatrixShape shape, ir::Type type) {
  // wmma computes m8n32 as the transpose of m32n8.
  if (shape.m < shape.n && shape.m == 8)
    return cutPattern(kSumPattern, shape.n, shape.m, ir::bitsOf(type)).transposed();
  return cutPattern(kSumPattern, shape.m, shape.n, ir::bitsOf(type));
}

MatrixOperand productOperand(const ir::Instruction& instruction, std::string_view name, unsigned index, ir::Type type) {
  const MatrixShape shape = shapeOf(instruction);
  if (name == "C" || name == "D")
    return {name, index, sumLayout(shape, type), type};
  const bool nibbles = instruction.has("kind::mxf4") || instruction.has("kind::mxf4nvf4");
  const unsigned depth = name == "A" && isSparse(instruction) ? shape.k / 2 : shape.k;
  FragmentLayout layout =
      factorLayout(name == "A" ? shape.m : shape.n, depth, nibbles ? 4 : ir::bitsOf(type), name == "B");
  // These have the eight registers that Volta needed, and fill them with copies.
  if (instruction.opcode() == "wmma" && type == ir::Type::F16)
    layout.elements = 16;
  return {name, index, layout, type};
}

std::vector<MatrixOperand> quadOperands(const ir::Instruction& instruction) {
  std::vector<bool> byRow;
  for (const std::string& modifier : instruction.mnemonic->modifiers)
    if (modifier == "row" || modifier == "col")
      byRow.push_back(modifier == "row");
  const auto sum = [](std::string_view name, unsigned index, ir::Type type) -> MatrixOperand {
    const Pattern pattern = type == ir::Type::F16 ? kQuadHalfSum : kQuadSingleSum;
    return {name, index, FragmentLayout::of(pattern, 32, 8, ir::bitsOf(type)), type};
  };
  return {sum("D", 0, instruction.type(0)),
          {"A", 1, FragmentLayout::of(byRow[0] ? kQuadRowA : kQuadColumnA, 32, 4, 16), ir::Type::F16},
          {"B", 2, FragmentLayout::of(byRow[1] ? kQuadRowB : kQuadColumnB, 16, 8, 16), ir::Type::F16},
          sum("C", 3, instruction.type(3))};
}

std::vector<MatrixOperand> warpProductOperands(const ir::Instruction& instruction) {
  std::vector<ir::Type> types = instruction.mnemonic->types;
  if (types.size() == 2) // wmma.mma leaves the types of f16 factors unsaid.
    types.insert(types.begin() + 1, 2, ir::Type::F16);
  if (instruction.has("m8n8k4") && types[1] == ir::Type::F16)
    return quadOperands(instruction);
  return {productOperand(instruction, "D", 0, types[0]), productOperand(instruction, "A", 1, types[1]),
          productOperand(instruction, "B", 2, types[2]), productOperand(instruction, "C", 3, types[3])};
}

MatrixOperand movedOperand(const ir::Instruction& instruction, unsigned index, bool transposed) {
  const unsigned matrices = instruction.has("x4") ? 4 : (instruction.has("x2") ? 2 : 1);
  if (instruction.has("m16n16"))
    return {"M", index, FragmentLayout::of(kLoadedTransposedBytesPattern, 16 * matrices, 16, 8), ir::Type::B8};
  if (!instruction.has("m8n8"))
    return {"M", index,
            FragmentLayout::of(transposed ? kStoredTransposedBytesPattern : kMovedBytesPattern, 8 * matrices, 16, 8),
            ir::Type::B8};
  const Pattern pattern = transposed ? kMovedTransposedPattern : kMovedPattern;
  return {"M", index, FragmentLayout::of(pattern, 8 * matrices, 8, 16), ir::Type::B16};
}

} // namespace

MatrixShape shapeOf(const ir::Instruction& instruction) {
  MatrixShape shape;
  for (const std::string& modifier : instruction.mnemonic->modifiers) {
    if (modifier.size() < 2 || modifier[0] != 'm' || modifier[1] < '1' || modifier[1] > '9')
      continue;
    const char* at = modifier.data();
    const char* end = at + modifier.size();
    for (unsigned* extent : {&shape.m, &shape.n, &shape.k})
      if (at != end)
        at = std::from_chars(at + 1, end, *extent).ptr;
  }
  return shape;
}

std::vector<MatrixOperand> matrixOperandsOf(const ir::Instruction& instruction) {
  const std::string_view opcode = instruction.opcode();
  if (instruction.form == ir::Instruction::kNone)
    return {};
  if (opcode == "ldmatrix" || opcode == "stmatrix")
    return {movedOperand(instruction, opcode == "ldmatrix" ? 0 : 1, instruction.has("trans"))};
  if (opcode == "movmatrix")
    return {movedOperand(instruction, 0, true), movedOperand(instruction, 1, false)};
  if (opcode == "mma" || (opcode == "wmma" && instruction.has("mma")))
    return warpProductOperands(instruction);
  if (opcode == "wmma") {
    static constexpr std::string_view kNames[] = {"A", "B", "C", "D"};
    const std::string_view name = kNames[instruction.choice({"a", "b", "c"})];
    return {productOperand(instruction, name, name == "D" ? 1 : 0, instruction.type())};
  }
  if (opcode != "wgmma" || !instruction.has("mma_async"))
    return {};
  std::vector<MatrixOperand> operands = {productOperand(instruction, "D", 0, instruction.type(0))};
  if (instruction.operands[1].is(ir::Operand::Kind::Vector))
    operands.push_back(productOperand(instruction, "A", 1, instruction.type(1)));
  return operands;
}

std::string checkFragmentSizes(const ir::Instruction& instruction) {
  for (const MatrixOperand& operand : matrixOperandsOf(instruction)) {
    const std::size_t given = instruction.operands[operand.index].elements.size();
    if (given != operand.layout.registers())
      return concat(operand.name == "M" ? "the vector" : concat("matrix ", operand.name), " needs ",
                    counted(operand.layout.registers(), "register"), " here, not ", given);
  }
  return {};
}

} // namespace ptxi::isa
