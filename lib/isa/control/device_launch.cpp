// Dynamic parallelism. A thread's launches are only queued here, and run in that order once its grid has ended. No
// stream or event can forbid that order, so they matter only to the check for races.

#include "isa/control/device_launch.h"

#include "machine/grid.h"
#include "machine/memory/access.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>

namespace ptxi::isa {
namespace {

using machine::DeviceCommand;

/// A cudaError_t.
enum DeviceError : std::uint8_t { kNoError = 0, kBadValue = 1, kNoMemory = 2, kBadShape = 9, kBadFunction = 98 };

machine::DeviceQueue& queueOf(const RuntimeCall& call) { return call.warp.grid->deviceQueue; }

std::pair<std::uint64_t, unsigned> threadOf(const RuntimeCall& call) {
  return {call.warp.block->index, call.warp.firstThread() + call.lane};
}

std::uint64_t failWith(const RuntimeCall& call, DeviceError error) {
  return queueOf(call).lastErrors[threadOf(call)] = error;
}

/// Stores a result where the first argument points.
template <class T>
std::uint64_t giveBack(const RuntimeCall& call, T value) {
  const machine::Access access = {sizeof(T), machine::AccessKind::Store};
  if (const auto footprint = footprintOf(call.warp, call.op, access, call.arguments[0], call.lane)) {
    std::memcpy(footprint->bytesOf(call.lane), &value, sizeof(T));
    if (footprint->defined != nullptr)
      std::memset(footprint->defined + footprint->offsets[call.lane], 0xff, sizeof(T));
    noteWritten(call.warp, *footprint->region);
  }
  return kNoError;
}

/// Handles below that of the tail stream stand for the stream that the threads of a block share.
constexpr std::uint64_t kTailStream = 3;
constexpr std::uint64_t kFireAndForget = 4;

/// As in DeviceCommand::stream. Streams without a handle of their own get numbers that no handle has.
std::uint64_t streamNamed(const RuntimeCall& call, std::uint64_t handle) {
  if (handle < kTailStream)
    return ~call.warp.block->index;
  return handle == kFireAndForget ? std::uint64_t{1} << 62 | queueOf(call).issued.size() : handle;
}

std::uint64_t issue(const RuntimeCall& call, DeviceCommand command, std::uint64_t stream) {
  constexpr std::size_t kMostCommands = 1'000'000;
  if (queueOf(call).issued.size() >= kMostCommands)
    giveUp(call.warp, call.op, concat("a grid may launch at most ", kMostCommands, " others"));
  command.isTail = stream == kTailStream;
  command.stream = streamNamed(call, stream);
  queueOf(call).issued.push_back(std::move(command));
  ++call.warp.worker->changes;
  return kNoError;
}

/// Null if there is no kernel at the address.
const ir::Function* kernelAt(const RuntimeCall& call, machine::Address address) {
  const std::vector<ir::Function>& functions = call.warp.grid->module().functions;
  const std::uint64_t index = (address - machine::kFunctionBase) / machine::kFunctionStride;
  const bool exists = index < functions.size() && machine::addressOfFunction(index) == address;
  return exists && functions[index].isKernel && functions[index].hasBody ? &functions[index] : nullptr;
}

/// The bytes that each parameter takes in a buffer of them.
std::vector<std::pair<std::uint64_t, std::uint64_t>> parameterRanges(const RuntimeCall& call,
                                                                     const ir::Function& kernel) {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> ranges;
  for (const ir::Operand& operand : kernel.parameters) {
    const ir::Variable& parameter = call.warp.grid->module().variables[operand.index];
    const std::uint64_t begin = machine::alignUp(ranges.empty() ? 0 : ranges.back().second, parameter.alignment);
    ranges.emplace_back(begin, begin + parameter.size);
  }
  return ranges;
}

/// From the kernel's address, and the arguments from `first` on: the grid, the block and the dynamic shared memory.
DeviceCommand describeLaunch(const RuntimeCall& call, std::size_t first) {
  return {.kernel = static_cast<std::uint32_t>((call.arguments[0] - machine::kFunctionBase) / machine::kFunctionStride),
          .grid = call.extent(first),
          .block = call.extent(first + 1),
          .sharedBytes = static_cast<std::uint32_t>(call.arguments[first + 2])};
}

machine::Address allocateParameters(const RuntimeCall& call, std::uint64_t size, std::optional<DeviceCommand> launch) {
  const machine::Grid& grid = *call.warp.grid;
  machine::Region& region = grid.memory->allocate(
      {.name = "launch parameters", .size = std::max<std::uint64_t>(size, 1), .kind = machine::Region::Kind::Heap});
  region.allocatedAt = locate(grid, call.op);
  grid.notify(&machine::Observer::onAllocate, call.warp, call.op, call.lane, region);
  queueOf(call).prepared[region.base] = std::move(launch);
  return region.base;
}

std::uint64_t parameterBuffer(const RuntimeCall& call) { return allocateParameters(call, call.arguments[1], {}); }

std::uint64_t parameterBufferOfLaunch(const RuntimeCall& call) {
  const ir::Function* kernel = kernelAt(call, call.arguments[0]);
  if (kernel == nullptr) {
    failWith(call, kBadFunction);
    return 0;
  }
  const auto ranges = parameterRanges(call, *kernel);
  return allocateParameters(call, ranges.empty() ? 0 : ranges.back().second, describeLaunch(call, 1));
}

bool isPossible(const arch::Arch& arch, const DeviceCommand& launch) {
  const auto fits = [](ir::Dim3 size, ir::Dim3 most) {
    return size.volume() != 0 && size.x <= most.x && size.y <= most.y && size.z <= most.z;
  };
  return fits(launch.grid, arch.maxGrid) && fits(launch.block, arch.maxBlock) &&
         launch.block.volume() <= arch.maxThreadsPerBlock;
}

/// Takes the arguments out of the buffer, and frees that. A kernel without parameters needs none.
std::uint64_t launchWith(const RuntimeCall& call, DeviceCommand launch, machine::Address buffer, std::uint64_t stream) {
  const machine::Grid& grid = *call.warp.grid;
  machine::Region* region = queueOf(call).prepared.erase(buffer) != 0 ? grid.memory->find(buffer) : nullptr;
  for (const auto& [begin, end] : parameterRanges(call, grid.module().functions[launch.kernel])) {
    if (region == nullptr || end > region->size)
      return failWith(call, kBadValue);
    launch.arguments.emplace_back(region->bytes + begin, region->bytes + end);
  }
  if (region != nullptr && !region->freed) {
    grid.notify(&machine::Observer::onFree, call.warp, call.op, call.lane, *region);
    region->freedAt = locate(grid, call.op);
    grid.memory->free(*region);
  }
  return isPossible(*grid.arch, launch) ? issue(call, std::move(launch), stream) : failWith(call, kBadShape);
}

std::uint64_t launchDescribed(const RuntimeCall& call) {
  if (kernelAt(call, call.arguments[0]) == nullptr)
    return failWith(call, kBadFunction);
  return launchWith(call, describeLaunch(call, 2), call.arguments[1], call.arguments[5]);
}

std::uint64_t launchPrepared(const RuntimeCall& call) {
  const auto prepared = queueOf(call).prepared.find(call.arguments[0]);
  if (prepared == queueOf(call).prepared.end() || !prepared->second)
    return failWith(call, kBadValue);
  return launchWith(call, *prepared->second, call.arguments[0], call.arguments[1]);
}

template <DeviceCommand::Kind Kind, std::size_t Stream>
std::uint64_t transferLater(const RuntimeCall& call) {
  return issue(call, {.kind = Kind, .to = call.arguments[0], .from = call.arguments[1], .size = call.arguments[2]},
               call.arguments[Stream]);
}

std::uint64_t recordEvent(const RuntimeCall& call) {
  return issue(call, {.kind = DeviceCommand::Kind::RecordEvent, .event = call.arguments[0]}, call.arguments[1]);
}

std::uint64_t waitForEvent(const RuntimeCall& call) {
  return issue(call, {.kind = DeviceCommand::Kind::WaitEvent, .event = call.arguments[1]}, call.arguments[0]);
}

std::uint64_t makeHandle(const RuntimeCall& call) {
  constexpr std::uint64_t kAfterSpecialStreams = 0x100;
  return giveBack(call, kAfterSpecialStreams + queueOf(call).handles++);
}

std::uint64_t succeed(const RuntimeCall& /*call*/) { return kNoError; }

template <bool Resets>
std::uint64_t lastDeviceError(const RuntimeCall& call) {
  const auto found = queueOf(call).lastErrors.find(threadOf(call));
  if (found == queueOf(call).lastErrors.end())
    return kNoError;
  return Resets ? std::exchange(found->second, kNoError) : found->second;
}

/// The text is put into memory of its own, which nothing frees.
template <bool Names>
std::uint64_t textOfError(const RuntimeCall& call) {
  static const std::map<std::uint64_t, std::pair<std::string_view, std::string_view>> kTexts = {
      {kNoError, {"cudaSuccess", "no error"}},
      {kBadValue, {"cudaErrorInvalidValue", "invalid argument"}},
      {kNoMemory, {"cudaErrorMemoryAllocation", "out of memory"}},
      {kBadShape, {"cudaErrorInvalidConfiguration", "invalid configuration argument"}},
      {kBadFunction, {"cudaErrorInvalidDeviceFunction", "invalid device function"}}};
  const auto found = kTexts.find(call.arguments[0]);
  if (found == kTexts.end())
    giveUp(call.warp, call.op, concat("the device runtime of ptxi has no text for the error ", call.arguments[0]));
  const std::string_view text = Names ? found->second.first : found->second.second;
  machine::Region& region = call.warp.grid->memory->allocate(
      {.name = "error text", .size = text.size() + 1, .zeroed = true, .kind = machine::Region::Kind::Heap});
  std::ranges::copy(text, region.bytes);
  call.warp.grid->notify(&machine::Observer::onAllocate, call.warp, call.op, call.lane, region);
  return region.base;
}

std::uint64_t allocateOnDevice(const RuntimeCall& call) {
  const machine::Address address =
      runtimeFunctionNamed("malloc")->run({call.warp, call.op, call.lane, {call.arguments[1]}});
  return address != 0 ? giveBack(call, address) : failWith(call, kNoMemory);
}

} // namespace

const RuntimeFunction* launchFunctionNamed(std::string_view name) {
  static constexpr RuntimeFunction kFunctions[] = {
      {"cudaGetParameterBuffer", parameterBuffer, true},
      {"cudaGetParameterBufferV2", parameterBufferOfLaunch, true},
      {"cudaLaunchDevice", launchDescribed, true},
      {"cudaLaunchDeviceV2", launchPrepared, true},
      {"cudaMemcpyAsync", transferLater<DeviceCommand::Kind::Copy, 4>, true},
      {"cudaMemsetAsync", transferLater<DeviceCommand::Kind::Fill, 3>, true},
      {"cudaMalloc", allocateOnDevice, true},
      {"cudaFree", [](const RuntimeCall& call) { return runtimeFunctionNamed("free")->run(call); }, true},
      {"cudaStreamCreateWithFlags", makeHandle, true},
      {"cudaEventCreateWithFlags", makeHandle, true},
      {"cudaStreamDestroy", succeed},
      {"cudaStreamWaitEvent", waitForEvent, true},
      {"cudaEventRecord", recordEvent, true},
      {"cudaEventRecordWithFlags", recordEvent, true},
      {"cudaEventDestroy", succeed},
      {"cudaGetDevice", [](const RuntimeCall& call) { return giveBack(call, std::uint32_t{0}); }},
      {"cudaGetDeviceCount", [](const RuntimeCall& call) { return giveBack(call, std::uint32_t{1}); }},
      {"cudaGetLastError", lastDeviceError<true>, true},
      {"cudaPeekAtLastError", lastDeviceError<false>, true},
      {"cudaGetErrorName", textOfError<true>, true},
      {"cudaGetErrorString", textOfError<false>, true},
  };
  llvm::StringRef stem = name;
  stem.consume_back("_ptsz");
  if (!stem.consume_front("__cudaCDP2") && !stem.consume_front("cuda"))
    return nullptr;
  for (const RuntimeFunction& function : kFunctions)
    if (function.name.substr(std::string_view("cuda").size()) == std::string_view(stem))
      return &function;
  return nullptr;
}

} // namespace ptxi::isa
