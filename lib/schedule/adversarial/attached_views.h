#pragma once

#include "schedule/adversarial/stale_read.h"

// The views that WeakMemory keeps with each warp, block and cluster.
namespace ptxi::schedule {

inline constexpr std::array kScopes = {machine::Scope::Block, machine::Scope::Cluster, machine::Scope::Device};

/// What a strong read has been offered, and an acquire of at least `scope` would get.
struct Offer {
  machine::Address address;
  machine::Scope scope;
  View view;
};

struct WarpViews {
  View seen;
  /// `seen` at the last release fence of each scope.
  std::array<View, kScopes.size()> fenced;
  std::vector<Offer> offers;
  Trail trail;
};

struct BlockViews {
  std::array<View, machine::kBarrierCount> barriers;
  std::bitset<machine::kBarrierCount> counted;
  View exited;
  View fences;
};

struct ClusterViews {
  View exited;
  View signalled;
  View fences;
};

inline WarpViews& viewsOf(machine::Warp& warp) { return warp.attachments.get<WarpViews>(); }
inline BlockViews& viewsOf(machine::Block& block) { return block.attachments.get<BlockViews>(); }
inline ClusterViews& viewsOf(machine::Cluster& cluster) { return cluster.attachments.get<ClusterViews>(); }

} // namespace ptxi::schedule
