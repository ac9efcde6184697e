#include "check/race/uses/access_sites.h"

namespace ptxi::check {

AccessSites::AccessSites(const machine::Kernel& kernel) : kernel_(kernel), sites_(kernel.sites) {
  bool volatileLoads = false;
  bool volatileStores = false;
  for (const auto& routine : kernel.routines) {
    if (!routine)
      continue;
    for (const machine::Op& op : routine->ops) {
      usesAsyncProxy_ |= kernel.needs.asyncWork && op.instruction().effects->async > ir::AsyncClass::Copy;
      if (op.detail->offsets.empty())
        continue;
      sites_[op.site].op = &op;
      sites_[op.site].routine = routine.get();
      const machine::Semantics& semantics = op.detail->semantics;
      observesGlobal_ |= op.detail->resultRead && (semantics.ordersBlocks || semantics.ordersBlocksIfRead);
      const std::optional<machine::Access> access = plainAccessOf(op);
      if (access && access->order == machine::Order::Volatile)
        (access->kind == machine::AccessKind::Load ? volatileLoads : volatileStores) = true;
      if (access && access->kind == machine::AccessKind::Store &&
          (access->space == ir::Space::Global || access->space == ir::Space::Generic))
        narrowestGlobalStore_ = std::min<std::uint32_t>(narrowestGlobalStore_, access->size);
    }
  }
  exchangesVolatileData_ = volatileLoads && volatileStores;
}

const LoadUses& AccessSites::analyse(const machine::Op& load) const {
  const std::lock_guard lock(mutex_);
  const Site& site = sites_[load.site];
  if (site.uses != nullptr)
    return *site.uses;
  // The result of an asynchronous read goes to memory.
  const bool followed = has(load) && load.instruction().effects->async == ir::AsyncClass::None;
  if (followed)
    uses_.push_back(analyses_.try_emplace(site.routine, kernel_, *site.routine).first->second.usesOf(load));
  else
    uses_.push_back({.used = true});
  site.uses = &uses_.back();
  return uses_.back();
}

} // namespace ptxi::check
