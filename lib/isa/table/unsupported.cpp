#include "isa/table/unsupported.h"

#include "isa/table/form.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace {

/// ptxas refuses it from sm_90 on.
constexpr Gate kBeforeHopper = {.version = 20, .sm = 20, .removedInVersion = 78, .removedOnSm = 90};

constexpr Unsupported kUnsupported[] = {
    {"tests of the opaque types", "istypep", "", kAlways},
    {"multisample textures", "tex", "2dms a2dms", since(32, 30)},
    {"queries of a texture or surface for more than its size", "txq suq",
     "array_size channel_data_type channel_order normalized_coords num_mipmap_levels num_samples memory_layout "
     "force_unnormalized_coords filter_mode addr_mode_0 addr_mode_1 addr_mode_2",
     kAlways},
    {"multimem instructions on 8-bit floats", "multimem", "e4m3 e4m3x2 e4m3x4 e5m2 e5m2x2 e5m2x4", since(86, 100)},
    {"32-bit generic addresses", "cvta", "u32", kBeforeHopper},

    {"tensor copies of windows", "cp", "im2col::w im2col::w::128", since(86, 100)},
    {"conversions of .s2f6x2", "cvt", "s2f6x2", onlyOn(91, kBlackwellFamilies)},
    {"fabric operations", "fabric", "", since(93, 100)},
    {"fences and policies for fabric operations", "fence createpolicy",
     "fabric generic::fabric fabric::generic fabric::fabric", since(93, 100)},
    {"mbarriers that hold reports", "mbarrier", "layout::v1", since(93, 90)},
    {"bulk copies of strong 128-bit elements", "cp multimem", "b128", since(93, 90)},
};

bool isListed(std::string_view list, std::string_view word) {
  const std::vector<std::string_view> words = split(list, ' ');
  return std::ranges::find(words, word) != words.end();
}

} // namespace

std::span<const Unsupported> unsupportedInstructions() { return kUnsupported; }

const Unsupported* findUnsupported(const ir::Mnemonic& mnemonic) {
  const auto* found = std::ranges::find_if(kUnsupported, [&](const Unsupported& entry) {
    const auto marks = [&](const std::string& word) { return isListed(entry.modifiers, word); };
    return isListed(entry.opcodes, mnemonic.opcode) &&
           (entry.modifiers.empty() || std::ranges::any_of(mnemonic.modifiers, marks));
  });
  return found == std::end(kUnsupported) ? nullptr : found;
}

} // namespace ptxi::isa
