#include "isa/table/unsupported.h"

#include "isa/table/form.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace {

/// ptxas refuses it from sm_90 on.
constexpr Gate kBeforeHopper = {.version = 20, .sm = 20, .removedInVersion = 78, .removedOnSm = 90};

constexpr Unsupported kUnsupported[] = {
    {"texture instructions", "tex tld4 txq istypep", "", kAlways},
    {"surface instructions", "suld sust sured suq", "", kAlways},
    {"multimem instructions", "multimem", "", since(81, 90)},
    {"sparse matrix instructions", "mma", "sp sp::ordered_metadata", since(71, 80)},
    {"sparse matrix instructions", "wgmma", "sp", onlyOn(82, 90)},
    {"im2col tensor copies", "cp", "im2col im2col_no_offs", since(80, 90)},
    {"32-bit generic addresses", "cvta", "u32", kBeforeHopper},

    {"tensor-memory instructions", "tcgen05", "", since(86, 100)},
    {"cluster launch control instructions", "clusterlaunchcontrol", "", since(86, 100)},
    {"register reallocations after sm_90a", "setmaxnreg", "", since(86, 100)},
    {"pairs of .f32", "add sub mul fma", "f32x2", since(86, 100)},
    {"mixed-precision sums", "add sub fma", "f16 bf16", since(86, 100)},
    {"warp reductions of .f32", "redux", "f32", since(86, 100)},
    {"bulk stores", "st", "bulk", since(86, 100)},
    {"asynchronous stores to global memory", "st red", "release", since(87, 100)},
    {"256-bit accesses", "ld st", "v8 L2::evict_first L2::evict_last L2::evict_normal", since(88, 100)},
    {"conversions to and from 4-, 6- and 8-bit block formats", "cvt",
     "rs e2m1x2 e2m3x2 e3m2x2 ue8m0x2 e2m1x4 e2m3x4 e3m2x4 e4m3x4 e5m2x4", since(86, 100)},
    {"minima and maxima of three", "min max", "abs", since(88, 100)},
    {"saturating conversions to .tf32", "cvt", "tf32", since(86, 100)},
    {"block-scaled and narrow matrix instructions", "mma",
     "block_scale kind::f8f6f4 kind::mxf8f6f4 kind::mxf4 kind::mxf4nvf4", since(86, 100)},
    {"8-bit matrix loads and stores", "ldmatrix stmatrix", "m16n16 m8n16 m16n8", since(86, 100)},
    {"tensor copies after sm_90a", "cp",
     "tile::gather4 tile::scatter4 im2col::w im2col::w::128 cta_group::1 cta_group::2 cp_mask", since(86, 100)},
};

bool isListed(std::string_view list, std::string_view word) {
  const std::vector<std::string_view> words = split(list, ' ');
  return std::ranges::find(words, word) != words.end();
}

} // namespace

std::span<const Unsupported> unsupportedInstructions() { return kUnsupported; }

const Unsupported* findTooWide(const ir::Mnemonic& mnemonic) {
  const ir::Instruction access{.mnemonic = &mnemonic};
  if (access.vectorLength() * bitsOf(access.type()) != 256)
    return nullptr;
  return findUnsupported(ir::Mnemonic::parse(mnemonic.opcode + ".v8"));
}

const Unsupported* findUnsupported(const ir::Mnemonic& mnemonic) {
  const auto* found = std::ranges::find_if(kUnsupported, [&](const Unsupported& entry) {
    const auto marks = [&](const std::string& word) { return isListed(entry.modifiers, word); };
    return isListed(entry.opcodes, mnemonic.opcode) &&
           (entry.modifiers.empty() || std::ranges::any_of(mnemonic.modifiers, marks));
  });
  return found == std::end(kUnsupported) ? nullptr : found;
}

} // namespace ptxi::isa
