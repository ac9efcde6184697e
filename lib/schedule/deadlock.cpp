#include "schedule/deadlock.h"

#include "findings/rules/control.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/Hashing.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/xxhash.h>

namespace ptxi::schedule {
namespace {

llvm::hash_code digestOf(std::span<const std::uint8_t> bytes) {
  return llvm::xxHash64(llvm::ArrayRef<std::uint8_t>(bytes.data(), bytes.size()));
}

llvm::hash_code digestOf(const machine::LaneGroup& group) {
  llvm::hash_code digest = llvm::hash_combine(group.lanes, group.op, group.wait.reason);
  for (machine::Frame* frame = group.frame; frame != nullptr; frame = frame->caller) {
    digest = llvm::hash_combine(digest, digestOf(frame->registers.bytes()), digestOf(frame->locals.bytes.bytes()));
    for (const auto& allocation : frame->allocations)
      digest = llvm::hash_combine(digest, digestOf(allocation->memory.bytes.bytes()));
  }
  return digest;
}

llvm::hash_code digestOf(const machine::Cluster& cluster) {
  llvm::hash_code digest = llvm::hash_value(cluster.worker->changes);
  for (const machine::Block& block : cluster.blocks) {
    for (const machine::Region& region : block.shared)
      digest = llvm::hash_combine(digest, digestOf(region.contents()));
    for (const machine::Barrier& barrier : block.barriers)
      digest = llvm::hash_combine(digest, barrier.arrivedWarps);
    for (const machine::Warp& warp : block.warps)
      for (const machine::LaneGroup& group : warp.groups)
        digest = llvm::hash_combine(digest, digestOf(group));
  }
  return digest;
}

/// A part of the state that is enough to tell most rounds apart: one warp's place, and the first word of each 128 bytes
/// of its registers, which is lane 0 of a row.
llvm::hash_code sampleOf(const machine::Cluster& cluster) {
  constexpr std::size_t kRowBytes = kWarpSize * sizeof(std::uint32_t);
  for (const machine::Block& block : cluster.blocks)
    for (const machine::Warp& warp : block.warps)
      if (!warp.groups.empty()) {
        const machine::LaneGroup& group = warp.groups.back();
        const std::span<const std::uint8_t> registers = group.frame->registers.bytes();
        std::uint64_t sum = 0;
        for (std::size_t at = 0; at + kRowBytes <= registers.size(); at += kRowBytes)
          sum += llvm::support::endian::read32le(&registers[at]) * (2 * at + 1);
        return llvm::hash_combine(group.lanes, group.op, sum);
      }
  return 0;
}

/// Lane groups of one block that stand alike.
struct Standing {
  const machine::Warp* warp;
  const machine::LaneGroup* group;
  unsigned otherWarps = 0;
};

std::vector<Standing> standingsOf(const machine::Cluster& cluster) {
  std::vector<Standing> standings;
  for (const machine::Block& block : cluster.blocks)
    for (const machine::Warp& warp : block.warps)
      for (const machine::LaneGroup& group : warp.groups) {
        const auto alike = std::find_if(standings.begin(), standings.end(), [&](const Standing& each) {
          return each.warp->block == &block && each.warp != &warp && each.group->op == group.op &&
                 each.group->wait.reason == group.wait.reason && each.group->wait.barrier == group.wait.barrier;
        });
        if (alike != standings.end())
          ++alike->otherWarps;
        else
          standings.push_back({&warp, &group});
      }
  return standings;
}

std::string describe(const Standing& standing) {
  const machine::Warp& warp = *standing.warp;
  const ir::Dim3 at = warp.block->position;
  std::string text = concat("in warp ", warp.index, " of block (", at.x, ',', at.y, ',', at.z, "), ",
                            describeGroup(warp, *standing.group));
  if (standing.group->wait.reason == machine::Wait::For::Barrier) {
    const machine::Barrier& barrier = warp.block->barriers[standing.group->wait.barrier];
    const unsigned expected =
        barrier.expectedThreads != 0 ? barrier.expectedThreads / kWarpSize : warp.block->liveWarps;
    text += concat(", where ", barrier.arrivedWarps, " of ", counted(expected, "warp"), " arrived");
  }
  return standing.otherWarps == 0 ? text : concat(text, "; likewise in ", counted(standing.otherWarps, "more warp"));
}

} // namespace

bool CycleDetector::repeats(machine::Cluster& cluster) {
  const std::size_t sample = sampleOf(cluster);
  if (sample_ == sample && remembered_ == std::size_t{digestOf(cluster)})
    return true;
  constexpr std::uint64_t kLongestPeriod = 64;
  if (++age_ >= lifetime_) {
    sample_ = sample;
    remembered_ = digestOf(cluster);
    age_ = 0;
    lifetime_ = std::min(2 * lifetime_, kLongestPeriod);
  }
  return false;
}

std::vector<Note> describeStanding(const machine::Cluster& cluster) {
  constexpr std::size_t kMostNotes = 12;
  const std::vector<Standing> standings = standingsOf(cluster);
  std::vector<Note> notes;
  for (std::size_t i = 0; i < std::min(standings.size(), kMostNotes); ++i)
    notes.push_back(noteAt(*cluster.grid, *standings[i].group->op, describe(standings[i])));
  if (standings.size() > kMostNotes)
    notes.push_back(machine::remark(concat("and ", standings.size() - kMostNotes, " more groups of lanes")));
  return notes;
}

void faultDeadlock(machine::Cluster& cluster, std::uint64_t blocksShutOut) {
  const std::vector<Standing> standings = standingsOf(cluster);
  // A spinning group is the most telling, and one that waits at a join the least.
  const auto rank = [](const Standing& each) {
    return each.group->ready() ? 0 : (each.group->wait.reason == machine::Wait::For::Join ? 2 : 1);
  };
  const Standing& culprit = *std::min_element(standings.begin(), standings.end(),
                                              [&](const Standing& a, const Standing& b) { return rank(a) < rank(b); });
  machine::Warp& warp = cluster.blocks[culprit.warp->block->rank].warps[culprit.warp->index];
  // In lockstep, other groups may be ready too, but only the running one ever runs.
  const machine::LaneGroup& group = warp.running().ready() ? warp.running() : *culprit.group;
  const arch::Arch& arch = *cluster.grid->arch;
  warp.enter(*group.frame);
  const findings::Rule& rule =
      group.ready() ? findings::kControlRules["endless-loop"] : findings::kControlRules["endless-wait"];
  fault(warp, {rule, *group.op, group.lanes}, [&](findings::Finding& finding) {
    finding.message = group.ready()
                          ? "this loop never ends: it changes nothing, and no thread that could end it can run"
                          : "every thread waits for another that can never come";
    finding.notes = describeStanding(cluster);
    if (group.ready() && warp.groups.size() > 1 && arch.scheduling == arch::Scheduling::Lockstep)
      finding.notes.push_back(
          machine::remark(concat("on ", arch.name,
                                 " the other lanes of a warp stand still until "
                                 "these leave the loop; do the work inside the loop, or let one lane wait")));
    if (group.ready() && blocksShutOut != 0)
      finding.notes.push_back(machine::remark(concat(counted(blocksShutOut, "more block"), " cannot start on ",
                                                     arch.name, " until one that is running ends")));
    if (cluster.background != nullptr)
      cluster.background->explainDeadlock(finding.notes);
  });
}

} // namespace ptxi::schedule
