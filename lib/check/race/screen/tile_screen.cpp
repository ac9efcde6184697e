#include "check/race/screen/tile_screen.h"

namespace ptxi::check {

TileScreen::Tile& TileScreen::tileAt(std::uint32_t index) {
  if (tiles_.empty())
    tiles_.resize(sharedBytes_ / kTileBytes + 1);
  Tile& tile = tiles_[index];
  if (std::exchange(tile.generation, history_.generation) != history_.generation) {
    tile.writers.clear();
    tile.loads.clear();
  }
  return tile;
}

bool TileScreen::comesAfterWriters(Tile& tile, const machine::Warp& warp, const BlockOrder& order, bool proxied) {
  std::uint64_t& warps = tile.warpsAfter[proxied ? 1 : 0];
  if (tile.writers.empty() || (warps >> warp.index & 1) != 0)
    return true;
  for (const auto& [epoch, lanes] : tile.writers) {
    LaneMask known = order.known(warp.index, warp.live, epoch);
    if (proxied && !epoch.track.isAsync())
      known &= order.covered(warp.index, warp.live, epoch, Aspect::Proxied) |
               order.covered(warp.index, warp.live, epoch, Aspect::ProxiedShared);
    if ((lanes & ~known) != 0)
      return false;
  }
  warps |= std::uint64_t{1} << warp.index;
  return true;
}

bool TileScreen::takeLoad(const machine::Warp& warp, const BlockOrder& order, const Placement& placement,
                          const machine::Op& op, const Epoch& epoch, machine::Proxy proxy) {
  constexpr unsigned kMostTiles = 32;
  constexpr std::size_t kMostLoads = 256;
  const Hull hull = Hull::of(placement);
  const std::uint32_t first = hull.first / kTileBytes;
  if (hull.last / kTileBytes - first >= kMostTiles || (placement.lanes & ~warp.live) != 0)
    return false;
  std::uint32_t touched = hull.last / kTileBytes == first ? 1 : 0;
  for (const unsigned lane : Lanes(touched == 0 ? placement.lanes : 0))
    touched |= 1U << (placement.placeOf(lane) / kTileBytes - first);
  for (const unsigned distance : Lanes(touched))
    if (!comesAfterWriters(tileAt(first + distance), warp, order, proxy != machine::Proxy::Generic))
      return false;
  for (const unsigned distance : Lanes(touched)) {
    Tile& tile = tiles_[first + distance];
    if (tile.loads.size() == kMostLoads)
      enterLoads(tile, first + distance);
    noteOverwritten(tile);
    const auto isRepeated = [&](const Load& old) {
      return old.op == &op && old.epoch.track == epoch.track && old.lanes == placement.lanes &&
             old.start == placement.start && old.offsets == placement.offsets;
    };
    const auto repeated = tile.hasOldLoads ? llvm::find_if(tile.loads, isRepeated) : tile.loads.end();
    if (repeated == tile.loads.end()) {
      tile.loads.emplace_back(placement, op, epoch, machine::AccessKind::Load);
    } else {
      repeated->epoch = epoch;
      repeated->overwritten = 0;
    }
    tile.copied = 0;
    tile.cleared = {};
  }
  return true;
}

void TileScreen::beforeWrite(unsigned warp, const BlockOrder* order, const Placement& placement, const Epoch& epoch) {
  const Hull hull = Hull::of(placement);
  for (std::uint32_t index = hull.first / kTileBytes; index <= hull.last / kTileBytes; ++index) {
    const std::uint64_t begin = std::uint64_t{index} * kTileBytes;
    LaneMask lanes = 0;
    std::uint64_t pieces = 0;
    for (const unsigned lane : Lanes(placement.lanes)) {
      const std::uint64_t from = std::max(placement.placeOf(lane), begin);
      const std::uint64_t to = std::min(placement.placeOf(lane) + placement.size, begin + kTileBytes);
      lanes |= from < to ? laneBit(lane) : 0;
      if (from < to && (from | to) % kPieceBytes == 0)
        pieces |= ~std::uint64_t{0} >> (64 - (to - from) / kPieceBytes) << (from - begin) / kPieceBytes;
    }
    if (lanes == 0)
      continue;
    Tile& tile = tileAt(index);
    tile.warpsAfter = {};
    auto* writer = llvm::find_if(tile.writers, [&](const Writer& each) {
      return each.epoch.track == epoch.track && each.epoch.block == epoch.block;
    });
    if (writer == tile.writers.end())
      tile.writers.push_back({epoch, lanes});
    else
      *writer = {{epoch.block, std::max(epoch.time, writer->epoch.time), epoch.track}, writer->lanes | lanes};
    if (tile.loads.empty())
      continue;

    // What lanes know only grows, so the many pieces of one copy need one look.
    const bool wasCleared =
        tile.cleared.epoch == Epoch{epoch.block, 0, Track(warp)} && (lanes & ~tile.cleared.lanes) == 0;
    const auto isKnown = [&](const LoggedAccess& load) {
      return (load.lanes & ~order->known(warp, lanes, load.epoch)) == 0;
    };
    if (order == nullptr || pieces == 0 || !(wasCleared || llvm::all_of(tile.loads, isKnown))) {
      enterLoads(tile, index);
      continue;
    }
    tile.cleared = {{epoch.block, 0, Track(warp)}, lanes};
    tile.overwritten |= pieces;
    tile.copied |= epoch.track.isAsync() ? pieces : 0;
    if (tile.copied == ~std::uint64_t{0})
      tile.loads.clear();
  }
}

void TileScreen::noteOverwritten(Tile& tile) {
  const std::uint64_t pieces = std::exchange(tile.overwritten, 0);
  tile.hasOldLoads = !tile.loads.empty() && (tile.hasOldLoads || pieces != 0);
  if (pieces != 0)
    for (Load& load : tile.loads)
      load.overwritten |= pieces;
}

void TileScreen::enterLoads(Tile& tile, std::uint32_t index) const {
  noteOverwritten(tile);
  for (Load& load : tile.loads) {
    LaneMask lanes = 0;
    LaneMask superseded = 0;
    for (const unsigned lane : Lanes(load.lanes)) {
      const std::uint32_t place = load.start + load.offsets[lane];
      lanes |= place / kTileBytes == index ? laneBit(lane) : 0;
      superseded |= (load.overwritten >> place % kTileBytes / kPieceBytes & 1) != 0 ? laneBit(lane) : 0;
    }
    load.enterSuperseded(history_, lanes & superseded);
    load.enter(history_, lanes & ~superseded);
  }
  tile.loads.clear();
}

} // namespace ptxi::check
