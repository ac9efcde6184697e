// mma and wmma.mma: a warp multiplies matrices that are all in registers.

#include "isa/matrix/packed_mma.h"
#include "isa/table/families.h"

namespace ptxi::isa {
namespace {

struct WarpProduct {
  Fragment d;
  Fragment a;
  Fragment b;
  Fragment c;
  MatrixProduct product;
  std::optional<Sparsity> sparsity;
  unsigned selector = 0;
  std::optional<PackedMma> packed;
};

void multiplyInWarp(machine::Warp& warp, const machine::Party& party) {
  const auto& [d, a, b, c, product, sparsity, selector, packed] = party.op->data<WarpProduct>();
  const std::span<const machine::Slot> sources = party.op->sources();
  Workspace& matrices = Workspace::of(warp);
  a.gather(party, sources, matrices.a);
  b.gather(party, sources.subspan(a.registers()), matrices.b);
  const std::span<const machine::Slot> rest = sources.subspan(a.registers() + b.registers());
  c.gather(party, rest, matrices.sum);
  if (sparsity) {
    Matrix codes;
    sparsity->gather(party, rest[c.registers()], selector, codes);
    sparsity->check(warp, party, codes, matrices.a);
    sparsity->select(codes, matrices);
  }
  product.accumulate(warp.grid->arch->tensorCore, matrices);
  d.scatter(party, party.op->destinations(), matrices.sum);
}

void multiplyPackedInWarp(machine::Warp& warp, const machine::Party& party) {
  if (!party.op->data<WarpProduct>().packed->run(warp, party))
    multiplyInWarp(warp, party);
}

Semantics warpProduct(const Instruction& instruction) {
  const std::vector<MatrixOperand> operands = matrixOperandsOf(instruction);
  const MatrixOperand &d = operands[0], &a = operands[1], &b = operands[2], &c = operands[3];
  const auto sparsity =
      isSparse(instruction) ? std::optional(sparsityOf(instruction, a.layout.elementBits)) : std::nullopt;
  const MatrixShape shape = sparsity ? sparsity->rowShape() : shapeOf(instruction);
  const MatrixProduct product(instruction, shape, {a.type, b.type, c.type, d.type}, d.layout.rows / shape.m);
  const unsigned selector = sparsity ? sparsitySelectorOf(instruction) : 0;
  const std::optional<PackedMma> packed = PackedMma::of(operands, product, sparsity, selector);
  return {.handler = packed ? byWholeWarp<multiplyPackedInWarp> : byWholeWarp<multiplyInWarp>,
          .reference = byWholeWarp<multiplyInWarp>,
          .flow = Flow::Custom,
          .data = std::make_shared<WarpProduct>(WarpProduct{Fragment(d.layout), Fragment(a.layout), Fragment(b.layout),
                                                            Fragment(c.layout), product, sparsity, selector, packed})};
}

std::string checkWmmaFactors(const Instruction& instruction) {
  if (instruction.type(1) != instruction.type(2))
    return "the factors of wmma.mma must be of one type";
  return checkFragmentSizes(instruction);
}

std::string checkSparseProduct(const Instruction& instruction) {
  const std::string why = checkFragmentSizes(instruction);
  return why.empty() ? checkSparsitySelector(instruction, ir::bitsOf(instruction.type(1))) : why;
}

constexpr std::string_view kHalvesToHalves = "d:f16x2_{*}, a:f16x2{*}, b:f16x2{*}, c:f16x2{*}";
constexpr std::string_view kHalvesToSingles = "d:f32_{*}, a:f16x2{*}, b:f16x2{*}, c:f32{*}";
constexpr std::string_view kHalfSumToSingles = "d:f32_{*}, a:f16x2{*}, b:f16x2{*}, c:f16x2{*}";
constexpr std::string_view kSingleSumToHalves = "d:f16x2_{*}, a:f16x2{*}, b:f16x2{*}, c:f32{*}";
constexpr std::string_view kBfloatsToSingles = "d:f32_{*}, a:bf16x2{*}, b:bf16x2{*}, c:f32{*}";
constexpr std::string_view kTf32ToSingles = "d:f32_{*}, a:tf32{*}, b:tf32{*}, c:f32{*}";
constexpr std::string_view kWordsToHalves = "d:f16x2_{*}, a:b32{*}, b:b32{*}, c:f16x2{*}";
constexpr std::string_view kWordsToSums = "d_{*}, a:b32{*}, b:b32{*}, c{*}";
constexpr std::string_view kAllDoubles = "d_{*}, a{*}, b{*}, c{*}";

constexpr Effects kWarpMultiplies = {.flow = ValueFlow::MatrixProduct, .collective = Collective::Warp};

constexpr Form productRow(std::string_view syntax, std::string_view operands, Gate gate) {
  return {syntax, operands, gate, kWarpMultiplies, warpProduct, checkFragmentSizes};
}

constexpr Form sparseRow(std::string_view syntax, std::string_view operands, Gate gate = since(71, 80)) {
  return {syntax, operands, gate, kWarpMultiplies.with(4, Role::SparsityMetadata), warpProduct, checkSparseProduct};
}

#define PTXI_SPARSE "mma .sp|sp::ordered_metadata@85/80 .sync .aligned .row .col "
#define PTXI_METADATA ", e:b32=, f:u32#"
constexpr std::string_view kSparseWordsToSums = "d_{*}, a:b32{*}, b:b32{*}, c{*}" PTXI_METADATA;

// clang-format off
constexpr Form kMmaForms[] = {
    productRow("mma .sync .aligned .m8n8k4 .row|col .row|col .f16 .f16 .f16 .f16", kHalvesToHalves, since(64, 70)),
    productRow("mma .sync .aligned .m8n8k4 .row|col .row|col .f32 .f16 .f16 .f16", kHalfSumToSingles, since(64, 70)),
    productRow("mma .sync .aligned .m8n8k4 .row|col .row|col .f32 .f16 .f16 .f32", kHalvesToSingles, since(64, 70)),
    productRow("mma .sync .aligned .m16n8k8|m16n8k16@70/80 .row .col .f16 .f16 .f16 .f16", kHalvesToHalves, since(65, 75)),
    productRow("mma .sync .aligned .m16n8k8|m16n8k16@70/80 .row .col .f32 .f16 .f16 .f32", kHalvesToSingles, since(65, 75)),
    productRow("mma .sync .aligned .m16n8k8|m16n8k16 .row .col .f32 .bf16 .bf16 .f32", kBfloatsToSingles, since(70, 80)),
    productRow("mma .sync .aligned .m16n8k4|m16n8k8 .row .col .f32 .tf32 .tf32 .f32", kTf32ToSingles, since(70, 80)),
    productRow("mma .sync .aligned .m16n8k16@87/89|m16n8k32 .row .col .f32 .e4m3|e5m2 .e4m3|e5m2 .f32", kWordsToSums, since(84, 89)),
    productRow("mma .sync .aligned .m16n8k16|m16n8k32 .row .col .f16 .e4m3|e5m2 .e4m3|e5m2 .f16", kWordsToHalves, since(87, 89)),
    productRow("mma .sync .aligned .m8n8k4|m16n8k4@78/90|m16n8k8@78/90|m16n8k16@78/90 .row .col ?rn|rz|rm|rp .f64 .f64 .f64 .f64",
               kAllDoubles, since(70, 80)),
    productRow("mma .sync .aligned .m8n8k16|m16n8k16@70/80|m16n8k32@70/80 .row .col ?satfinite .s32 .s8|u8 .s8|u8 .s32",
               kWordsToSums, since(65, 75)),
    productRow("mma .sync .aligned .m8n8k32|m16n8k32@70/80|m16n8k64@70/80 .row .col ?satfinite .s32 .s4|u4 .s4|u4 .s32",
               kWordsToSums, since(65, 75)),
    productRow("mma .sync .aligned .m8n8k128|m16n8k128@70/80|m16n8k256@70/80 .row .col .s32 .b1 .b1 .s32 .xor|and@71/80 .popc",
               kWordsToSums, since(70, 75)),

    sparseRow(PTXI_SPARSE ".m16n8k16|m16n8k32 .f16 .f16 .f16 .f16", "d:f16x2_{*}, a:f16x2{*}, b:f16x2{*}, c:f16x2{*}" PTXI_METADATA),
    sparseRow(PTXI_SPARSE ".m16n8k16|m16n8k32 .f32 .f16 .f16 .f32", "d_{*}, a:f16x2{*}, b:f16x2{*}, c{*}" PTXI_METADATA),
    sparseRow(PTXI_SPARSE ".m16n8k16|m16n8k32 .f32 .bf16 .bf16 .f32", "d_{*}, a:bf16x2{*}, b:bf16x2{*}, c{*}" PTXI_METADATA),
    sparseRow(PTXI_SPARSE ".m16n8k8|m16n8k16 .f32 .tf32 .tf32 .f32", "d_{*}, a:tf32{*}, b:tf32{*}, c{*}" PTXI_METADATA),
    sparseRow(PTXI_SPARSE ".m16n8k64 .f32 .e4m3|e5m2 .e4m3|e5m2 .f32", kSparseWordsToSums, since(84, 89)),
    sparseRow(PTXI_SPARSE ".m16n8k32|m16n8k64 ?satfinite .s32 .s8|u8 .s8|u8 .s32", kSparseWordsToSums),
    sparseRow(PTXI_SPARSE ".m16n8k64|m16n8k128 ?satfinite .s32 .s4|u4 .s4|u4 .s32", kSparseWordsToSums),

    productRow("wmma.mma .sync .aligned .row|col .row|col .m16n16k16|m32n8k16|m8n32k16 .f16 .f16", kHalvesToHalves, since(63, 70)),
    productRow("wmma.mma .sync .aligned .row|col .row|col .m16n16k16|m32n8k16|m8n32k16 .f16 .f32", kSingleSumToHalves, since(63, 70)),
    productRow("wmma.mma .sync .aligned .row|col .row|col .m16n16k16|m32n8k16|m8n32k16 .f32 .f16", kHalfSumToSingles, since(63, 70)),
    productRow("wmma.mma .sync .aligned .row|col .row|col .m16n16k16|m32n8k16|m8n32k16 .f32 .f32", kHalvesToSingles, since(63, 70)),
    productRow("wmma.mma .sync .aligned .row|col .row|col .m16n16k16|m32n8k16|m8n32k16 .f32 .bf16 .bf16 .f32",
               kBfloatsToSingles, since(70, 80)),
    productRow("wmma.mma .sync .aligned .row|col .row|col .m16n16k8 .f32 .tf32 .tf32 .f32", kTf32ToSingles, since(70, 80)),
    productRow("wmma.mma .sync .aligned .row|col .row|col .m8n8k4 ?rn|rz|rm|rp .f64 .f64 .f64 .f64", kAllDoubles, since(70, 80)),
    {"wmma.mma .sync .aligned .row|col .row|col .m16n16k16|m32n8k16|m8n32k16 .s32 .s8|u8 .s8|u8 .s32 ?satfinite",
     kWordsToSums, since(63, 72), kWarpMultiplies, warpProduct, checkWmmaFactors},
    {"wmma.mma .sync .aligned .row .col .m8n8k32 .s32 .s4|u4 .s4|u4 .s32 ?satfinite",
     kWordsToSums, since(63, 75), kWarpMultiplies, warpProduct, checkWmmaFactors},
    productRow("wmma.mma .xor|and@71/80 .popc .sync .aligned .row .col .m8n8k128 .s32 .b1 .b1 .s32", kWordsToSums, since(63, 75)),
};
// clang-format on

#undef PTXI_SPARSE
#undef PTXI_METADATA

} // namespace

std::span<const Form> mmaForms() { return kMmaForms; }

} // namespace ptxi::isa
