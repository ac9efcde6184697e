// Copies of the global memory, on which a launch can be run again.
#include "machine/memory/global_memory.h"

#include <cstring>

namespace ptxi::machine {

void GlobalMemory::copyContents(const Entry& from, Entry& to) {
  to.written = false;
  to.defined = nullptr;
  if (from.size == 0)
    return;
  std::memcpy(to.bytes, from.bytes, from.size);
  if (const std::uint8_t* defined = from.defined) {
    if (to.definedness.get() == nullptr)
      to.definedness = ZeroedBytes(from.size);
    std::memcpy(to.definedness.get(), defined, from.size);
    to.defined = to.definedness.get();
  }
}

std::unique_ptr<GlobalMemory> GlobalMemory::clone() const {
  auto copy = std::make_unique<GlobalMemory>(limit_, fill_);
  copy->inUse_ = inUse_;
  copy->heapInUse_ = heapInUse_;
  copy->globalRange_ = globalRange_;
  copy->constRange_ = constRange_;
  copy->nextId_ = nextId_;
  for (const auto& [id, from] : entries_) {
    Entry& to = *copy->entries_.emplace_hint(copy->entries_.end(), id, std::make_unique<Entry>())->second;
    to.base = from->base;
    to.size = from->size;
    to.space = from->space;
    to.kind = from->kind;
    to.freed = from->freed;
    to.readOnly = from->readOnly;
    to.id = id;
    to.allocatedSize = from->allocatedSize;
    to.name = from->name;
    to.allocatedAt = from->allocatedAt;
    to.freedAt = from->freedAt;
    to.allocatedBy = from->allocatedBy;
    to.freedBy = from->freedBy;
    if (!to.freed) {
      to.storage = ZeroedBytes(to.size);
      to.bytes = to.storage.get();
    }
    copyContents(*from, to);
  }
  for (const auto& [base, region] : byBase_)
    copy->byBase_.emplace_hint(copy->byBase_.end(), base, copy->region(region->id));
  return copy;
}

bool GlobalMemory::revertTo(const GlobalMemory& original) {
  if (nextId_ != original.nextId_ || !freed_.empty())
    return false;
  for (const auto& [id, entry] : entries_)
    if (entry->written)
      copyContents(*original.entries_.at(id), *entry);
  return true;
}

} // namespace ptxi::machine
