#include "assemble/matching/gates.h"

#include "assemble/fault.h"

#include <llvm/ADT/StringRef.h>

#include <algorithm>
#include <array>

namespace ptxi::assemble {
namespace {

/// The last minor release of each major one that is complete, from 1.
constexpr std::array<unsigned, 8> kLastMinor = {5, 3, 2, 3, 1, 5, 8, 8};

struct KnownTarget {
  std::uint16_t sm;
  ir::Version since;
  ir::Version specificSince = 0; ///< With the suffix 'a'; 0 if there is none.
  ir::Version familySince = 0;   ///< With 'f'.
};

// clang-format off
constexpr KnownTarget kKnownTargets[] = {
    {10, 10}, {11, 10}, {12, 12}, {13, 12}, {20, 20}, {21, 20}, {30, 30}, {32, 40}, {35, 31}, {37, 41}, {50, 40},
    {52, 41}, {53, 42}, {60, 50}, {61, 50}, {62, 50}, {70, 51}, {72, 61}, {75, 63}, {80, 70}, {82, 62}, {86, 71},
    {87, 74}, {88, 73}, {89, 78}, {90, 78, 80}, {100, 86, 86, 88}, {101, 86, 86, 88}, {103, 88, 88, 88},
    {110, 90, 90, 90}, {120, 87, 87, 88}, {121, 88, 88, 88},
};
// clang-format on

} // namespace

std::string whyClosed(const ir::Gate& gate, Dialect dialect) {
  const ir::Target target = dialect.target;
  if (gate.anyOf != 0 && (gate.anyOf & featureSetsOf(target)) == 0)
    return concat("needs ", listed(ir::featureSetNames(gate.anyOf), "or"), ", but the target is ", targetName(target));
  if (target.sm < gate.sm)
    return concat("needs sm_", gate.sm, " or later, but the target is ", targetName(target));
  if (dialect.version < gate.version)
    return concat("needs PTX ", ir::versionName(gate.version), " or later, but the module says .version ",
                  ir::versionName(dialect.version));
  if (gate.removedInVersion != 0 && dialect.version >= gate.removedInVersion && target.sm >= gate.removedOnSm)
    return concat("was removed in PTX ", ir::versionName(gate.removedInVersion),
                  gate.removedOnSm > 10 ? concat(" for sm_", gate.removedOnSm, " and later") : "");
  return {};
}

void require(const ir::Gate& gate, Dialect dialect, std::string_view what, std::string_view where) {
  if (const std::string why = whyClosed(gate, dialect); !why.empty())
    fail(where, what, ' ', why);
}

ir::Version readVersion(std::string_view text) {
  const auto [majorText, minorText] = llvm::StringRef(text).split('.');
  unsigned major = 0;
  unsigned minor = 0;
  const bool wellFormed = !majorText.getAsInteger(10, major) && !minorText.getAsInteger(10, minor);
  if (!wellFormed || major == 0 || major > 99 || minor > 9 ||
      (major <= kLastMinor.size() && minor > kLastMinor[major - 1]))
    fail(text, "there is no PTX version ", quote(text));
  return major * 10 + minor;
}

ir::Target readTarget(std::string_view text, ir::Version version) {
  llvm::StringRef rest = text;
  ir::Target target;
  const bool numbered = (rest.consume_front("sm_") || rest.consume_front("compute_")) &&
                        !rest.consumeInteger(10, target.sm) && (rest.empty() || rest == "a" || rest == "f");
  if (!numbered)
    fail(text, "expected a target such as sm_90, but found ", quote(text));
  target.suffix = rest.empty() ? '\0' : rest[0];
  const auto* known = std::ranges::find(kKnownTargets, target.sm, &KnownTarget::sm);
  if (known == std::end(kKnownTargets) && target.sm > 90 && version > kNewestWholeVersion)
    return target; // From a toolkit newer than we are.
  ir::Version since = 0;
  if (known != std::end(kKnownTargets))
    since = rest.empty() ? known->since : (rest == "a" ? known->specificSince : known->familySince);
  if (since == 0)
    fail(text, "there is no target ", quote(text));
  require({.version = since}, {version, target}, text, text);
  return target;
}

} // namespace ptxi::assemble
