#include "analysis/flow_graph.h"

#include "analysis/dominators.h"

#include <algorithm>
#include <set>
#include <utility>

namespace ptxi::analysis {
namespace {

using machine::Control;

/// For each row, how many ops write it.
std::vector<unsigned> countWriters(const machine::Routine& routine) {
  std::vector<unsigned> writers(routine.registerOfRow.size());
  for (const machine::OpDetail& detail : routine.details)
    for (const machine::Slot& slot : detail.destinations)
      ++writers[slot.row];
  return writers;
}

/// The basic blocks of a routine, and one more node for its exit.
class FlowGraph {
public:
  explicit FlowGraph(machine::Routine& routine) : routine_(routine), blockOf_(routine.ops.size()) {
    findBlocks();
    findEdges();
  }

  void markWaysOut();
  void findRejoins();
  void findEarlyReads();

private:
  std::uint32_t exit() const { return starts_.size() - 1; }
  std::uint32_t indexOf(const machine::Op* op) const { return op - routine_.ops.data(); }
  std::uint32_t lastOf(std::uint32_t block) const { return starts_[block + 1] - 1; }
  Control controlAt(std::uint32_t op) const { return routine_.details[op].semantics.control; }
  bool isUnconditional(std::uint32_t op, Control control) const {
    return controlAt(op) == control && !routine_.ops[op].guarded;
  }
  bool endsBlock(std::uint32_t op) const { return controlAt(op) != Control::None && controlAt(op) != Control::Call; }

  void findBlocks();
  void findEdges();
  bool onlyLeaves(std::uint32_t block) const;
  Edges edgesForRejoining() const;
  void dropRowsWrittenOnEveryPath();

  machine::Routine& routine_;
  std::vector<std::uint32_t> starts_; ///< Ends with the number of ops.
  std::vector<std::uint32_t> blockOf_;
  Edges edges_;
};

void FlowGraph::findBlocks() {
  std::vector<bool> leads(routine_.ops.size() + 1);
  leads[0] = true;
  for (std::uint32_t op = 0; op < routine_.ops.size(); ++op) {
    if (endsBlock(op))
      leads[op + 1] = true;
    for (const machine::Op* target : routine_.details[op].targets)
      leads[indexOf(target)] = true;
  }
  for (std::uint32_t op = 0; op < routine_.ops.size(); ++op) {
    if (leads[op])
      starts_.push_back(op);
    blockOf_[op] = starts_.size() - 1;
  }
  starts_.push_back(routine_.ops.size());
}

void FlowGraph::findEdges() {
  edges_.resize(starts_.size());
  for (std::uint32_t block = 0; block < exit(); ++block) {
    const std::uint32_t last = lastOf(block);
    for (const machine::Op* target : routine_.details[last].targets)
      edges_[block].push_back(blockOf_[indexOf(target)]);
    if (!endsBlock(last) || routine_.ops[last].guarded)
      edges_[block].push_back(block + 1);
    if (edges_[block].empty())
      edges_[block].push_back(exit());
  }
}

void FlowGraph::markWaysOut() {
  Edges jumpsTo(starts_.size());
  std::vector<std::uint32_t> found;
  for (std::uint32_t op = 0; op < routine_.ops.size(); ++op) {
    machine::OpDetail& detail = routine_.details[op];
    detail.leadsToReturn = isUnconditional(op, Control::Return);
    detail.leadsToExit = isUnconditional(op, Control::Exit);
    if (detail.leadsToReturn || detail.leadsToExit)
      found.push_back(op);
    else if (isUnconditional(op, Control::Branch) && detail.targets.size() == 1)
      jumpsTo[blockOf_[indexOf(detail.targets.front())]].push_back(op);
  }
  while (!found.empty()) {
    const std::uint32_t op = found.back();
    found.pop_back();
    if (starts_[blockOf_[op]] != op)
      continue;
    for (const std::uint32_t jump : jumpsTo[blockOf_[op]]) {
      routine_.details[jump].leadsToReturn = routine_.details[op].leadsToReturn;
      routine_.details[jump].leadsToExit = routine_.details[op].leadsToExit;
      found.push_back(jump);
    }
  }
}

bool FlowGraph::onlyLeaves(std::uint32_t block) const {
  if (block == exit())
    return true;
  const machine::OpDetail& first = routine_.details[starts_[block]];
  return first.leadsToReturn || first.leadsToExit || isUnconditional(lastOf(block), Control::Trap);
}

/// Nobody waits for lanes that take an early return, so such edges are left out; otherwise one `if (...) return` would
/// put off every enclosing join until the end of the function. A loop keeps its last way out, or is given one.
Edges FlowGraph::edgesForRejoining() const {
  Edges kept = edges_;
  const auto leaves = [&](std::uint32_t block) { return onlyLeaves(block); };
  for (auto& targets : kept)
    if (!std::all_of(targets.begin(), targets.end(), leaves))
      targets.erase(std::remove_if(targets.begin(), targets.end(), leaves), targets.end());

  const Edges predecessors = reversed(kept);
  std::vector<bool> reachesExit(kept.size());
  for (std::uint32_t block = exit() + 1; block-- > 0;) {
    if (reachesExit[block])
      continue;
    if (block != exit()) {
      const auto* wayOut = std::find_if(edges_[block].begin(), edges_[block].end(), leaves);
      kept[block].push_back(wayOut != edges_[block].end() ? *wayOut : exit());
    }
    reachesExit[block] = true;
    for (std::vector<std::uint32_t> pending = {block}; !pending.empty();) {
      const std::uint32_t next = pending.back();
      pending.pop_back();
      for (const std::uint32_t predecessor : predecessors[next])
        if (!reachesExit[predecessor]) {
          reachesExit[predecessor] = true;
          pending.push_back(predecessor);
        }
    }
  }
  return kept;
}

void FlowGraph::findRejoins() {
  const Edges kept = edgesForRejoining();
  const std::vector<std::uint32_t> postDominators = immediateDominators(reversed(kept), exit());
  for (std::uint32_t block = 0; block < exit(); ++block) {
    const bool staysTogether = kept[block].size() < 2;
    const std::uint32_t meeting = postDominators[block];
    if (controlAt(lastOf(block)) == Control::Branch && !staysTogether && meeting < exit())
      routine_.details[lastOf(block)].rejoin = &routine_.ops[starts_[meeting]];
  }
}

/// A read is safe if the row's first unguarded write dominates it. That quickly clears most rows.
void FlowGraph::findEarlyReads() {
  const Dominance dominance(edges_, 0);
  const std::size_t rows = routine_.registerOfRow.size();
  std::vector<std::uint32_t> writtenIn(rows, kNoNode);
  std::vector<bool> listed(rows);
  const auto read = [&](const machine::Slot& slot, std::uint32_t block) {
    const std::uint32_t writer = writtenIn[slot.row];
    if (slot.row == 0 || listed[slot.row] || (writer != kNoNode && dominance.dominates(writer, block)))
      return;
    listed[slot.row] = true;
    routine_.readBeforeWritten.push_back(slot);
  };
  const auto readResults = [&](std::uint32_t block) {
    for (const machine::Slot& slot : slotsOf(routine_, routine_.function->results))
      read(slot, block);
  };
  for (std::uint32_t op = 0; op < routine_.ops.size(); ++op) {
    const machine::Op& each = routine_.ops[op];
    if (each.guarded)
      read(each.guard, blockOf_[op]);
    // It has no edge to the exit.
    if (each.guarded && controlAt(op) == Control::Return)
      readResults(blockOf_[op]);
    for (const machine::Slot& slot : each.sources())
      read(slot, blockOf_[op]);
    for (const machine::Slot& slot : each.destinations())
      if (!each.guarded && writtenIn[slot.row] == kNoNode)
        writtenIn[slot.row] = blockOf_[op];
  }
  readResults(exit());
  dropRowsWrittenOnEveryPath();
}

/// A compiler writes a variable's register on each of the paths that meet. This follows 64 such rows at a time from the
/// entry, for as far as they stay unwritten. In a huge routine it does not try.
void FlowGraph::dropRowsWrittenOnEveryPath() {
  using Rows = std::uint64_t;
  constexpr std::size_t kAtOnce = 64;
  constexpr std::size_t kMostWork = std::size_t{1} << 26;
  std::vector<machine::Slot>& listed = routine_.readBeforeWritten;
  if (listed.size() / kAtOnce * routine_.ops.size() > kMostWork)
    return;
  std::vector<Rows> bitOf(routine_.registerOfRow.size());
  const auto rowsOf = [&](std::span<const machine::Slot> slots) {
    Rows rows = 0;
    for (const machine::Slot& slot : slots)
      rows |= bitOf[slot.row];
    return rows;
  };
  const std::vector<machine::Slot> results = slotsOf(routine_, routine_.function->results);
  // The passes take a row with one writer for one that is written before it is read in the order of the ops.
  const std::vector<unsigned> writers = countWriters(routine_);
  std::vector<machine::Slot> kept;
  for (std::size_t first = 0; first < listed.size(); first += kAtOnce) {
    const auto batch = std::span(listed).subspan(first, std::min(kAtOnce, listed.size() - first));
    for (std::size_t i = 0; i < batch.size(); ++i)
      bitOf[batch[i].row] = Rows{1} << i;
    std::vector<Rows> unwrittenAt(starts_.size());
    unwrittenAt[0] = ~Rows{0};
    Rows early = 0;
    for (std::set<std::uint32_t> pending = {0}; !pending.empty();) {
      const std::uint32_t block = pending.extract(pending.begin()).value();
      Rows unwritten = unwrittenAt[block];
      for (std::uint32_t op = starts_[block]; block != exit() && op <= lastOf(block); ++op) {
        const machine::Op& each = routine_.ops[op];
        early |= unwritten & (rowsOf(each.sources()) | (each.guarded ? bitOf[each.guard.row] : 0) |
                              (controlAt(op) == Control::Return ? rowsOf(results) : 0));
        unwritten &= each.guarded ? unwritten : ~rowsOf(each.destinations());
      }
      for (const std::uint32_t next : edges_[block])
        if (const Rows before = unwrittenAt[next]; (unwrittenAt[next] |= unwritten) != before)
          pending.insert(next);
    }
    for (const machine::Slot& slot : batch)
      if ((std::exchange(bitOf[slot.row], 0) & early) != 0 || writers[slot.row] < 2)
        kept.push_back(slot);
  }
  listed = std::move(kept);
}

} // namespace

std::vector<machine::Slot> slotsOf(const machine::Routine& routine, std::span<const ir::Operand> operands) {
  std::vector<machine::Slot> slots;
  for (const ir::Operand& operand : operands) {
    if (operand.is(ir::Operand::Kind::Register)) {
      slots.push_back(routine.registers[operand.index]);
      if (routine.function->registers[operand.index].type == ir::Type::B128)
        slots.push_back(highHalf(slots.back()));
    }
    std::ranges::copy(slotsOf(routine, operand.elements), std::back_inserter(slots));
  }
  return slots;
}

std::vector<bool> rowsWrittenOnce(const machine::Routine& routine) {
  std::vector<unsigned> writers = countWriters(routine);
  for (const machine::Slot& slot : routine.readBeforeWritten)
    writers[slot.row] = 0;
  std::vector<bool> once(writers.size());
  for (std::size_t row = 1; row < writers.size(); ++row)
    once[row] = writers[row] == 1;
  // A call writes its callee's parameters, and a return reads the results, without any op naming them.
  for (const auto* operands : {&routine.function->parameters, &routine.function->results})
    for (const machine::Slot& slot : slotsOf(routine, *operands))
      once[slot.row] = false;
  return once;
}

void analyseFlow(machine::Routine& routine) {
  FlowGraph graph(routine);
  graph.markWaysOut();
  graph.findRejoins();
  graph.findEarlyReads();
}

} // namespace ptxi::analysis
