#include "check/race/order/release_sequences.h"

#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {

using machine::AccessKind;
using machine::Address;
using machine::Order;

void ReleaseSequences::update(BlockOrder& order, const CurrentAccess& current) {
  const machine::Warp& warp = current.warp;
  const machine::Access& access = current.access;
  const machine::Footprint& footprint = current.footprint;
  if (access.kind == AccessKind::Load && access.order == Order::Weak)
    return;
  const machine::Cluster& cluster = *warp.block->cluster;
  const unsigned level = levelOf(scopeOf(access));
  Visit visit = {order, warp, access, order.publishes(warp.index, access), {{0, warp.block->rank, cluster.index}}};
  if (level >= 1 && cluster.blocks.size() > 1)
    visit.audiences.push_back({1, 0, cluster.index});
  if (level == 2 && footprint.region->space == ir::Space::Global)
    visit.audiences.push_back({2, 0, 0});

  // A reduction returns nothing, so it cannot acquire.
  const ir::Effects& effects = *current.op.instruction().effects;
  const ir::OperandUse target = effects.useOf(0);
  const bool isReduction = target.role == ir::Role::Data && target.memory == ir::MemoryEffect::Update;
  const bool reads = access.kind != AccessKind::Store && !isReduction;
  const bool writes = access.kind != AccessKind::Load;
  // Lanes that wait for a flag or a lock all see the same.
  if (footprint.uniform && reads && !visit.publishes) {
    read(visit, footprint.lanes, footprint.address(lowestLane(footprint.lanes)));
    return;
  }
  for (const unsigned lane : Lanes(footprint.lanes)) {
    if (reads)
      read(visit, laneBit(lane), footprint.address(lane));
    if (writes)
      write(visit, lane, footprint.address(lane));
  }
}

void ReleaseSequences::read(const Visit& visit, LaneMask lanes, Address address) {
  const auto take = [&](unsigned level, const View& view) {
    if (acquires(visit.access.order))
      visit.order.acquire(visit.warp.index, lanes, view);
    else
      visit.order.observe(visit.warp.index, lanes, level, view);
  };
  const Address end = address + visit.access.size;
  for (auto found = sequences_.lower_bound(address); found != sequences_.end() && found->first < end; ++found) {
    for (const auto& [audience, view] : found->second.released)
      if (llvm::is_contained(visit.audiences, audience))
        take(audience.level, view);
    if (!found->second.settled.empty() && visit.audiences.back().level == kScopeCount - 1)
      take(kScopeCount - 1, View(found->second.settled));
  }
}

void ReleaseSequences::write(const Visit& visit, unsigned lane, Address address) {
  const machine::Access& access = visit.access;
  const unsigned warp = visit.warp.index;
  const std::pair writer(visit.warp.block->index, visit.warp.firstThread() + lane);
  auto found = sequences_.lower_bound(address);
  while (access.kind == AccessKind::Store && found != sequences_.end() && found->first < address + access.size) {
    const bool continues = access.order != Order::Weak && found->second.writer == writer;
    views_ -= continues ? 0 : found->second.released.size();
    found = continues ? std::next(found) : sequences_.erase(found);
  }
  if (!visit.publishes)
    return;

  const View own = releases(access.order) ? visit.order.release(warp, laneBit(lane)) : View{};
  found = sequences_.find(address);
  if (found != sequences_.end())
    found->second.writer = writer;
  for (const Audience& audience : visit.audiences) {
    const View fenced = own.empty() ? visit.order.fenced(warp, laneBit(lane), audience.level) : View{};
    const View& view = own.empty() ? fenced : own;
    if (view.empty())
      continue;
    if (found == sequences_.end())
      found = sequences_.emplace(address, Sequence{writer}).first;
    Sequence& sequence = found->second;
    auto entry = llvm::find_if(sequence.released, [&](const auto& each) { return each.first == audience; });
    if (entry == sequence.released.end()) {
      entry = sequence.released.insert(entry, {audience, View{}});
      ++views_;
      if (audience.level == 0)
        narrow_[audience.cluster].insert(address);
    }
    entry->second |= view;
  }
}

void ReleaseSequences::endCluster(std::uint64_t cluster) {
  const auto places = narrow_.extract(cluster);
  if (places.empty())
    return;
  for (const Address address : places.mapped()) {
    const auto found = sequences_.find(address);
    if (found == sequences_.end())
      continue;
    auto& [writer, released, settled] = found->second;
    views_ -= released.size();
    llvm::erase_if(released, [&](const auto& each) { return each.first.level < 2 && each.first.cluster == cluster; });
    if (released.size() == 1 && released[0].first.level == kScopeCount - 1 && released[0].second.isPlain()) {
      settled |= released[0].second[Aspect::Ordered];
      released.clear();
    }
    views_ += released.size();
    if (released.empty() && settled.empty())
      sequences_.erase(found);
    else
      released.shrink_to_fit();
  }
}

std::int64_t ReleaseSequences::bytes() const {
  // A node of the map and the allocator's headers add about this much.
  constexpr std::size_t kOverhead = 56;
  return sequences_.size() * (sizeof(Sequence) + kOverhead) + views_ * sizeof(std::pair<Audience, View>);
}

void ReleaseSequences::clear() {
  sequences_.clear();
  narrow_.clear();
  views_ = 0;
}

} // namespace ptxi::check
