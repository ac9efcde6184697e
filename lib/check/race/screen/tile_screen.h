#pragma once

#include "check/race/screen/logged_access.h"

namespace ptxi::check {

/// Keeps loads out of the history of shared memory where the writes are in it, whatever orders the two. This is for
/// pipelines, in which a tile is written whole, read by many warps, and written again, with no barrier of the block.
///
/// Each KiB remembers who has written it. A warp that comes after all of them cannot race there by reading, so its load
/// is only logged. The loads are dropped once copies that come after them have covered the KiB. Behind an ordinary
/// store they stay until their warp repeats them, because another store may repeat its value without coming after them.
class TileScreen {
public:
  TileScreen(const History& history, std::uint64_t sharedBytes) : history_(history), sharedBytes_(sharedBytes) {}

  /// For a weak load of scalars or vectors by the block itself. Returns false if the history must judge it.
  bool takeLoad(const machine::Warp& warp, const BlockOrder& order, const Placement& placement, const machine::Op& op,
                const Epoch& epoch, machine::Proxy proxy);
  /// Call it before the history judges a store or an atomic. `order` is that of the writer's block, and null unless
  /// the write is a weak store.
  void beforeWrite(unsigned warp, const BlockOrder* order, const Placement& placement, const Epoch& epoch);

private:
  static constexpr unsigned kTileBytes = 1024;
  static constexpr unsigned kPieceBytes = 16;

  struct Writer {
    /// The latest of its track.
    Epoch epoch;
    LaneMask lanes;
  };

  struct Load : LoggedAccess {
    using LoggedAccess::LoggedAccess;

    /// The pieces of the tile that have been written since.
    std::uint64_t overwritten = 0;
  };

  struct Tile {
    std::uint32_t generation = 0;
    llvm::SmallVector<Writer, 2> writers;
    /// The warps that are known to come after the writers: in the generic proxy, and in the async proxy.
    std::array<std::uint64_t, 2> warpsAfter{};
    /// They may have lanes in other tiles too, which do not count here.
    std::vector<Load> loads;
    /// The pieces that have been written since the last load, and those of them that were copied to. Each load takes
    /// note of the first when the next one comes.
    std::uint64_t overwritten = 0;
    std::uint64_t copied = 0;
    /// The last write that was held against all the loads.
    Writer cleared{};
    /// Whether a new load may repeat one that has been overwritten.
    bool hasOldLoads = false;
  };

  Tile& tileAt(std::uint32_t index);
  static bool comesAfterWriters(Tile& tile, const machine::Warp& warp, const BlockOrder& order, bool proxied);
  static void noteOverwritten(Tile& tile);
  void enterLoads(Tile& tile, std::uint32_t index) const;

  const History& history_;
  const std::uint64_t sharedBytes_;
  /// Made at the first use.
  std::vector<Tile> tiles_;
};

} // namespace ptxi::check
