#include "isa/tcgen05/product_descriptor.h"

#include "support/text.h"

namespace ptxi::isa {
namespace {

using ProductKind = ProductForm::Kind;

ir::Type factorTypeOf(const ProductForm& form, unsigned code) {
  using enum ir::Type;
  using Codes = std::array<ir::Type, 8>;
  if (form.packsNibbles())
    return Codes{None, E2M1}[code];
  switch (form.kind) {
  case ProductKind::F16: return Codes{F16, BF16}[code];
  case ProductKind::Tf32: return Codes{None, None, TF32}[code];
  case ProductKind::I8: return Codes{U8, S8}[code];
  default: return Codes{E4M3, E5M2, None, E2M3, E3M2, E2M1}[code];
  }
}

ir::Type sumTypeOf(ProductKind kind, unsigned code) {
  if (kind == ProductKind::I8)
    return code == 2 ? ir::Type::S32 : ir::Type::None;
  if (code == 0 && kind != ProductKind::Tf32)
    return ir::Type::F16;
  return code == 1 ? ir::Type::F32 : ir::Type::None;
}

/// A dense product takes 32 bytes from each row of A.
unsigned denseDepthOf(const ProductForm& form) {
  if (form.packsNibbles())
    return 64;
  return form.kind == ProductKind::F16 ? 16 : (form.kind == ProductKind::Tf32 ? 8 : 32);
}

std::string problemOfShape(const ProductForm& form, MatrixShape shape) {
  const unsigned most = form.pair ? 256 : 128;
  unsigned least = form.weightStationary ? 32 : most / 2;
  if (form.shiftsA || (form.isScaled() && (!form.pair || form.sparse)))
    least = most;
  if (!std::has_single_bit(shape.m) || shape.m < least || shape.m > most)
    return concat("has M = ", shape.m, ", but this form takes ",
                  least == most ? concat(most) : concat("a power of two from ", least, " to ", most));
  if (form.weightStationary)
    return shape.n == 64 || shape.n == 128 || (shape.n == 256 && !form.sparse)
               ? ""
               : concat("has N = ", shape.n, ", but .ws takes 64, 128 or, if it is dense, 256");
  const unsigned step = form.pair ? 16 : 8;
  if (shape.n == 0 || shape.n % step != 0 || shape.n > 256)
    return concat("has N = ", shape.n, ", but this form takes a multiple of ", step, " up to 256");
  return {};
}

std::string problemOfFactor(const ProductForm& form, const ProductDescriptor& whole,
                            const ProductDescriptor::Factor& factor, char name) {
  if (factor.type == ir::Type::None)
    return concat("gives ", name, " a type that this kind does not have");
  if (factor.negated && form.kind == ProductKind::I8)
    return concat("negates ", name, ", which .kind::i8 cannot do");
  // The manual also rules out narrow elements that are padded, but CUTLASS and Triton transpose those.
  if (factor.transposed && (form.packsNibbles() || (name == 'A' && form.aInTensorMemory)))
    return concat("transposes ", name, ", which must then be in shared memory, and of another kind than .mxf4");
  // The scale factors of a product of depth 96 go on in a second cell.
  const unsigned scales = form.isScaled() ? whole.storedDepth() / form.scaleBlock : 1;
  if (factor.scaleByte % (scales == 3 ? 1 : (scales == 6 ? 2 : scales)) != 0)
    return concat("takes ", scales, " scale factors of ", name, " from byte ", factor.scaleByte, " of a cell");
  return {};
}

} // namespace

ProductForm ProductForm::of(const ir::Instruction& instruction) {
  ProductForm form = {.kind = static_cast<Kind>(instruction.choice(
                          {"kind::f16", "kind::tf32", "kind::f8f6f4", "kind::i8", "kind::mxf8f6f4", "kind::mxf4"})),
                      .pair = instruction.has("cta_group::2"),
                      .sparse = instruction.has("sp"),
                      .weightStationary = instruction.has("ws"),
                      .aInTensorMemory = instruction.operands[1].is(ir::Operand::Kind::Address),
                      .shiftsA = instruction.has("ashift")};
  const std::size_t afterDescriptor = form.sparse ? 5 : 4;
  form.masksLanes = instruction.operands[afterDescriptor].is(ir::Operand::Kind::Vector);
  const std::size_t last = afterDescriptor + (form.weightStationary ? 1 : 2);
  form.hasLastOperand = !form.isScaled() && last < instruction.operands.size() &&
                        !instruction.operands[last].is(ir::Operand::Kind::Absent);
  if (form.isScaled())
    form.scaleBlock = instruction.has("block16") || instruction.has("scale_vec::4X") ? 16 : 32;
  return form;
}

ProductDescriptor ProductDescriptor::decode(const ProductForm& form, std::uint32_t bits) {
  const auto field = [&](unsigned first, unsigned count) { return bits >> first & ((1U << count) - 1); };
  ProductDescriptor result = {.shape = {field(24, 5) << 4, field(17, 6) << 3, denseDepthOf(form)},
                              .a = {factorTypeOf(form, field(7, 3)), field(13, 1) != 0, field(15, 1) != 0},
                              .b = {factorTypeOf(form, field(10, 3)), field(14, 1) != 0, field(16, 1) != 0},
                              .sparse = field(2, 1) != 0};
  if (form.isScaled()) {
    result.a.scaleByte = field(29, 2);
    result.b.scaleByte = field(4, 2);
    result.scale = field(23, 1) != 0 ? ir::Type::UE8M0 : ir::Type::UE4M3;
    if (form.packsNibbles() && field(31, 1) != 0)
      result.shape.k = 96;
  } else {
    result.sum = sumTypeOf(form.kind, field(4, 2));
    result.saturates = field(3, 1) != 0;
    result.metadataColumn = field(0, 2);
  }
  result.shape.k *= result.sparse ? 2 : 1;
  return result;
}

std::string ProductDescriptor::problem(const ProductForm& form) const {
  if (sparse != form.sparse)
    return sparse ? "says that A is sparse, but the instruction has no .sp" : "says that A is dense, despite .sp";
  if (sparse && storedDepth() == 96)
    return "has K = 96, which only a dense product can have";
  if (sum == ir::Type::None)
    return "gives D a type that this kind does not have";
  if (form.kind == ProductKind::F16 && (a.type != b.type || (sum == ir::Type::F16 && a.type != sum)))
    return "mixes .bf16 with .f16";
  if (scale == ir::Type::UE4M3 && form.scaleBlock != 16)
    return "has scale factors of .ue4m3, which need blocks of 16";
  for (std::string problem :
       {problemOfShape(form, shape), problemOfFactor(form, *this, a, 'A'), problemOfFactor(form, *this, b, 'B')})
    if (!problem.empty())
      return problem;
  return {};
}

bool ZeroColumnMask::zeroes(unsigned part, unsigned column) const {
  if ((bits_ >> 39 & 1) == 0)
    return false;
  const unsigned skipped = (bits_ >> 40 & 0xff) + 1;
  const unsigned used = (bits_ >> 48 & 0xff) + 1;
  const unsigned position = (column + (bits_ >> 8 * part & 0xff)) % (skipped + used);
  const bool startsWithZeros = (bits_ >> (32 + part) & 1) != 0;
  return startsWithZeros ? position < skipped : position >= used;
}

} // namespace ptxi::isa
