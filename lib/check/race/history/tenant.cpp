#include "check/race/history/tenant.h"

namespace ptxi::check {
namespace {

/// Returns false if the record does not suit the lease.
bool add(Lease& lease, const AccessClass& accessClass, const Record& record, const LaunchFacts& launch) {
  const StampFormat& format = launch.stamps;
  const Section& section = record.section;
  const Stamp stamp = format.pack(record, false);
  if (stamp == 0 || record.epoch.block != lease.block || section.size != lease.elementSize ||
      (!accessClass.writes() && !launch.sites.standsForOthers(*record.op)))
    return false;
  for (const unsigned lane : Lanes(section.lanes)) {
    const unsigned offset = section.offsetOf(lane);
    Lease::Element& element = lease.elements[offset / lease.elementSize];
    if (offset % lease.elementSize != 0 || (accessClass.writes() ? std::exchange(element.store, stamp + lane) != 0
                                                                 : !element.addLoad(stamp + lane, format.repeatBits())))
      return false;
  }
  return true;
}

/// Returns false if a record of the line does not suit the lease.
bool fill(Lease& lease, const Line& line, const LaunchFacts& launch) {
  bool suits = !line.published;
  for (const Bin& bin : line.bins()) {
    if (bin.touched == 0)
      continue;
    llvm::SmallVector<Record, 64> records;
    bin.forEachNear(Section::ofLane(0, 0, kLineBytes), bin.touched, launch.stamps, [&](const Record& record) {
      records.push_back(record);
      return true;
    });
    // A repeated load must end up with its latest time, and the list may be older than the table that came before it.
    llvm::stable_sort(records, [](const Record& a, const Record& b) { return a.epoch.time < b.epoch.time; });
    suits = suits && !bin.accessClass.isStrong() && bin.accessClass.traits == 0 &&
            bin.accessClass.kind != machine::AccessKind::Atomic &&
            llvm::all_of(records, [&](const Record& record) { return add(lease, bin.accessClass, record, launch); });
  }
  return suits;
}

} // namespace

void Tenant::tryLease(const History& history, std::uint64_t index, BlockId block, unsigned elementSize) {
  constexpr std::size_t kMostBytes = 16 << 20;
  Line& line = history.line(index);
  const SpinLock lock(line.locked, history.contended);
  if (std::exchange(line.scatteredStores, kTried) == kTried || bytes_ >= kMostBytes)
    return;
  Lease lease = {block, elementSize, std::vector<Lease::Element>(kLineBytes / elementSize)};
  if (!fill(lease, line, *history.launch))
    return;
  for (Bin& bin : line.bins())
    bin.clear();
  line.leased = true;
  bytes_ += lease.heapBytes();
  history.expenses->add(lease.heapBytes());
  history.lease(index) = std::move(lease);
  leased_.emplace_back(history.shadow, index);
}

void Tenant::endAll(History history) {
  for (const auto& [shadow, index] : leased_) {
    history.shadow = shadow;
    Line& line = history.line(index);
    const SpinLock lock(line.locked, history.contended);
    history.open(line, index);
  }
  leased_.clear();
  bytes_ = 0;
}

} // namespace ptxi::check
