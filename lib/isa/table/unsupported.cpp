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
    {"32-bit generic addresses", "cvta", "u32", kBeforeHopper},

    {"tensor copies of windows", "cp", "im2col::w im2col::w::128", since(86, 100)},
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
