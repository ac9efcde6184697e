#include "gpu/thread_logs.h"

#include "support/text.h"

#include <algorithm>
#include <cstring>

namespace ptxi::gpu {
namespace {

constexpr std::uint64_t kDefaultTotalBytes = 256 << 20;
constexpr std::uint64_t kDefaultCapacity = 1 << 20;
constexpr std::uint64_t kLargestCapacity = 1 << 30;
/// The directory has an entry for each, traced or not.
constexpr std::uint64_t kMostWarps = 1 << 24;
constexpr std::uint32_t kNoSite = 0xffffffff;

template <class T>
std::span<const std::uint8_t> bytesOfValues(std::span<T> values) {
  return {reinterpret_cast<const std::uint8_t*>(values.data()), values.size_bytes()};
}

template <class T>
void setVariable(LoadedModule& device, std::string_view name, T value) {
  if (const std::optional<DeviceAddress> address = device.addressOf(std::string(name)))
    device.write(*address, bytesOfValues(std::span(&value, 1)));
}

} // namespace

/// Reads one thread's records. A kernel with a stray store can have damaged them, so nothing in them is trusted.
class LogCursor {
public:
  LogCursor() = default;
  LogCursor(const std::uint8_t* log, std::uint32_t capacity, std::span<const LogSite> sites)
      : sites_(sites), records_(log + kLogHeaderBytes) {
    std::memcpy(&used_, log, sizeof(used_));
    end_ = std::min(used_, capacity);
    findSite();
  }

  /// Of the next record; kNoSite at the end.
  std::uint32_t site() const { return site_; }
  /// At the end: whether records are missing.
  bool overflowed() const { return at_ != used_; }

  void take(std::vector<trace::Bits>& values) {
    values.clear();
    for (const LogSite::Value& value : sites_[site_].values)
      std::memcpy(&values.emplace_back(), records_ + at_ + value.offset, value.bytes);
    at_ += sites_[site_].recordBytes;
    findSite();
  }

private:
  void findSite() {
    site_ = kNoSite;
    if (at_ + sizeof(site_) <= end_)
      std::memcpy(&site_, records_ + at_, sizeof(site_));
    if (site_ >= sites_.size() || at_ + sites_[site_].recordBytes > end_)
      site_ = kNoSite;
  }

  std::span<const LogSite> sites_;
  const std::uint8_t* records_ = nullptr;
  std::uint32_t used_ = 0;
  std::uint32_t end_ = 0;
  std::uint32_t at_ = 0;
  std::uint32_t site_ = kNoSite;
};

/// Merges the logs of a warp's lanes. Those that stand at the earliest instruction go first, and make one step.
class ThreadLogs::WarpReplay {
public:
  WarpReplay(const ThreadLogs& logs, std::size_t warp, Provenance& provenance, trace::Sink* sink)
      : logs_(logs), where_(logs.warps_[warp]), provenance_(provenance), sink_(sink) {
    const std::uint64_t stride = logs.instrumented_.logStride(logs.capacity_);
    for (const unsigned lane : Lanes(where_.lanes))
      cursors_[lane] = {&logs.bytes_[(warp * kWarpSize + lane) * stride], logs.capacity_, logs.instrumented_.sites};
  }

  /// Returns the lanes whose logs have overflowed.
  LaneMask run() {
    for (std::uint32_t site = 0; (site = std::ranges::min(cursors_, {}, &LogCursor::site).site()) != kNoSite;)
      step(site);
    trace::Overflow overflow{{where_.block, where_.warp}};
    for (const unsigned lane : Lanes(where_.lanes))
      overflow.at.lanes |= cursors_[lane].overflowed() ? laneBit(lane) : 0;
    if (sink_ != nullptr && overflow.at.lanes != 0)
      sink_->write(overflow);
    return overflow.at.lanes;
  }

private:
  void step(std::uint32_t site) {
    LaneMask comparable = 0;
    LaneMask others = 0;
    for (const unsigned lane : Lanes(where_.lanes)) {
      if (cursors_[lane].site() != site)
        continue;
      cursors_[lane].take(values_[lane]);
      (provenance_.follow(threads_[lane], site, values_[lane]) ? comparable : others) |= laneBit(lane);
    }
    write(site, comparable, false);
    write(site, others, true);
  }

  void write(std::uint32_t number, LaneMask lanes, bool unstable) const {
    const LogSite& site = logs_.instrumented_.sites[number];
    const trace::ListedInstruction& listed = logs_.listing_[number];
    if (sink_ == nullptr || lanes == 0 || listed.destinations.empty())
      return;
    trace::Step step{{where_.block, where_.warp, listed.line, lanes}, listed.text, listed.source, lanes};
    for (std::size_t i = 0; i < listed.destinations.size(); ++i) {
      const trace::ListedInstruction::Destination& destination = listed.destinations[i];
      trace::Write& write = step.writes.emplace_back();
      write.name = logs_.original_.functions[site.function].registers[destination.index].name;
      write.type = destination.type;
      write.unstable = unstable || site.values[i].bytes == 0;
      write.values.digits = ir::digitsOf(destination.type);
      for (const unsigned lane : Lanes(site.values[i].bytes == 0 ? 0 : lanes))
        write.values.set(lane, values_[lane][i]);
    }
    sink_->write(std::move(step));
  }

  const ThreadLogs& logs_;
  trace::Site where_;
  Provenance& provenance_;
  trace::Sink* sink_;
  std::array<LogCursor, kWarpSize> cursors_;
  std::array<Provenance::Thread, kWarpSize> threads_;
  std::array<std::vector<trace::Bits>, kWarpSize> values_;
};

ThreadLogs::ThreadLogs(LoadedModule& device, const ir::Module& original, const InstrumentedModule& instrumented,
                       ir::Dim3 grid, ir::Dim3 block, const trace::Filter& filter,
                       std::optional<std::uint64_t> totalBytes)
    : original_(original), instrumented_(instrumented) {
  const std::uint64_t warpsPerBlock = (block.volume() + kWarpSize - 1) / kWarpSize;
  if (grid.volume() > kMostWarps / warpsPerBlock)
    throw Error(Status::Unsupported, concat("a trace from the GPU is limited to grids of ", kMostWarps, " warps"));
  for (std::uint64_t index = 0; index < grid.volume(); ++index)
    for (unsigned warp = 0; warp < warpsPerBlock; ++warp)
      if (const trace::Site site{grid.positionOf(index), warp, 0, firstLanes(block.volume() - warp * kWarpSize)};
          filter.keeps(site, grid))
        warps_.push_back(site);

  const std::uint64_t threads = std::max<std::uint64_t>(warps_.size() * kWarpSize, 1);
  const std::uint64_t share = totalBytes.value_or(kDefaultTotalBytes) / threads;
  if (share < instrumented.logStride(instrumented.largestRecord))
    throw Error(Status::Unsupported, concat("the GPU's log has no room for ", counted(threads, "thread"),
                                            "; narrow the trace to some blocks, or make the log larger"));
  capacity_ = std::min(share - instrumented.logStride(0), totalBytes ? kLargestCapacity : kDefaultCapacity) /
              kLogAlignment * kLogAlignment;

  const std::uint64_t warpBytes = instrumented.logStride(capacity_) * kWarpSize;
  const SharedBytes logs = device.allocateShared(warps_.size() * warpBytes);
  bytes_ = logs.host;
  std::vector<DeviceAddress> directory(grid.volume() * warpsPerBlock);
  for (std::size_t i = 0; i < warps_.size(); ++i)
    directory[grid.indexOf(warps_[i].block) * warpsPerBlock + warps_[i].warp] = logs.address + i * warpBytes;
  const DeviceAddress directoryAddress = device.allocate(directory.size() * sizeof(DeviceAddress));
  device.write(directoryAddress, bytesOfValues(std::span(directory)));
  setVariable(device, kLogDirectory, directoryAddress);
  setVariable(device, kLogCapacity, capacity_);

  std::vector<trace::ListedInstruction> function;
  for (std::size_t i = 0; i < instrumented.sites.size(); ++i) {
    const LogSite& site = instrumented.sites[i];
    if (i == 0 || site.function != instrumented.sites[i - 1].function)
      function = trace::listInstructions(original, original.functions[site.function]);
    listing_.push_back(std::move(function[site.instruction]));
  }
}

std::uint64_t ThreadLogs::replay(Provenance& provenance, trace::Sink* sink) const {
  std::uint64_t overflowed = 0;
  for (std::size_t warp = 0; warp < warps_.size(); ++warp)
    overflowed += laneCount(WarpReplay(*this, warp, provenance, sink).run());
  return overflowed;
}

} // namespace ptxi::gpu
