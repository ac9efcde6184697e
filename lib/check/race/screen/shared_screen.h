#pragma once

#include "check/race/screen/claims.h"
#include "check/race/screen/tile_screen.h"
#include "check/race/screen/warp_tiles.h"

namespace ptxi::check {

/// Keeps a block's accesses to its shared memory out of the history for as long as it is plain that they do not race.
///
/// Such accesses are copied to a log, which the next barrier drops. Memory is cut into 64 zones. Once an access may
/// race, its zones are surrendered: what the log has on them enters the history, which judges them until the barrier.
/// Loads and atomics in zones that see nothing else do not even make claims, until another kind of access comes.
class SharedScreen {
public:
  using Use = Claims::Use;

  /// The block must be a cluster by itself.
  SharedScreen(History& history, TileScreen& tiles, const BlockOrder& order, std::uint64_t sharedBytes, unsigned warps);

  void beginBlock();
  /// All threads of the block have passed a barrier.
  void beginPhase();
  /// Some lanes of the warp have passed one.
  void noteWarpBarrier(const machine::Warp& warp, LaneMask lanes) {
    if (warpTiles_.noteBarrier(warp.index, lanes, warp.present))
      claims_.beginInterval(warp.index);
  }
  void noteProxyFence() { fencedProxies_ = true; }
  /// The lanes have waited for their cp.async operations, up to and including that number.
  void finishCopies(unsigned warp, LaneMask lanes, std::uint32_t number);
  /// Whether nothing from before this phase can race with a load in it.
  bool startsClean() const { return (written_ | surrendered_) == 0 && aside_.empty(); }

  /// Returns the lanes that the history must judge. They are scalars or vectors. Read and Write are weak, Update orders
  /// nothing, StartCopy is cp.async's, and Peek is any asynchronous read.
  LaneMask take(const Placement& placement, const CurrentAccess& current, const Epoch& epoch, Use use);
  /// Readies the history for any other access.
  void surrender(const Placement& placement, bool asynchronous);

private:
  using Zones = std::uint64_t;

  struct Entry : LoggedAccess {
    Entry(const Placement& placement, const machine::Op& op, const Epoch& epoch, Use use, Hull hull,
          Claims::Claimant claimant);

    Hull hull;
    Claims::Claimant claimant; ///< 0 once it has made its claims.
    Use use;
  };

  Zones zonesOf(Hull hull) const {
    return (Zones{2} << (hull.last >> zoneShift_)) - (Zones{1} << (hull.first >> zoneShift_));
  }
  LaneMask lanesIn(const Placement& placement, Zones zones) const;

  LaneMask takeBesideHistory(const Placement& placement, const CurrentAccess& current, const Epoch& epoch, Use use);
  bool admit(const Placement& placement, const CurrentAccess& current, const Epoch& epoch, Use use, Hull hull);
  bool noteChanges(const Placement& placement, const CurrentAccess& current, Hull hull, StoreTraits& traits);
  bool followsLoad(const Placement& placement) const;
  bool repeatsValues(const Placement& placement, const CurrentAccess& current, Hull hull, LaneMask latecomers);
  bool meetsAsyncRead(const Placement& placement, Hull hull, unsigned warp) const;
  bool setAside(Hull hull);
  void makeLateClaims();
  void surrender(Zones zones, bool forGood);
  /// Moves the lanes in those zones to the history, and returns the zones that had any.
  Zones enter(std::vector<Entry>& entries, Zones zones) const;
  void enter(Entry& entry, const Placement& part) const;
  void makeRoom();
  void dropOverwritten();
  void keepUnfencedWrites();

  History& history_;
  TileScreen& tiles_;
  const BlockOrder& order_;
  const unsigned zoneShift_;
  /// Whether the kernel has accesses in the async proxy, for which a barrier does not make earlier writes visible.
  const bool usesProxies_;
  Claims claims_;
  WarpTiles warpTiles_;

  /// Oldest first. The first `kept_` are writes of earlier phases that no proxy fence has covered.
  std::vector<Entry> log_;
  std::size_t kept_ = 0;
  std::size_t firstUnclaimed_ = 0;
  std::size_t longestLog_ = 0;
  /// By warp, the copies that have not been waited for.
  std::vector<std::vector<Entry>> copies_;
  /// Those that some thread may not know to be over.
  std::vector<Entry> asyncReads_;

  Zones read_ = 0;
  Zones updated_ = 0;
  Zones written_ = 0;
  Zones changed_ = 0; ///< A store has put another value over an earlier one.
  /// By the logarithm of the size of a lane, from a byte to a vector.
  std::array<Zones, 5> writtenBySize_{};
  Zones readAsynchronously_ = 0;
  Zones unclaimed_ = 0;
  Zones ofKept_ = 0;
  Zones unfenced_ = 0;
  Zones surrendered_ = 0;
  /// Surrendered until the block ends, because the history has something there that outlasts barriers.
  Zones pinned_ = 0;
  /// A few bytes, such as mbarriers, that are pinned without the rest of their zones.
  Hull aside_;
  /// Around the copies of this phase, and around its loads, atomics and stores over other values.
  Hull copied_;
  Hull observed_;
  std::uint32_t updateSize_ = 0;
  bool fencedProxies_ = false;
};

} // namespace ptxi::check
