#include "machine/finding_facts.h"

#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/Hashing.h>

#include <cstring>

namespace ptxi::machine {
namespace {

/// Null if the warp has left the function, as when asynchronous work ends.
const Frame* frameOf(const Warp& warp, const Op& op) {
  return warp.frame != nullptr && warp.frame->routine->function == op.detail->function ? warp.frame : nullptr;
}

/// A struct that is passed by value may hold the pointer.
std::optional<unsigned> parameterPointingInto(const Grid& grid, const Region& region) {
  const std::vector<std::uint32_t>& offsets = grid.kernel->parameterOffsets;
  for (std::size_t at = 0; at + sizeof(Address) <= grid.parameters.size; at += sizeof(Address)) {
    Address address = 0;
    std::memcpy(&address, grid.parameters.bytes + at, sizeof address);
    if (address - region.base < std::max<std::uint64_t>(region.allocatedSize, 1))
      return std::ranges::upper_bound(offsets, at) - offsets.begin() - 1;
  }
  return std::nullopt;
}

} // namespace

std::vector<Location> sourcesOf(const ir::Module& module, const Op& op) {
  const std::vector<ir::DebugLocation>& callers = op.detail->function->inlinedAt;
  std::vector<Location> sources;
  ir::DebugLocation debug = op.instruction().debug;
  for (std::size_t hops = 0; hops <= callers.size(); ++hops) {
    if (const auto file = module.files.find(debug.file); debug.line != 0 && file != module.files.end())
      sources.push_back({.file = file->second, .line = debug.line, .column = debug.column});
    if (debug.inlinedAt == 0)
      break;
    debug = callers[debug.inlinedAt - 1];
  }
  return sources;
}

std::vector<findings::Call> callsTo(const Warp& warp, const Op& op) {
  std::vector<findings::Call> calls;
  std::set<const Op*> known;
  for (const Frame* frame = frameOf(warp, op); frame != nullptr && frame->call != nullptr; frame = frame->caller)
    if (known.insert(frame->call).second)
      calls.push_back({demangle(frame->routine->function->name),
                       {locate(*warp.grid, *frame->call), sourcesOf(warp.grid->module(), *frame->call)}});
  return calls;
}

std::size_t digestOfCallsTo(const Warp& warp, const Op& op) {
  constexpr unsigned kMostCalls = 6;
  std::size_t digest = 0;
  const Frame* frame = frameOf(warp, op);
  for (unsigned depth = 0; frame != nullptr && frame->call != nullptr && depth < kMostCalls; ++depth) {
    digest = llvm::hash_combine(digest, frame->call);
    frame = frame->caller;
  }
  return digest;
}

void describeMemory(const Grid& grid, const Region& region, findings::Finding& finding) {
  const findings::Memory& memory = finding.memory.emplace(findings::Memory{
      .space = region.space,
      .name = region.name,
      .size = region.allocatedSize,
      .parameter = region.kind == Region::Kind::Buffer ? parameterPointingInto(grid, region) : std::nullopt,
      .allocatedAt = region.whereAllocated()});
  if (!region.allocatedBy)
    return;
  const std::string function = region.allocatedBy->place().function;
  std::vector<std::string> facts;
  if (memory.parameter)
    facts.push_back(
        concat("is the kernel's parameter ", *memory.parameter + 1, " of ", grid.kernel->parameterOffsets.size()));
  if (memory.allocatedAt.line != 0)
    facts.emplace_back("was allocated here");
  else if (!function.empty())
    facts.push_back(concat("was allocated in ", quote(function), "; compile with -g to see the line"));
  if (!facts.empty())
    finding.notes.push_back({memory.allocatedAt, concat(region.describe(), ' ', listed(facts, "and"))});
}

} // namespace ptxi::machine
