#pragma once

#include "analysis/buffer_uses.h"
#include "check/race/history/write_targets.h"
#include "check/race/screen/global_screen.h"

#include <unordered_map>

namespace ptxi::check {

/// What the race check keeps of one region of global memory. All host threads use it.
struct GlobalRegion {
  /// If the code shows that the region gets accesses of one of these kinds alone, they cannot race, and are not
  /// recorded.
  enum class Spared : std::uint8_t { Nothing, Loads, StrongAccesses };

  explicit GlobalRegion(std::uint64_t bytes) : shadow(bytes), screen(bytes) {}

  Shadow shadow;
  GlobalScreen screen;
  std::atomic<Spared> spared = Spared::Nothing;
  /// The one size of the strong accesses that are spared.
  std::uint32_t strongSize = 0;
  /// Whether an access has gone unrecorded.
  std::atomic<bool> sparedAny = false;
  /// Whether anything may have been released by such an access.
  std::atomic<bool> published = false;
};

/// Whether the access is morally strong with all others like it that have its size.
constexpr bool isStrongForAll(const machine::Access& access) {
  return access.order != machine::Order::Weak && access.order != machine::Order::Volatile &&
         access.scope >= machine::Scope::Device;
}

/// The global regions that a launch touches.
class GlobalRegions {
public:
  GlobalRegions(const machine::Grid& grid, const AccessSites& sites) : grid_(grid), sites_(sites), targets_(grid) {}

  /// The region of that access.
  GlobalRegion& of(const CurrentAccess& current);

private:
  bool getsOnlyTheLikeOf(const CurrentAccess& current);

  const machine::Grid& grid_;
  const AccessSites& sites_;
  const WriteTargets targets_;
  std::mutex mutex_;
  std::optional<std::vector<analysis::BufferUse>> uses_;
  std::unordered_map<const machine::Region*, GlobalRegion> regions_;
};

} // namespace ptxi::check
