#include "lower/passes/hoist.h"

#include "analysis/flow_graph.h"
#include "lower/specials.h"
#include "machine/memory/footprint.h"

#include <set>

namespace ptxi::lower {
namespace {

/// What a value depends on, as a set.
enum Variation : std::uint8_t { kInvariant = 0, kByThread = 1, kByBlock = 2, kByBoth = 3 };

const machine::Op* skipHoisted(machine::Warp& /*warp*/, const machine::Op& op, LaneMask /*lanes*/) { return op.next(); }

class Hoister {
public:
  Hoister(machine::Kernel& kernel, SharedRows& rows) : kernel_(kernel), rows_(rows) {
    for (const machine::SpecialRow& row : kernel.specials)
      if (row.special && variesByBlock(*row.special))
        byBlock_.insert(row.slot.offset);
  }

  void run(machine::Routine& routine) {
    const std::vector<bool> movable = analysis::rowsWrittenOnce(routine);
    moved_.assign(movable.size(), std::nullopt);
    for (std::size_t i = 0; i < routine.ops.size(); ++i) {
      machine::Op& op = routine.ops[i];
      machine::OpDetail& detail = routine.details[i];
      for (machine::Slot& source : detail.sources)
        follow(source);
      follow(op.guard);
      op.refreshSlots();
      if (const unsigned variation = variationOf(op); variation != kByBoth && movable[op.dst[0].row])
        hoist(op, detail, variation);
    }
    for (machine::Slot& slot : routine.registers)
      follow(slot);
  }

private:
  void follow(machine::Slot& slot) const {
    if (const auto& place = moved_[slot.row]) {
      slot.bank = place->bank;
      slot.offset = place->offset;
      slot.row = 0;
    }
  }

  /// A load can be hoisted only if it cannot go wrong.
  bool readsKernelParameter(const machine::Op& op) const {
    if (op.src[0].bank != machine::Bank::Constant || op.src[0].kind != machine::RowKind::Word)
      return false;
    std::uint32_t address = 0;
    std::memcpy(&address, kernel_.constants.data() + op.src[0].offset, sizeof(address));
    const std::uint64_t offset = address + op.offset - machine::kKernelParameterBase;
    const std::uint32_t size = machine::unpackFlags<machine::Access>(op.flags).size;
    return offset % size == 0 && offset / size < kernel_.parameterBytes / size;
  }

  unsigned variationOf(const machine::Op& op) const {
    const bool suits = op.detail->semantics.pure && !op.guarded && op.destinations().size() == 1;
    if (!suits || (!op.detail->offsets.empty() && !readsKernelParameter(op)))
      return kByBoth;
    unsigned variation = kInvariant;
    for (const machine::Slot& slot : op.sources())
      switch (slot.bank) {
      case machine::Bank::Locals:
      case machine::Bank::Frame: return kByBoth;
      case machine::Bank::Thread: variation |= kByThread; break;
      case machine::Bank::Block: variation |= byBlock_.contains(slot.offset) ? kByBlock : kInvariant; break;
      case machine::Bank::Constant: break;
      }
    return variation;
  }

  void hoist(machine::Op& op, machine::OpDetail& detail, unsigned variation) {
    const machine::Slot place =
        rows_.fresh(variation == kByThread ? machine::Bank::Thread : machine::Bank::Block, op.dst[0].kind);
    if (variation == kByBlock)
      byBlock_.insert(place.offset);
    moved_[op.dst[0].row] = place;
    follow(op.dst[0]);
    detail.destinations = {op.dst[0]};
    detail.hoisted = true;
    op.handler = skipHoisted;
    op.flow = machine::Flow::Custom;
    const std::array lists = {&kernel_.onceForLaunch, &kernel_.onceForWarp, &kernel_.onceForBlock};
    lists[variation]->push_back(&op);
  }

  machine::Kernel& kernel_;
  SharedRows& rows_;
  std::set<std::uint32_t> byBlock_;                 ///< Offsets in the Block bank.
  std::vector<std::optional<machine::Slot>> moved_; ///< By row of the frame.
};

} // namespace

void hoistInvariants(machine::Kernel& kernel, SharedRows& rows) {
  Hoister hoister(kernel, rows);
  for (const auto& routine : kernel.routines)
    if (routine && routine->function->hasBody)
      hoister.run(*routine);
}

void computeHoisted(machine::Warp& warp, std::span<const machine::Op* const> ops) {
  // Handlers look up row 0 of a frame's definedness for every row outside it.
  static thread_local machine::Frame noFrame{.undefined = {0}};
  warp.frame = &noFrame;
  const bool observed = std::exchange(warp.observed, false);
  for (const machine::Op* op : ops)
    op->detail->semantics.handler(warp, *op, kAllLanes);
  warp.observed = observed;
}

} // namespace ptxi::lower
