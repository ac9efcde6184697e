// mma with a .kind: factors of 4, 6 and 8 bits, with or without a scale factor for each block of their depth.

#include "findings/rules/tensor_memory.h"
#include "isa/alu/float_mode.h"
#include "isa/matrix/narrow_elements.h"
#include "isa/matrix/packed_mma.h"
#include "isa/table/families.h"
#include "machine/report.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

struct NarrowProduct {
  Fragment d;
  Fragment a;
  Fragment b;
  Fragment c;
  MatrixProduct::Types types;
  MatrixProduct product;
  std::optional<Sparsity> sparsity;
  std::optional<PackedMma> packed;
};

/// Takes each element out of the byte that holds it.
void stripPadding(Matrix& matrix, ir::Type type) {
  const unsigned bits = formatOf(type).width();
  if (bits == matrix.elementBits())
    return;
  const unsigned inset = type == ir::Type::E2M1 ? kE2m1Inset : 0;
  matrix.changeElementBits(bits);
  for (std::size_t index = 0; index < matrix.size(); ++index) {
    matrix.set(index, matrix.get(index) >> inset & matrix.elementMask());
    if (const machine::Undefined undefined = matrix.undefined(index))
      matrix.setUndefined(index, {undefined.bits >> inset & matrix.elementMask(), undefined.origin});
  }
}

/// `slots` are the register with the scale factors, the selector of its bytes, and that of the threads. Each group of
/// four threads has those of one column of B, or of two rows of A that are eight apart.
void gatherScaleFactors(machine::Warp& warp, const machine::Party& party, std::span<const machine::Slot> slots,
                        unsigned lines, unsigned count, Matrix& scales) {
  for (const machine::Slot& selector : slots.subspan(1))
    machine::requireDefined(warp, party, selector, "to select scale factors");
  const unsigned firstByte = party.rows.read(slots[1], lowestLane(party.lanes)) & 0xffff;
  const unsigned thread = party.rows.read(slots[2], lowestLane(party.lanes)) & 0xffff;
  const unsigned threads = lines / 8;
  if (firstByte % count != 0 || firstByte >= 4 || thread * threads >= 4)
    machine::fault(warp, {findings::kTensorMemoryRules["invalid-product-descriptor"], *party.op, party.lanes},
                   [&](findings::Finding& finding) {
                     finding.message = concat("the selector {", firstByte, ", ", thread, "} of ",
                                              threads == 2 ? 'A' : 'B', "'s scale factors needs a multiple of ", count,
                                              " below 4, then a number below ", 4 / threads);
                   });
  scales.reset(std::size_t{lines} * count, 8);
  for (unsigned index = 0; index < scales.size(); ++index) {
    const unsigned line = index / count;
    const unsigned lane = line % 8 * 4 + thread * threads + line / 8;
    const unsigned shift = 8 * (firstByte + index % count);
    scales.set(index, party.rows.read(slots[0], lane) >> shift & 0xff);
    const machine::Undefined undefined = machine::undefinedIn(*party.rows.frame, slots[0], lane, party.op);
    scales.setUndefined(index, {undefined.bits >> shift & 0xff, undefined.origin});
  }
}

void gatherScalesOfBoth(machine::Warp& warp, const machine::Party& party, unsigned count, Workspace& matrices) {
  if (count == 0)
    return;
  gatherScaleFactors(warp, party, party.op->sources().last(6).first(3), 16, count, matrices.scalesOfA);
  gatherScaleFactors(warp, party, party.op->sources().last(3), 8, count, matrices.scalesOfB);
}

void multiplyNarrow(machine::Warp& warp, const machine::Party& party) {
  const auto& plan = party.op->data<NarrowProduct>();
  const std::span<const machine::Slot> sources = party.op->sources();
  Workspace& matrices = Workspace::of(warp);
  plan.a.gather(party, sources, matrices.a);
  plan.b.gather(party, sources.subspan(plan.a.registers()), matrices.b);
  const std::span<const machine::Slot> rest = sources.subspan(plan.a.registers() + plan.b.registers());
  plan.c.gather(party, rest, matrices.sum);
  stripPadding(matrices.a, plan.types.a);
  stripPadding(matrices.b, plan.types.b);
  if (plan.sparsity) {
    Matrix codes;
    plan.sparsity->gather(party, rest[plan.c.registers()], 0, codes);
    plan.sparsity->check(warp, party, codes, matrices.a);
    plan.sparsity->select(codes, matrices);
  }
  gatherScalesOfBoth(warp, party, plan.types.scaleCount, matrices);
  plan.product.accumulate(warp.grid->arch->tensorCore, matrices);
  plan.d.scatter(party, party.op->destinations(), matrices.sum);
}

void multiplyPackedNarrow(machine::Warp& warp, const machine::Party& party) {
  const auto& plan = party.op->data<NarrowProduct>();
  const unsigned count = plan.types.scaleCount;
  // Scale factors that would be reported are left to the general way, so that each is reported once.
  std::array<void*, 6> rows;
  if (count != 0 && !findDefinedRows(party.rows, party.op->sources().last(rows.size()), rows.data()))
    return multiplyNarrow(warp, party);
  Workspace& matrices = Workspace::of(warp);
  gatherScalesOfBoth(warp, party, count, matrices);
  if (!plan.packed->run(warp, party, {count, true, matrices.scalesOfA.words(), matrices.scalesOfB.words()}))
    multiplyNarrow(warp, party);
}

unsigned scaleCountOf(const Instruction& instruction) {
  if (!instruction.has("block_scale"))
    return 0;
  return instruction.has("kind::mxf8f6f4") ? 1 : (instruction.has("scale_vec::4X") ? 4 : 2);
}

Semantics narrowProduct(const Instruction& instruction) {
  const std::vector<MatrixOperand> operands = matrixOperandsOf(instruction);
  const MatrixOperand &d = operands[0], &a = operands[1], &b = operands[2], &c = operands[3];
  const MatrixProduct::Types types = {a.type, b.type, c.type, d.type, instruction.type(4), scaleCountOf(instruction)};
  const auto sparsity =
      isSparse(instruction) ? std::optional(sparsityOf(instruction, a.layout.elementBits)) : std::nullopt;
  const MatrixShape shape = sparsity ? sparsity->rowShape() : shapeOf(instruction);
  const MatrixProduct product(instruction, shape, types, d.layout.rows / shape.m);
  const std::optional<PackedMma> packed = PackedMma::of(operands, product, sparsity, 0);
  return {.handler = packed ? byWholeWarp<multiplyPackedNarrow> : byWholeWarp<multiplyNarrow>,
          .reference = byWholeWarp<multiplyNarrow>,
          .flow = Flow::Custom,
          .data =
              std::make_shared<NarrowProduct>(NarrowProduct{Fragment(d.layout), Fragment(a.layout), Fragment(b.layout),
                                                            Fragment(c.layout), types, product, sparsity, packed})};
}

constexpr Form narrowRow(std::string_view syntax, std::string_view operands, Gate gate = onlyOn(87, ir::kSm120f)) {
  return {syntax,        operands,          gate, {.flow = ValueFlow::MatrixProduct, .collective = Collective::Warp},
          narrowProduct, checkFragmentSizes};
}

constexpr Form sparseNarrowRow(std::string_view syntax, std::string_view operands,
                               Gate gate = onlyOn(87, ir::kSm120f)) {
  Form row = narrowRow(syntax, operands, gate);
  row.effects = row.effects.with(4, Role::SparsityMetadata);
  return row;
}

constexpr Gate kSparseNibblesInWarp = onlyOn(87, ir::kSm120a | ir::kSm121a);

#define PTXI_MMA_SP "mma .sp::ordered_metadata .sync .aligned .row .col "
#define PTXI_SPARSE_A ", e:b32{v}, f:u32##0..0"
#define PTXI_MMA "mma .sync .aligned .row .col "
#define PTXI_BYTES " .e4m3|e5m2 .e4m3|e5m2 "
#define PTXI_NARROW " .e4m3|e5m2|e3m2|e2m3|e2m1 .e4m3|e5m2|e3m2|e2m3|e2m1 "
#define PTXI_TO_SINGLES "d_{*}, a:b32{*}, b:b32{*}, c{*}"
#define PTXI_TO_HALVES "d:f16x2_{*}, a:b32{*}, b:b32{*}, c:f16x2{*}"
#define PTXI_SCALES ", sa:b32={v}, ia:u16{2}, sb:b32={v}, ib:u16{2}"
#define PTXI_SCALED PTXI_TO_SINGLES PTXI_SCALES
#define PTXI_SPARSE_SCALED PTXI_TO_SINGLES PTXI_SPARSE_A PTXI_SCALES

// clang-format off
constexpr Form kNarrowMmaForms[] = {
    narrowRow(PTXI_MMA ".m16n8k16|m16n8k32 .kind::f8f6f4 .f32" PTXI_BYTES ".f32", PTXI_TO_SINGLES, onlyOn(87, kBlackwellFamilies)),
    narrowRow(PTXI_MMA ".m16n8k16|m16n8k32 .kind::f8f6f4 .f16" PTXI_BYTES ".f16", PTXI_TO_HALVES, onlyOn(87, kBlackwellFamilies)),
    narrowRow(PTXI_MMA ".m16n8k32 .kind::f8f6f4 .f32" PTXI_NARROW ".f32", PTXI_TO_SINGLES),
    narrowRow(PTXI_MMA ".m16n8k32 .kind::f8f6f4 .f16" PTXI_NARROW ".f16", PTXI_TO_HALVES),
    narrowRow(PTXI_MMA ".m16n8k32 .kind::mxf8f6f4 .block_scale ?scale_vec::1X .f32" PTXI_NARROW ".f32 .ue8m0", PTXI_SCALED),
    narrowRow(PTXI_MMA ".m16n8k64 .kind::mxf4 .block_scale ?scale_vec::2X .f32 .e2m1 .e2m1 .f32 .ue8m0", PTXI_SCALED),
    narrowRow(PTXI_MMA ".m16n8k64 .kind::mxf4nvf4 .block_scale .scale_vec::2X|scale_vec::4X@91/120 .f32 .e2m1 .e2m1 .f32 .ue8m0", PTXI_SCALED),
    narrowRow(PTXI_MMA ".m16n8k64 .kind::mxf4nvf4 .block_scale .scale_vec::4X .f32 .e2m1 .e2m1 .f32 .ue4m3", PTXI_SCALED),

    sparseNarrowRow(PTXI_MMA_SP ".m16n8k64 .kind::f8f6f4 .f32" PTXI_BYTES ".f32", PTXI_TO_SINGLES PTXI_SPARSE_A, onlyOn(87, kBlackwellFamilies)),
    sparseNarrowRow(PTXI_MMA_SP ".m16n8k64 .kind::f8f6f4 .f32" PTXI_NARROW ".f32", PTXI_TO_SINGLES PTXI_SPARSE_A),
    sparseNarrowRow(PTXI_MMA_SP ".m16n8k64 .kind::f8f6f4 .f16" PTXI_NARROW ".f16", PTXI_TO_HALVES PTXI_SPARSE_A),
    sparseNarrowRow(PTXI_MMA_SP ".m16n8k64 .f16" PTXI_BYTES ".f16", PTXI_TO_HALVES PTXI_SPARSE_A),
    sparseNarrowRow(PTXI_MMA_SP ".m16n8k64 .kind::mxf8f6f4 .block_scale ?scale_vec::1X .f32" PTXI_NARROW ".f32 .ue8m0", PTXI_SPARSE_SCALED),
    sparseNarrowRow(PTXI_MMA_SP ".m16n8k128 .kind::mxf4 .block_scale ?scale_vec::2X .f32 .e2m1 .e2m1 .f32 .ue8m0", PTXI_SPARSE_SCALED, kSparseNibblesInWarp),
    sparseNarrowRow(PTXI_MMA_SP ".m16n8k128 .kind::mxf4nvf4 .block_scale .scale_vec::2X|scale_vec::4X@91/120 .f32 .e2m1 .e2m1 .f32 .ue8m0", PTXI_SPARSE_SCALED, kSparseNibblesInWarp),
    sparseNarrowRow(PTXI_MMA_SP ".m16n8k128 .kind::mxf4nvf4 .block_scale .scale_vec::4X .f32 .e2m1 .e2m1 .f32 .ue4m3", PTXI_SPARSE_SCALED, kSparseNibblesInWarp),
};
// clang-format on

#undef PTXI_MMA_SP
#undef PTXI_SPARSE_A
#undef PTXI_SCALES
#undef PTXI_SPARSE_SCALED
#undef PTXI_MMA
#undef PTXI_BYTES
#undef PTXI_NARROW
#undef PTXI_TO_SINGLES
#undef PTXI_TO_HALVES
#undef PTXI_SCALED

} // namespace

std::span<const Form> narrowMmaForms() { return kNarrowMmaForms; }

} // namespace ptxi::isa
