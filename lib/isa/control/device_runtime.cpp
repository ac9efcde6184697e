#include "isa/control/device_runtime.h"

#include "findings/rules/control.h"
#include "findings/rules/memory.h"
#include "findings/rules/printf.h"
#include "isa/control/device_launch.h"
#include "isa/control/printf.h"
#include "machine/memory/access.h"
#include "machine/report.h"
#include "support/text.h"

namespace ptxi::isa {
namespace {

/// A lane's view of memory through generic addresses, as the runtime's functions have it.
class LaneMemory : public PrintfMemory {
public:
  LaneMemory(const RuntimeCall& call, std::string_view use) : call_(call), use_(use) {}

  std::uint64_t read(std::uint64_t address, unsigned size) override {
    const auto footprint = footprintOf(call_.warp, call_.op, {.size = size}, address, call_.lane);
    if (!footprint)
      return 0;
    if (const machine::Undefined undefined = undefinedAt(call_.warp, call_.op, *footprint, call_.lane, 0, size))
      reportUse(call_.warp, call_.op, laneBit(call_.lane), undefined.origin, use_);
    std::uint64_t value = 0;
    std::memcpy(&value, footprint->bytesOf(call_.lane), size);
    return value;
  }

private:
  const RuntimeCall& call_;
  std::string_view use_;
};

void checkFormat(const RuntimeCall& call, const Printed& printed) {
  if (!printed.unsupported.empty())
    report(call.warp, {findings::kPrintfRules["unsupported-printf-conversion"], call.op, laneBit(call.lane)},
           [&](findings::Finding& finding) {
             finding.message =
                 concat("a GPU's printf gets ", quote(printed.unsupported), " wrong, and the arguments after it");
             finding.notes = {
                 machine::remark("it knows the sizes h, l and ll, and takes no precision from an argument; "
                                 "print a size_t with %llu")};
           });
  if (printed.arguments > kMostPrintfArguments)
    report(call.warp, {findings::kPrintfRules["too-many-printf-arguments"], call.op, laneBit(call.lane)},
           [&](findings::Finding& finding) {
             finding.message = concat("this printf has ", printed.arguments,
                                      " arguments, and a GPU prints garbage for all "
                                      "after the first ",
                                      kMostPrintfArguments);
           });
}

std::uint64_t printFormatted(const RuntimeCall& call) {
  if (call.arguments[0] == 0)
    return -1;
  LaneMemory memory(call, "by printf");
  const Printed printed = formatPrintf(memory, call.arguments[0], call.arguments[1]);
  checkFormat(call, printed);
  call.warp.worker->log.printed += printed.text;
  ++call.warp.worker->changes;
  call.warp.grid->notify(&machine::Observer::onPrint, call.warp, call.op, call.lane, std::string_view(printed.text));
  return printed.arguments;
}

std::uint64_t allocateFromHeap(const RuntimeCall& call) {
  const machine::Grid& grid = *call.warp.grid;
  const std::uint64_t size = call.arguments[0];
  if (size > grid.arch->heapBytes || grid.memory->heapBytesInUse() + size > grid.arch->heapBytes)
    return 0;
  // A launch remembers each block that it frees, so that a later use can be explained.
  constexpr std::size_t kMostAllocations = 2'000'000;
  if (grid.memory->regionCount() >= kMostAllocations)
    giveUp(call.warp, call.op,
           concat("ptxi keeps track of at most ", kMostAllocations,
                  " allocations, those that this launch has freed included"));
  machine::Region& region =
      grid.memory->allocate({.name = "malloc", .size = size, .kind = machine::Region::Kind::Heap});
  region.allocatedAt = locate(grid, call.op);
  ++call.warp.worker->changes;
  grid.notify(&machine::Observer::onAllocate, call.warp, call.op, call.lane, region);
  return region.base;
}

void explainInvalidFree(findings::Finding& finding, const machine::Region* region, machine::Address address) {
  if (region == nullptr || region->kind != machine::Region::Kind::Heap) {
    finding.message = concat("free of ", region != nullptr ? region->describe() : hex(address),
                             ", which did not come from the device's malloc");
    return;
  }
  finding.message =
      region->freed ? "free of a heap allocation that has been freed already"
                    : concat("free of a pointer ", counted(address - region->base, "byte"), " into a heap allocation");
  if (region->freed)
    finding.notes.push_back({region->freedAt, "it was freed here; exactly one thread must free it"});
  finding.notes.push_back({region->allocatedAt, "it was allocated here"});
}

std::uint64_t returnToHeap(const RuntimeCall& call) {
  const machine::Grid& grid = *call.warp.grid;
  const machine::Address address = call.arguments[0];
  if (address == 0)
    return 0;
  machine::Region* region = grid.memory->find(address);
  if (region == nullptr || region->kind != machine::Region::Kind::Heap || region->freed || region->base != address) {
    report(call.warp, {findings::kMemoryRules["bad-free"], call.op, laneBit(call.lane)},
           [&](findings::Finding& finding) { explainInvalidFree(finding, region, address); });
    return 0;
  }
  grid.notify(&machine::Observer::onFree, call.warp, call.op, call.lane, *region);
  region->freedAt = locate(grid, call.op);
  grid.memory->free(*region);
  return 0;
}

std::uint64_t failAssertion(const RuntimeCall& call) {
  LaneMemory memory(call, "by assert");
  const auto text = [&](std::size_t argument) { return readString(memory, call.arguments[argument]); };
  const std::string message = concat("assertion `", text(0), "` failed");
  const Note where{{.file = text(1), .line = static_cast<unsigned>(call.arguments[2])}, concat("in ", text(3))};
  fault(call.warp, {findings::kControlRules["failed-assertion"], call.op, call.warp.active},
        [&](findings::Finding& finding) {
          finding.message = message;
          finding.notes = {where};
        });
}

/// The handle of a graph's conditional node is the address of its value.
std::uint64_t setConditional(const RuntimeCall& call) {
  machine::Region* region = call.warp.grid->memory->find(call.arguments[0]);
  const auto value = static_cast<std::uint32_t>(call.arguments[1]);
  if (region == nullptr || region->kind != machine::Region::Kind::Condition || region->freed)
    fault(call.warp, {findings::kControlRules["bad-conditional-handle"], call.op, laneBit(call.lane)},
          [&](findings::Finding& finding) {
            finding.message = concat(hex(call.arguments[0]), " is not the handle of a conditional node");
          });
  std::memcpy(region->bytes, &value, sizeof(value));
  return 0;
}

} // namespace

const RuntimeFunction* runtimeFunctionNamed(std::string_view name) {
  static constexpr RuntimeFunction kFunctions[] = {
      {"vprintf", printFormatted},
      {"malloc", allocateFromHeap, true},
      {"free", returnToHeap, true},
      {"__assertfail", failAssertion},
      {"cudaGraphSetConditional", setConditional, true},
  };
  for (const RuntimeFunction& function : kFunctions)
    if (function.name == name)
      return &function;
  return launchFunctionNamed(name);
}

} // namespace ptxi::isa
