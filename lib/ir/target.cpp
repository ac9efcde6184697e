#include "ir/target.h"

#include "support/text.h"

namespace ptxi::ir {
namespace {

struct NamedSet {
  FeatureSet set;
  Target target;
};

constexpr NamedSet kNamedSets[] = {
    {kSm90a, {90, 'a'}},   {kSm100f, {100, 'f'}}, {kSm100a, {100, 'a'}}, {kSm103f, {103, 'f'}},
    {kSm103a, {103, 'a'}}, {kSm110f, {110, 'f'}}, {kSm110a, {110, 'a'}}, {kSm120f, {120, 'f'}},
    {kSm120a, {120, 'a'}}, {kSm121f, {121, 'f'}}, {kSm121a, {121, 'a'}},
};

} // namespace

std::string versionName(Version version) { return concat(version / 10, '.', version % 10); }

std::string targetName(Target target) {
  return concat("sm_", target.sm, target.suffix != 0 ? concat(target.suffix) : "");
}

Target renamed(Target target) { return target.sm == 101 ? Target{110, target.suffix} : target; }

bool includes(Target target, Target needed) {
  target = renamed(target);
  needed = renamed(needed);
  if (needed.suffix == 'a')
    return target == needed;
  const bool ofFamily = target.suffix != 0 && target.sm / 10 == needed.sm / 10;
  return target.sm >= needed.sm && (needed.suffix == 0 || ofFamily);
}

FeatureSets featureSetsOf(Target target) {
  FeatureSets sets = 0;
  for (const NamedSet& named : kNamedSets)
    if (includes(target, named.target))
      sets |= named.set;
  return sets;
}

std::optional<FeatureSet> featureSetNamed(Target target) {
  for (const NamedSet& named : kNamedSets)
    if (named.target == target)
      return named.set;
  return std::nullopt;
}

std::vector<std::string> featureSetNames(FeatureSets sets) {
  std::vector<std::string> names;
  for (const NamedSet& named : kNamedSets)
    if ((sets & named.set) != 0)
      names.push_back(targetName(named.target));
  return names;
}

} // namespace ptxi::ir
