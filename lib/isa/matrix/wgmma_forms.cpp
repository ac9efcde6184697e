// The rows of wgmma and setmaxnreg.
#include "isa/async/async_issue.h"
#include "isa/matrix/sparsity.h"
#include "isa/matrix/wgmma.h"
#include "isa/sync/register_limit.h"
#include "isa/table/families.h"

namespace ptxi::isa {
namespace {

/// Registers are not reordered here, so all that is left is that the warp meets.
Semantics warpMeets(const Instruction& /*instruction*/) {
  const machine::Handler handler = [](machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
    return machine::arriveAligned(warp, op, lanes, [](machine::Warp&, std::span<const machine::Party>) {});
  };
  return {.handler = handler, .flow = Flow::Custom};
}

std::string checkGroupProduct(const Instruction& instruction) {
  const std::span<const ir::Operand> options = factorOptionsOf(instruction);
  for (const ir::Operand& option : options.first(std::min<std::size_t>(options.size(), 2)))
    if (const auto scale = static_cast<std::int32_t>(option.value); scale != 1 && scale != -1)
      return "the scale of a factor is 1 or -1";
  const std::string why = checkFragmentSizes(instruction);
  return why.empty() && isSparse(instruction) ? checkSparsitySelector(instruction, ir::bitsOf(instruction.type(1)))
                                              : why;
}

std::string checkRegisterCount(const Instruction& instruction) {
  return instruction.operands[0].value % 8 == 0 ? "" : "the number of registers must be a multiple of 8";
}

constexpr Effects kGroupMultiplies = {ValueFlow::MatrixProduct,
                                      {Role::Value, reads(Role::MatrixDescriptor), reads(Role::MatrixDescriptor)},
                                      Collective::Warpgroup,
                                      AsyncClass::GroupProduct,
                                      AsyncStep::Issue};

constexpr Effects ordersProducts(AsyncStep step) {
  return orders(AsyncClass::GroupProduct, step, Collective::Warpgroup);
}

constexpr Form groupRow(std::string_view syntax, std::string_view operands) {
  return {syntax, operands, onlyOn(80, ir::kSm90a), kGroupMultiplies, groupProduct, checkGroupProduct};
}

constexpr Form sparseGroupRow(std::string_view syntax, std::string_view operands) {
  return {syntax,       operands,         onlyOn(82, ir::kSm90a), kGroupMultiplies.with(3, Role::SparsityMetadata),
          groupProduct, checkGroupProduct};
}

// clang-format off
#define PTXI_INTEGER_SHAPES(k)                                                                                         \
  " .sync ?aligned .m64n8" k "|m64n16" k "|m64n24" k "|m64n32" k "|m64n48" k "|m64n64" k "|m64n80" k "|m64n96" k       \
  "|m64n112" k "|m64n128" k "|m64n144" k "|m64n160" k "|m64n176" k "|m64n192" k "|m64n208" k "|m64n224" k "|m64n240" k \
  "|m64n256" k
#define PTXI_FLOAT_SHAPES(k)                                                                                           \
  PTXI_INTEGER_SHAPES(k) "|m64n40" k "|m64n56" k "|m64n72" k "|m64n88" k "|m64n104" k "|m64n120" k "|m64n136" k        \
  "|m64n152" k "|m64n168" k "|m64n184" k "|m64n200" k "|m64n216" k "|m64n232" k "|m64n248" k
// A product with the depth k, and its sparse twin. `front` is D and A, and `back` what follows the scale of D.
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are string literals, which are joined.
#define PTXI_DENSE_AND_SPARSE(shapes, k, sparseK, types, front, back)                                                  \
  groupRow("wgmma.mma_async" shapes(k) types, front ", b:b64, !s:pred#0..1" back),                                     \
  sparseGroupRow("wgmma.mma_async .sp" shapes(sparseK) types, front ", b:b64, e:b32=, f:u32#, !s:pred#0..1" back)
// NOLINTEND(bugprone-macro-parentheses)
#define PTXI_SCALES ", i:s32#, j:s32#"
#define PTXI_16_BITS(types, d, a)                                                                                      \
  PTXI_DENSE_AND_SPARSE(PTXI_FLOAT_SHAPES, "k16", "k32", types, d ", a:b64", PTXI_SCALES ", t:u32##0..1, u:u32##0..1"), \
  PTXI_DENSE_AND_SPARSE(PTXI_FLOAT_SHAPES, "k16", "k32", types, d ", " a, PTXI_SCALES ", u:u32##0..1")
#define PTXI_UNTRANSPOSED(shapes, k, sparseK, types, d, a, back)                                                       \
  PTXI_DENSE_AND_SPARSE(shapes, k, sparseK, types, d ", a:b64", back),                                                 \
  PTXI_DENSE_AND_SPARSE(shapes, k, sparseK, types, d ", " a, back)

constexpr Form kWgmmaForms[] = {
    PTXI_16_BITS(" .f32 .f16 .f16", "+d{*}", "a:f16x2{*}"),
    PTXI_16_BITS(" .f16 .f16 .f16", "+d:f16x2{*}", "a:f16x2{*}"),
    PTXI_16_BITS(" .f32 .bf16 .bf16", "+d{*}", "a:bf16x2{*}"),
    PTXI_UNTRANSPOSED(PTXI_FLOAT_SHAPES, "k8", "k16", " .f32 .tf32 .tf32", "+d{*}", "a:tf32{*}", PTXI_SCALES),
    PTXI_UNTRANSPOSED(PTXI_FLOAT_SHAPES, "k32", "k64", " .f32 .e4m3|e5m2 .e4m3|e5m2", "+d{*}", "a:b32{*}", PTXI_SCALES),
    PTXI_UNTRANSPOSED(PTXI_FLOAT_SHAPES, "k32", "k64", " .f16 .e4m3|e5m2 .e4m3|e5m2", "+d:f16x2{*}", "a:b32{*}", PTXI_SCALES),
    PTXI_UNTRANSPOSED(PTXI_INTEGER_SHAPES, "k32", "k64", " ?satfinite .s32 .s8 .s8|u8@84/90a", "+d{*}", "a:b32{*}", ""),
    PTXI_UNTRANSPOSED(PTXI_INTEGER_SHAPES, "k32", "k64", " ?satfinite .s32 .u8 .u8|s8@84/90a", "+d{*}", "a:b32{*}", ""),
    groupRow("wgmma.mma_async" PTXI_INTEGER_SHAPES("k256") " .s32 .b1 .b1 .and .popc", "+d{*}, a:b64, b:b64, !s:pred#0..1"),
    groupRow("wgmma.mma_async" PTXI_INTEGER_SHAPES("k256") " .s32 .b1 .b1 .and .popc", "+d{*}, a:b32{*}, b:b64, !s:pred#0..1"),

    {"wgmma.fence .sync ?aligned", "", onlyOn(80, ir::kSm90a), ordersProducts(AsyncStep::Fence), warpMeets},
    {"wgmma.commit_group .sync ?aligned", "", onlyOn(80, ir::kSm90a), ordersProducts(AsyncStep::Commit),
     [](const Instruction&) { return commitGroup(machine::AsyncQueue::Wgmma); }},
    {"wgmma.wait_group .sync ?aligned", "n:u32##0..2147483647", onlyOn(80, ir::kSm90a), ordersProducts(AsyncStep::Wait), waitForProducts},
    {"setmaxnreg.inc|dec .sync .aligned .u32", "n##24..256", onlyOn(80, ir::kSm90a | kBlackwellFamilies), {.collective = Collective::Warpgroup},
     selectRegisterLimit, checkRegisterCount},
};
// clang-format on

#undef PTXI_INTEGER_SHAPES
#undef PTXI_FLOAT_SHAPES
#undef PTXI_DENSE_AND_SPARSE
#undef PTXI_16_BITS
#undef PTXI_UNTRANSPOSED
#undef PTXI_SCALES

} // namespace

std::span<const Form> wgmmaForms() { return kWgmmaForms; }

} // namespace ptxi::isa
