// tcgen05.mma: one thread starts a product whose sum is in the tensor memory of its block, or of a pair of blocks.

#include "isa/table/families.h"
#include "isa/tcgen05/product_in_flight.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

template <bool Quickly>
void issueTensorProduct(LaneOperands& operands) {
  startInPipeline(operands, [&](const machine::AsyncTicket& ticket) {
    return std::make_unique<TensorProductInFlight>(operands, ticket, Quickly);
  });
}

/// The collectors are caches that the hardware may ignore, so their modifiers change nothing.
Semantics tensorProduct(const Instruction& instruction) {
  return {.handler = laneByLane<issueTensorProduct<true>>,
          .reference = laneByLane<issueTensorProduct<false>>,
          .flow = Flow::Custom,
          .data = std::make_shared<ProductForm>(ProductForm::of(instruction))};
}

std::string checkTensorProduct(const Instruction& instruction) {
  const ProductForm form = ProductForm::of(instruction);
  if (form.shiftsA && !form.aInTensorMemory)
    return ".ashift needs A in tensor memory";
  if (form.shiftsA && (instruction.has("collector::a::fill") || instruction.has("collector::a::use")))
    return "A cannot stay in the collector when .ashift changes it";
  const std::size_t words = form.pair ? 8 : 4;
  if (const ir::Operand& mask = instruction.operands[form.sparse ? 5 : 4];
      form.masksLanes && mask.elements.size() != words)
    return concat("the mask of lanes needs ", words, " values here, not ", mask.elements.size());
  return {};
}

/// Every operand in brackets is in tensor memory.
constexpr Form tensorProductRow(std::string_view syntax, std::string_view operands, Gate gate) {
  Effects effects = orders(AsyncClass::TensorMemory, AsyncStep::Issue)
                        .with(1, reads(Role::MatrixDescriptor))
                        .with(2, reads(Role::MatrixDescriptor));
  std::size_t position = 0;
  for (const char character : operands) {
    position += character == ',' ? 1 : 0;
    if (character == '[')
      effects = effects.with(position, Role::TensorAddress);
  }
  return {syntax, operands, gate, effects, tensorProduct, checkTensorProduct};
}

constexpr Gate kScaledAccumulator = onlyOn(86, ir::kSm100f);
constexpr Gate kIntegerProducts = onlyOn(86, ir::kSm100a | ir::kSm110a);
constexpr Gate kSparseNibbles = onlyOn(86, ir::kSm100a | ir::kSm103a | ir::kSm110a);

// A is in shared or in tensor memory, and dense or sparse.
#define PTXI_EITHER_A(syntax, operands, gate)                                                                          \
  tensorProductRow(syntax, "[d:tensor], a:b64, b:b64, " operands, gate),                                               \
      tensorProductRow(syntax, "[d:tensor], [a:tensor], b:b64, " operands, gate)
#define PTXI_DENSE_AND_SPARSE(syntax, operands, denseGate, sparseGate)                                                 \
  PTXI_EITHER_A(syntax, "i:b32, " operands, denseGate),                                                                \
      PTXI_EITHER_A(syntax " .sp", "[e:tensor], i:b32, " operands, sparseGate)

#define PTXI_COLLECT(buffer)                                                                                           \
  "collector::" buffer "::fill|collector::" buffer "::use|collector::" buffer "::lastuse|collector::" buffer "::"      \
  "discard"
#define PTXI_MMA "tcgen05.mma .cta_group::1|cta_group::2 ?" PTXI_COLLECT("a") " "
#define PTXI_MMA_WS                                                                                                    \
  "tcgen05.mma.ws .cta_group::1 ?" PTXI_COLLECT("b0") "|" PTXI_COLLECT("b1") "|" PTXI_COLLECT("b2") "|" PTXI_COLLECT(  \
      "b3") " "
#define PTXI_VECTOR(size) "scale_vec::" size "@86/100a+103a+110a"
#define PTXI_ENABLE "!enable:pred#0..1"
#define PTXI_SCALED "[sa:tensor], [sb:tensor], " PTXI_ENABLE

// clang-format off
constexpr Form kTensorProductForms[] = {
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::f16|kind::tf32|kind::f8f6f4 ?ashift", "lanes:b32{*}?, " PTXI_ENABLE, kWithTensorMemory, kWithTensorMemory),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::f16|kind::tf32 ?ashift", "lanes:b32{*}?, " PTXI_ENABLE ", scale:u32##0..15", kScaledAccumulator, kScaledAccumulator),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::i8 ?ashift", "lanes:b32{*}?, " PTXI_ENABLE, kIntegerProducts, kIntegerProducts),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::mxf8f6f4 .block_scale ." PTXI_VECTOR("1X"), PTXI_SCALED, kWithTensorMemory, kWithTensorMemory),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::mxf8f6f4@88/100 .block_scale ?block32", PTXI_SCALED, kWithTensorMemory, kWithTensorMemory),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::mxf4 .block_scale ." PTXI_VECTOR("2X"), PTXI_SCALED, kWithTensorMemory, kSparseNibbles),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::mxf4@88/100 .block_scale ?block32", PTXI_SCALED, kWithTensorMemory, kSparseNibbles),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA ".kind::mxf4nvf4@87/100 .block_scale ." PTXI_VECTOR("2X") "|" PTXI_VECTOR("4X") "|block16@88/100|block32@88/100",
                          PTXI_SCALED, kWithTensorMemory, kSparseNibbles),
    PTXI_DENSE_AND_SPARSE(PTXI_MMA_WS ".kind::f16|kind::tf32|kind::f8f6f4|kind::i8@86/100a+110a", PTXI_ENABLE ", zeros:b64?", kWithTensorMemory, kWithTensorMemory),
};
// clang-format on

#undef PTXI_EITHER_A
#undef PTXI_DENSE_AND_SPARSE
#undef PTXI_COLLECT
#undef PTXI_MMA
#undef PTXI_MMA_WS
#undef PTXI_VECTOR
#undef PTXI_ENABLE
#undef PTXI_SCALED

} // namespace

std::span<const Form> tensorProductForms() { return kTensorProductForms; }

} // namespace ptxi::isa
