#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace ptxi::ir {

/// A PTX ISA version, ten to a major release: 7.8 is 78.
using Version = std::uint16_t;

/// What `.target` names: sm_90a is {90, 'a'}.
struct Target {
  std::uint16_t sm = 90;
  char suffix = 0; ///< 'a', 'f' or none.

  bool operator==(const Target&) const = default;
};

/// "7.8" and "sm_90a"
std::string versionName(Version version);
std::string targetName(Target target);

/// Instructions that later GPUs need not have. An `a` set belongs to one architecture, and an `f` set also to the later
/// members of its family.
enum FeatureSet : std::uint16_t {
  kSm90a = 1 << 0,
  kSm100f = 1 << 1,
  kSm100a = 1 << 2,
  kSm103f = 1 << 3,
  kSm103a = 1 << 4,
  kSm110f = 1 << 5,
  kSm110a = 1 << 6,
  kSm120f = 1 << 7,
  kSm120a = 1 << 8,
  kSm121f = 1 << 9,
  kSm121a = 1 << 10,
};
/// A union of FeatureSets.
using FeatureSets = std::uint16_t;

/// The sets that code for the target may use: sm_103a has sm_103a, sm_103f and sm_100f.
FeatureSets featureSetsOf(Target target);
/// The set that a target with a suffix is named after.
std::optional<FeatureSet> featureSetNamed(Target target);
/// "sm_100f" and so on, oldest first.
std::vector<std::string> featureSetNames(FeatureSets sets);

/// The target under its present name: PTX 9.0 renamed sm_101 to sm_110.
Target renamed(Target target);
/// Whether everything that code for `needed` may use is there on `target`.
bool includes(Target target, Target needed);

/// The versions and targets on which something exists.
struct Gate {
  Version version = 10;
  std::uint16_t sm = 10;
  /// The target must have one of these, unless there are none.
  FeatureSets anyOf = 0;
  /// Gone where both the version and the target have reached these. Zero if it never went.
  Version removedInVersion = 0;
  std::uint16_t removedOnSm = 0;
};

} // namespace ptxi::ir
