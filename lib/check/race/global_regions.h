#pragma once

#include "analysis/buffer_uses.h"
#include "check/race/history/write_targets.h"
#include "check/race/screen/global_screen.h"

#include <llvm/ADT/SmallPtrSet.h>

#include <unordered_map>

namespace ptxi::check {

/// What the race check keeps of one region of global memory. All host threads use it.
struct GlobalRegion {
  /// If the code shows that the region gets accesses of one of these kinds alone, they cannot race, and are not
  /// recorded.
  enum class Spared : std::uint8_t { Nothing, Loads, StrongAccesses, StoresOfOneValue };

  explicit GlobalRegion(std::uint64_t bytes) : shadow(bytes), screen(bytes) {}

  /// Whether an access other than a load of an input is of the kind that `kind` names.
  bool spares(Spared kind, const CurrentAccess& current) const;

  Shadow shadow;
  GlobalScreen screen;
  std::atomic<Spared> spared = Spared::Nothing;
  /// The one size of the strong accesses that are spared.
  std::uint32_t strongSize = 0;
  /// The instructions that store the one value.
  llvm::SmallPtrSet<const machine::Op*, 4> sparedStores;
  /// Whether an access has gone unrecorded.
  std::atomic<bool> sparedAny = false;
  /// Whether anything may have been released by such an access.
  std::atomic<bool> published = false;
};

/// The global regions that a launch touches.
class GlobalRegions {
public:
  GlobalRegions(const machine::Grid& grid, const AccessSites& sites) : grid_(grid), sites_(sites), targets_(grid) {}

  /// The region of that access.
  GlobalRegion& of(const CurrentAccess& current);

private:
  using IsAlike = llvm::function_ref<bool(const machine::Op&, const machine::Access&)>;
  /// Whether all that may reach the region is a plain access of the current one's size, for which `isAlike` holds.
  bool getsOnly(const CurrentAccess& current, IsAlike isAlike);

  const machine::Grid& grid_;
  const AccessSites& sites_;
  const WriteTargets targets_;
  std::mutex mutex_;
  std::optional<std::vector<analysis::BufferUse>> uses_;
  std::unordered_map<const machine::Region*, GlobalRegion> regions_;
};

} // namespace ptxi::check
