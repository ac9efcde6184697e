#pragma once

#include "machine/memory/global_memory.h"
#include "machine/observer.h"
#include "repl/state/state.h"

#include <set>

namespace ptxi::repl {

/// Flat copies of a state's global buffers, which last from one run to the next. So a run costs the pages that it
/// writes, and not the size of the buffers. It must observe the runs that use it.
class Mirrors : public machine::Observer {
public:
  /// Forgets the buffers that `state` no longer has.
  void keepOnly(const State& state);

  /// Makes the region that `request` describes, with the buffer's contents.
  void lend(const Buffer& buffer, machine::GlobalMemory& memory, machine::GlobalMemory::Request request);
  /// What a region that was lent holds now.
  std::shared_ptr<const Contents> takeBack(const Buffer& buffer, const machine::Region& region);

  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;

private:
  struct Mirror {
    /// What the copies equal. It is null while they are lent, and after a run that failed.
    std::shared_ptr<const Contents> contents;
    std::vector<std::uint8_t> bytes;
    std::vector<std::uint8_t> defined;
    std::set<std::size_t> writtenPages;
  };

  std::map<machine::Address, Mirror> mirrors_;
};

} // namespace ptxi::repl
