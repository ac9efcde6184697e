#include "cuda/device.h"

#include "cuda/properties.h"
#include "findings/rules/control.h"
#include "findings/rules/streams.h"
#include "runtime/default_arch.h"
#include "support/text.h"

#include <cstdio>

namespace ptxi::cuda {
namespace {

/// A GPU's buffer holds about this much. ptxi prints early instead of losing text.
constexpr std::size_t kPrintfBytes = 1 << 20;

bool environmentSaysOne(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && value == std::string_view("1");
}

} // namespace

Device::Device(Host& host, std::recursive_mutex& lock)
    : host_(host), runtimeVersion_(host.runtimeVersion()),
      checksRaces_(host.runOptions().checks.has(findings::FindingKind::DataRace)),
      launchesBlock_(environmentSaysOne("CUDA_LAUNCH_BLOCKING")),
      context_(host.arch(runtime::defaultArchForProgram(registry().newestTarget())), host.policy()),
      queue_(context_, host, lock) {
  queue_.executor().print = [this](std::string_view text) {
    printed_ += text;
    if (printed_.size() > kPrintfBytes)
      flushPrinted();
  };
}

runtime::KernelLaunch Device::makeLaunch(const void* handle, const LaunchRequest& request, Code badShape) {
  const Kernel& target = kernel(handle);
  runtime::KernelLaunch launch = prepareLaunch(target, request, badShape);
  launch.handle = handle;
  ContextSettings& settings = contexts_.current();
  settings.usedHeap |= callsRuntimeFunction(target, "malloc");
  settings.usedPrintf |= callsRuntimeFunction(target, "vprintf");
  context_.resizeHeap(static_cast<std::uint32_t>(std::min<std::uint64_t>(settings.limits[Limit::Heap], UINT32_MAX)));
  queue_.executor().dynamicStackBytes = settings.limits[Limit::Stack];
  return launch;
}

runtime::Copy Device::makeCopy(Pitched to, Pitched from, Extent extent) {
  if (!extent.empty()) {
    memory_.requireTransferable({to, extent});
    memory_.requireTransferable({from, extent});
  }
  return {to, from, extent};
}

runtime::Fill Device::makeFill(Pitched to, std::span<const std::uint8_t> pattern, Extent extent) {
  if (!extent.empty()) {
    memory_.requireOnDevice(to.address);
    require(to.address % pattern.size() == 0 && (extent.height == 1 || to.pitch >= extent.width));
    memory_.requireTransferable({to, extent});
  }
  return {{to, extent}, {pattern.begin(), pattern.end()}};
}

runtime::Command Device::makeCommand(runtime::Action action) const {
  return {std::move(action), checksRaces_ ? CallSite::here() : nullptr};
}

runtime::Ticket Device::enqueue(Handle stream, runtime::Action action, bool awaited) {
  return streams_.enqueue(stream, makeCommand(std::move(action)), awaited);
}

void Device::launch(const void* handle, const LaunchRequest& request, Code badShape) {
  require(stickyError_ == Code::Success, stickyError_);
  streams_.resolve(request.stream);
  const runtime::Ticket ticket = enqueue(request.stream, makeLaunch(handle, request, badShape), launchesBlock_);
  for (const Handle event : request.events)
    streams_.record(event, request.stream);
  if (ticket != nullptr && launchesBlock_)
    synchronise({&ticket, 1});
}

void Device::copy(runtime::Copy command, std::optional<Handle> stream) {
  const MemoryKind target = memory_.kindOf(command.to.address);
  const MemoryKind source = memory_.kindOf(command.from.address);
  const auto isOnHost = [](MemoryKind kind) { return kind != MemoryKind::Device && kind != MemoryKind::Managed; };
  if (!stream)
    streams_.requireNotCapturing(0);
  const bool runs = streams_[stream.value_or(0)].capture == nullptr;
  const bool awaited = runs && (stream ? target == MemoryKind::Pageable || (isOnHost(target) && isOnHost(source))
                                       : target != MemoryKind::Device || source != MemoryKind::Device);
  // The program may reuse pageable memory as soon as the call returns.
  if (runs && !awaited && !queue_.isIdle() && !command.extent.empty() && !isSimulated(command.from.address) &&
      source == MemoryKind::Pageable) {
    const runtime::Block block{command.from, command.extent};
    const std::uint8_t* bytes = runtime::locate(context_.memory(), block).bytes;
    command.staged = std::make_shared<std::vector<std::uint8_t>>(bytes, bytes + block.span());
    command.from.address = addressOfPointer(command.staged->data());
  }
  const runtime::Ticket ticket = enqueue(stream.value_or(0), std::move(command), awaited);
  if (awaited)
    queue_.wait({&ticket, 1});
  if (!stream)
    afterWaiting();
}

void Device::fill(runtime::Fill command, std::optional<Handle> stream) {
  if (!stream)
    streams_.requireNotCapturing(0);
  const bool awaited = !stream && !isSimulated(command.to.start.address);
  const runtime::Ticket ticket = enqueue(stream.value_or(0), std::move(command), awaited);
  if (awaited)
    queue_.wait({&ticket, 1});
}

void Device::synchronise() {
  queue_.waitForAll();
  afterWaiting();
}

void Device::synchronise(std::span<const runtime::Ticket> commands) {
  queue_.wait(commands);
  afterWaiting();
}

void Device::query(std::span<const runtime::Ticket> commands) {
  require(queue_.poll(commands), Code::NotReady);
  afterWaiting();
}

void Device::afterWaiting() {
  memory_.pools().releaseToThresholds();
  flushPrinted();
  requireHealthy();
}

/// A kernel that would hang a GPU ends as one does under a watchdog.
Code Device::faultCode() {
  using enum findings::FindingKind;
  const std::optional<runtime::Fault>& fault = queue_.executor().fault;
  if (!fault || fault->rule == nullptr)
    return fault ? Code::Timeout : Code::Success;
  if (fault->rule == &findings::kControlRules["failed-assertion"])
    return Code::Assert;
  switch (fault->rule->kind) {
  case OutOfBounds: return Code::IllegalAddress;
  case Misaligned: return Code::MisalignedAddress;
  case Trap:
  case InvalidFree: return Code::LaunchFailure;
  default: return Code::Timeout;
  }
}

void Device::requireHealthy() {
  stickyError_ = faultCode();
  if (stickyError_ != Code::Success)
    flushPrinted();
  require(stickyError_ == Code::Success, stickyError_);
}

void Device::forgetFault() {
  queue_.executor().fault.reset();
  stickyError_ = Code::Success;
}

void Device::flushPrinted() {
  if (printed_.empty())
    return;
  std::fwrite(printed_.data(), 1, printed_.size(), stdout);
  std::fflush(stdout);
  printed_.clear();
}

/// Allocations from one call of the program make one finding.
void Device::reportLeaks(std::optional<Handle> context) {
  if (!host_.reportsLeaks())
    return;
  std::vector<const machine::Region*> regions = memory_.unfreed(context);
  std::ranges::sort(regions, {}, &machine::Region::id);
  std::map<CallSite, std::pair<std::uint64_t, std::uint64_t>> totals;
  for (const machine::Region* region : regions) {
    ++totals[*region->allocatedBy].first;
    totals[*region->allocatedBy].second += region->size;
  }
  for (const machine::Region* region : regions) {
    const auto [count, bytes] = std::exchange(totals[*region->allocatedBy], {});
    if (count == 0)
      continue;
    const std::string others = count == 1 ? " is" : concat(" and ", count - 1, " more from the same call are");
    findings::Finding finding =
        runtime::findingAtCall(findings::kStreamRules["leaked-allocation"],
                               concat(region->describe(), others, " never freed, which leaks ", counted(bytes, "byte")),
                               region->allocatedBy.get());
    runtime::attachMemory(finding, *region);
    queue_.executor().report(std::move(finding));
  }
}

void Device::destroyContext(Handle context) {
  queue_.waitForAll();
  flushPrinted();
  reportLeaks(context);
  streams_.destroyAllOf(context);
  memory_.freeAllOf(context);
  contexts_.destroy(context);
  forgetFault();
  for (auto module = registry().modules().begin(); module != registry().modules().end();)
    if (Module& each = *module++; each.context == context)
      unload(each);
  if (context == kPrimaryContext)
    reloadModulesAfterReset();
}

void Device::finish(bool wasStopped) {
  if (!wasStopped)
    queue_.drain();
  flushPrinted();
  if (!wasStopped)
    reportLeaks(std::nullopt);
}

} // namespace ptxi::cuda
