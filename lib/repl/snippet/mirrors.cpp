#include "repl/snippet/mirrors.h"

#include <algorithm>
#include <utility>

namespace ptxi::repl {

void Mirrors::keepOnly(const State& state) {
  std::set<machine::Address> live;
  for (const Buffer& buffer : state.buffers)
    if (buffer.space == ir::Space::Global && !buffer.isFreed)
      live.insert(buffer.address);
  std::erase_if(mirrors_, [&](const auto& mirror) { return !live.contains(mirror.first); });
}

void Mirrors::lend(const Buffer& buffer, machine::GlobalMemory& memory, machine::GlobalMemory::Request request) {
  Mirror& mirror = mirrors_[buffer.address];
  const std::shared_ptr<const Contents> held = std::exchange(mirror.contents, nullptr);
  buffer.contents->bytes.update(mirror.bytes, held != nullptr ? &held->bytes : nullptr);
  buffer.contents->defined.update(mirror.defined, held != nullptr ? &held->defined : nullptr);
  mirror.writtenPages.clear();
  request.zeroed = true;
  request.borrowed = mirror.bytes.data();
  memory.allocate(request).defined = mirror.defined.empty() ? nullptr : mirror.defined.data();
}

std::shared_ptr<const Contents> Mirrors::takeBack(const Buffer& buffer, const machine::Region& region) {
  Mirror& mirror = mirrors_.at(buffer.address);
  const Contents& before = *buffer.contents;
  if (region.defined != nullptr && mirror.defined.empty())
    return Contents::copyOf(region, &before);
  mirror.contents =
      !region.written
          ? buffer.contents
          : std::make_shared<Contents>(Contents{before.bytes.withPages(mirror.writtenPages, mirror.bytes),
                                                before.defined.withPages(mirror.writtenPages, mirror.defined)});
  return mirror.contents;
}

void Mirrors::onAccess(machine::Warp& /*warp*/, const machine::Op& /*op*/, const machine::Access& access,
                       const machine::Footprint& footprint) {
  const auto mirror = access.kind != machine::AccessKind::Load ? mirrors_.find(footprint.region->base) : mirrors_.end();
  for (const unsigned lane : Lanes(mirror != mirrors_.end() ? footprint.lanes : 0)) {
    const std::uint64_t offset = footprint.offsetInRegion(lane);
    for (std::size_t page = offset / PagedBytes::kPageBytes; page * PagedBytes::kPageBytes < offset + access.size;
         ++page)
      mirror->second.writtenPages.insert(page);
  }
}

void Mirrors::onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                            const machine::Footprint& footprint, const machine::AsyncTicket& /*ticket*/) {
  onAccess(warp, op, access, footprint);
}

} // namespace ptxi::repl
