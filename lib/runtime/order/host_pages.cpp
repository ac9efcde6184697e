#include "runtime/order/host_pages.h"

#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

#include <sys/mman.h>
#include <unistd.h>

#include <csignal>

namespace ptxi::runtime {
namespace {

/// A watched allocation, as the signal handler sees it. The handler can take no lock.
struct WatchSlot {
  std::atomic<Address> begin = 0; ///< 0 while the slot is free.
  std::atomic<Address> end = 0;
  std::atomic<bool> claimed = false; ///< By the one thread that may write `site`.
  CallSite site;
  std::atomic<Address> touched = 0;
};

/// Each takes two of the process's mappings and more for its protected stretches, and Linux allows 65,530.
std::array<WatchSlot, 1024> watchSlots;
constexpr std::size_t kMostStretches = 1024;
std::atomic<bool> anyTouch = false;
struct sigaction previousFaultHandler;

void setProtection(Address begin, Address end, int protection) {
  mprotect(reinterpret_cast<void*>(begin), end - begin, protection); // NOLINT(performance-no-int-to-ptr)
}

void passFaultOn(int signal, siginfo_t* fault, void* context) {
  const struct sigaction& previous = previousFaultHandler;
  if (previous.sa_handler == SIG_DFL || previous.sa_handler == SIG_IGN || (previous.sa_flags & SA_RESETHAND) != 0) {
    sigaction(signal, &previous, nullptr); // The instruction runs again, and faults again.
    if (fault->si_code <= 0)               // No instruction did: somebody sent the signal.
      std::raise(signal);
  } else if ((previous.sa_flags & SA_SIGINFO) != 0) {
    previous.sa_sigaction(signal, fault, context);
  } else {
    previous.sa_handler(signal);
  }
}

/// One touch of an allocation is enough for a finding, so it opens all of it.
void noteFault(int signal, siginfo_t* fault, void* context) {
  const Address address = addressOfPointer(fault->si_addr);
  auto* slot = std::ranges::find_if(watchSlots, [&](const WatchSlot& each) {
    return each.begin != 0 && address >= each.begin && address < each.end;
  });
  if (fault->si_code != SEGV_ACCERR || slot == watchSlots.end())
    return passFaultOn(signal, fault, context);
  if (!slot->claimed.exchange(true)) {
    slot->site = CallSite::ofSignal();
    slot->touched = address;
    anyTouch = true;
  }
  setProtection(slot->begin, slot->end, PROT_READ | PROT_WRITE);
}

/// Returns false if the program has since put a handler of its own in the way.
bool catchFaults() {
  [[maybe_unused]] static const int installed = [] {
    struct sigaction action = {};
    action.sa_sigaction = noteFault;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART;
    return sigaction(SIGSEGV, &action, &previousFaultHandler);
  }();
  struct sigaction current = {};
  return sigaction(SIGSEGV, nullptr, &current) == 0 && current.sa_sigaction == noteFault;
}

std::uint8_t* bytesOfMapping(void* mapping) {
  return mapping == MAP_FAILED ? nullptr : static_cast<std::uint8_t*>(mapping); // NOLINT(performance-no-int-to-ptr)
}

} // namespace

SharedPages::SharedPages(std::uint64_t size) {
  std::uint8_t* bytes =
      bytesOfMapping(mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
  if (bytes == nullptr)
    throw Error(Status::Unsupported, concat("this machine cannot give ptxi ", byteSize(size), " more of memory"));
  bytes_ = {bytes, size};
}

SharedPages::~SharedPages() { munmap(bytes_.data(), bytes_.size()); }

std::uint8_t* SharedPages::mapAgain(std::uint64_t size, std::uint8_t* where) const {
  // With an old size of 0, mremap leaves the old mapping in place.
  return bytesOfMapping(mremap(bytes_.data(), 0, size, MREMAP_MAYMOVE | (where != nullptr ? MREMAP_FIXED : 0), where));
}

std::unique_ptr<WatchedMemory> WatchedMemory::make(std::uint64_t size) {
  auto* slot = std::ranges::find_if(watchSlots, [](const WatchSlot& each) { return each.begin == 0; });
  if (slot == watchSlots.end() || static_cast<std::uint64_t>(getpagesize()) != kPageBytes)
    return nullptr;
  std::unique_ptr<WatchedMemory> memory(new WatchedMemory(size, slot - watchSlots.begin()));
  const Address view = addressOfPointer(memory->pages_.mapAgain(size));
  if (view == 0)
    return nullptr;
  slot->end = view + machine::alignUp(size, kPageBytes);
  slot->begin = view;
  return memory;
}

WatchedMemory::~WatchedMemory() {
  if (const Address view = watchSlots[slot_].begin.exchange(0); view != 0)
    munmap(reinterpret_cast<void*>(view), pages_.bytes().size()); // NOLINT(performance-no-int-to-ptr)
}

Address WatchedMemory::forProgram() const { return watchSlots[slot_].begin; }

void HostGuard::protect(const std::shared_ptr<const Operation>& operation, std::span<const PageAccesses> accesses) {
  for (const Use use : {Use::Read, Use::Write}) { // The stricter protection comes last.
    Stretch stretch;
    for (const PageAccesses& own : accesses) {
      const machine::Region* region = own.kind.use == use && !isSimulated(own.page) ? memory_.find(own.page) : nullptr;
      const bool isWatched = region != nullptr && !region->freed && addressOfPointer(region->bytes) != region->base;
      if (!isWatched || !own.bytes.covers(0, std::min(kPageBytes, region->base + region->size - own.page)))
        continue;
      const machine::Op* op = own.onOneLine ? own.op : nullptr;
      if (own.page != stretch.end || op != stretch.command.op)
        close(std::exchange(stretch, {{operation, own.kind, op}, own.page}));
      stretch.end = own.page + kPageBytes;
    }
    close(std::move(stretch));
  }
}

void HostGuard::close(Stretch stretch) {
  if (stretch.begin == 0 || !catchFaults())
    return;
  const bool writes = isWrite(stretch.command.kind.use);
  std::erase_if(stretches_, [&](const Stretch& old) { return old.begin == stretch.begin && old.end == stretch.end; });
  if (stretches_.size() == kMostStretches) {
    setProtection(stretches_.front().begin, stretches_.front().end, PROT_READ | PROT_WRITE);
    stretches_.pop_front();
  }
  setProtection(stretch.begin, stretch.end, writes ? PROT_NONE : PROT_READ);
  stretches_.push_back(std::move(stretch));
}

std::vector<HostTouch> HostGuard::release(const VectorClock& known) {
  std::vector<HostTouch> touches;
  for (WatchSlot& slot : std::span(watchSlots).first(anyTouch.exchange(false) ? watchSlots.size() : 0)) {
    const Address address = slot.touched.exchange(0);
    if (address == 0)
      continue;
    const auto latest = std::find_if(stretches_.rbegin(), stretches_.rend(), [&](const Stretch& stretch) {
      return address >= stretch.begin && address < stretch.end;
    });
    if (latest != stretches_.rend())
      touches.push_back({latest->command, address, std::make_shared<CallSite>(slot.site)});
    slot.claimed = false;
  }
  llvm::erase_if(stretches_, [&](const Stretch& stretch) {
    const bool isOver = known.includes(stretch.command.operation->epoch);
    if (isOver)
      setProtection(stretch.begin, stretch.end, PROT_READ | PROT_WRITE);
    return isOver;
  });
  return touches;
}

} // namespace ptxi::runtime
