// A forward slice from the load. It errs towards finding a use, which makes a race an error.
#include "check/race/uses/load_uses.h"

#include <llvm/ADT/BitVector.h>
#include <llvm/ADT/DenseMap.h>
#include <llvm/ADT/STLExtras.h>

namespace ptxi::check {
namespace {

using ir::Operand;
using machine::AccessKind;
using machine::Control;
using machine::Op;

constexpr std::uint8_t kAnyLane = kWarpSize - 1;

Control controlOf(const Op& op) { return op.detail->semantics.control; }
/// Whether the op only serves the instruction of another. The return at the end of a body is auxiliary, but no helper.
bool isHelper(const Op& op) { return op.detail->auxiliary && controlOf(op) == Control::None; }
bool isConditional(const Op& op) { return op.instruction().guarded() || op.detail->targets.size() > 1; }
bool isPrivate(ir::Space space) { return space == ir::Space::Local || space == ir::Space::Param; }

llvm::SmallVector<const Op*, 2> successorsOf(const Op& op) {
  const Control control = controlOf(op);
  llvm::SmallVector<const Op*, 2> successors;
  if (control == Control::Branch)
    successors.append(op.detail->targets.begin(), op.detail->targets.end());
  if (control == Control::None || control == Control::Call || op.instruction().guarded())
    successors.push_back(op.next());
  return successors;
}

const Operand* addressOf(const Op& op) {
  const std::vector<Operand>& operands = op.instruction().operands;
  const auto found = llvm::find_if(operands, [](const Operand& each) { return each.is(Operand::Kind::Address); });
  return found != operands.end() ? &*found : nullptr;
}

bool mentions(const Operand& operand, std::uint32_t index) {
  return (operand.is(Operand::Kind::Register) && operand.index == index) ||
         llvm::any_of(operand.elements, [&](const Operand& element) { return mentions(element, index); });
}

bool haveOneAddress(const Op& a, const Op& b) {
  const Operand &first = *addressOf(a), &second = *addressOf(b);
  const auto alike = [](const Operand& x, const Operand& y) {
    return x.kind == y.kind && x.index == y.index && x.value == y.value;
  };
  return alike(first, second) && std::ranges::equal(first.elements, second.elements, alike);
}

/// Whether a conditional branch is the next thing that can take lanes elsewhere.
bool isFollowedByChoice(const Op& op) {
  const Op* next = op.next();
  while (controlOf(*next) == Control::None)
    next = next->next();
  return controlOf(*next) == Control::Branch && isConditional(*next);
}

bool leadsToSwap(const machine::Kernel& kernel, const Op& op, unsigned depth) {
  if (controlOf(op) != Control::Call)
    return isCompareAndSwap(op);
  const Operand& callee = op.instruction().operands[1];
  return depth != 0 && callee.is(Operand::Kind::Function) && kernel.routines[callee.index] &&
         llvm::any_of(kernel.routines[callee.index]->ops,
                      [&](const Op& each) { return leadsToSwap(kernel, each, depth - 1); });
}

/// A debug build passes a guess through the stack and through calls, where it cannot be followed. There the idiom is
/// known by its shape: the load comes directly before a loop of one basic block that calls a compare-and-swap.
bool precedesSwapCalledInLoop(const machine::Kernel& kernel, const Op& load) {
  constexpr unsigned kDeepestCall = 3;
  const Op* swap = nullptr;
  for (const Op* op = load.next();;) {
    const Control control = controlOf(*op);
    if (control == Control::Call && leadsToSwap(kernel, *op, kDeepestCall))
      swap = op;
    if (control == Control::None || control == Control::Call)
      op = op->next();
    else if (control == Control::Branch && !isConditional(*op) && op->detail->targets.front() > op)
      op = op->detail->targets.front();
    else
      return control == Control::Branch && swap != nullptr && op->detail->targets.front() > &load &&
             op->detail->targets.front() <= swap;
  }
}

} // namespace

// It is the only atomic that sends a second value to memory.
bool isCompareAndSwap(const Op& op) {
  const std::optional<machine::Access> access = plainAccessOf(op);
  return access && access->kind == AccessKind::Atomic && op.instruction().effects->useOf(3).role == ir::Role::Sent;
}

class LoadAnalysis::Walk {
public:
  Walk(const LoadAnalysis& analysis, const Op& load)
      : analysis_(analysis), ops_(analysis.routine_.ops), load_(load), certain_(ops_.size()), controlled_(ops_.size()),
        complete_(plainAccessOf(load).value_or(machine::Access()).order != machine::Order::Weak) {}

  LoadUses run() {
    constexpr std::size_t kMostSinks = 64;
    findCertainOps();
    taint(load_, load_.instruction().effects->collective != ir::Collective::None ? kAnyLane : 0);
    while (!pending_.empty() && (complete_ || !uses_.used)) {
      const Op& op = *pending_.pop_back_val();
      for (const std::uint32_t index : registersOf(op).written)
        follow(op, index);
      uses_.used |= uses_.sinks.size() > kMostSinks;
    }
    uses_.used |= llvm::any_of(passedSwaps_, [&](const Op* swap) { return !llvm::is_contained(seededSwaps_, swap); });
    // A load in an arm that only computes, such as the table look-up of a sine, belongs to that computation.
    uses_.used |= llvm::any_of(addressedLoads_, [&](const Op* load) { return !controlled_[indexOf(*load)]; });
    uses_.seedsSwap = !seededSwaps_.empty();
    uses_.swapsSameAddress =
        uses_.seedsSwap && llvm::all_of(seededSwaps_, [&](const Op* swap) { return haveOneAddress(load_, *swap); });
    // Nothing says which lanes of a function's many calls executed its sinks after this load.
    uses_.used |= !analysis_.routine_.function->isKernel && !uses_.sinks.empty();
    return std::move(uses_);
  }

private:
  std::size_t indexOf(const Op& op) const { return &op - ops_.data(); }
  const Registers& registersOf(const Op& op) const { return analysis_.registers_[indexOf(op)]; }

  /// The ops from a branch up to where its lanes meet again.
  llvm::BitVector armsOf(const Op& branch) const {
    llvm::BitVector arms(ops_.size());
    for (llvm::SmallVector<const Op*> paths = successorsOf(branch); !paths.empty();) {
      const Op& op = *paths.pop_back_val();
      if (&op == branch.detail->rejoin || arms[indexOf(op)])
        continue;
      arms.set(indexOf(op));
      llvm::append_range(paths, successorsOf(op));
    }
    return arms;
  }

  void findCertainOps() {
    const auto leaves = [&](unsigned index) { return controlOf(ops_[index]) > Control::Call; };
    const auto anyLeaves = [&](const llvm::BitVector& arms) {
      for (const unsigned index : arms.set_bits())
        if (leaves(index))
          return true;
      return false;
    };
    for (const Op* op = load_.next(); op != nullptr && !certain_[indexOf(*op)] && !leaves(indexOf(*op));) {
      certain_.set(indexOf(*op));
      if (controlOf(*op) != Control::Branch) {
        op = op->next();
      } else if (!isConditional(*op)) {
        op = op->detail->targets.front();
      } else {
        const llvm::BitVector arms = armsOf(*op);
        op = anyLeaves(arms) ? nullptr : op->detail->rejoin;
      }
    }
  }

  void taint(const Op& op, std::uint8_t laneBits) {
    const auto [entry, added] = laneBitsOf_.try_emplace(&op, laneBits);
    if (added || (laneBits & ~entry->second) != 0) {
      entry->second |= laneBits;
      pending_.push_back(&op);
    }
  }

  /// Visits the ops that can read what `writer` leaves in a register.
  void follow(const Op& writer, std::uint32_t index) {
    const std::uint8_t laneBits = laneBitsOf_[&writer];
    std::uint32_t unseen = analysis_.readerCounts_[index];
    llvm::BitVector visited(ops_.size());
    llvm::SmallVector<const Op*> paths = successorsOf(writer);
    while (!paths.empty() && unseen != 0) {
      const Op& op = *paths.pop_back_val();
      if (visited[indexOf(op)])
        continue;
      visited.set(indexOf(op));
      if (llvm::is_contained(registersOf(op).read, index)) {
        --unseen;
        consume(op, index, laneBits);
      }
      // Past a compare-and-swap that is retried, a guess is either thrown away or known to be right.
      if (isRetriedSwap(op))
        passedSwaps_.push_back(&op);
      else if (op.instruction().guarded() || index == analysis_.privateState_ ||
               !llvm::is_contained(registersOf(op).written, index))
        llvm::append_range(paths, successorsOf(op));
    }
  }

  static bool isRetriedSwap(const Op& op) {
    return op.detail->resultRead && isCompareAndSwap(op) && !op.instruction().guarded() && isFollowedByChoice(op);
  }

  void consume(const Op& op, std::uint32_t index, std::uint8_t laneBits) {
    const ir::Instruction& instruction = op.instruction();
    const Control control = controlOf(op);
    if (control == Control::Branch)
      return decide(op, laneBits);
    if (const std::optional<machine::Access> access = plainAccessOf(op))
      return consumeInAccess(op, *access, index, laneBits);
    if (computes(op))
      return taint(op, laneBits);
    uses_.used |= instruction.guard == index || !exchanges(op);
    uses_.polls |= control != Control::None;
    taint(op, laneBits | (exchanges(op) ? laneBitsOfExchange(instruction) : kAnyLane));
  }

  void consumeInAccess(const Op& op, const machine::Access& access, std::uint32_t index, std::uint8_t laneBits) {
    const bool guards = op.instruction().guard == index;
    const bool steers = guards || mentions(*addressOf(op), index);
    uses_.polls |= guards && access.order != machine::Order::Weak && access.kind != AccessKind::Store;
    if (access.kind == AccessKind::Load || isPrivate(access.space)) {
      if (steers && !isPrivate(access.space))
        addressedLoads_.push_back(&op);
      return taint(op, laneBits);
    }
    if (!steers && isRetriedSwap(op)) {
      if (mentions(op.instruction().operands[2], index))
        seededSwaps_.push_back(&op);
      return;
    }
    // It matters that a store does not happen, too.
    uses_.used |= guards || (!op.instruction().guarded() && certain_[indexOf(op)]);
    uses_.sinks.push_back({&op, laneBits});
    uses_.dependentStores.push_back(&op);
    if (access.space == ir::Space::Generic && access.kind == AccessKind::Store)
      taint(op, laneBits);
  }

  /// A branch whose arms only compute is no more than a selection, though it taints all that they write.
  void decide(const Op& branch, std::uint8_t laneBits) {
    const llvm::BitVector arms = armsOf(branch);
    for (const unsigned index : arms.set_bits()) {
      const Op& op = ops_[index];
      if (isHelper(op) || controlOf(op) == Control::Branch)
        continue;
      const std::optional<machine::Access> access = plainAccessOf(op);
      const bool strong = access && access->order != machine::Order::Weak;
      if (computes(op) || (access && !strong && (access->kind == AccessKind::Load || isPrivate(access->space))))
        taint(op, laneBits);
      else
        uses_.used = true;
      if (access && access->kind == AccessKind::Store)
        uses_.dependentStores.push_back(&op);
      uses_.polls |= (strong && access->kind != AccessKind::Store) || controlOf(op) == Control::Call;
    }
    uses_.used |= arms[indexOf(load_)];
    controlled_ |= arms;
  }

  /// Whether the op only makes a lane's results from that lane's sources.
  static bool computes(const Op& op) {
    const ir::Effects& effects = *op.instruction().effects;
    return controlOf(op) == Control::None && effects.collective == ir::Collective::None && !op.destinations().empty() &&
           llvm::none_of(effects.operands, [](ir::OperandUse use) { return use.leadsToMemory(); });
  }

  /// Whether the op only makes results from the sources of the warp's lanes: a shuffle, a vote or a matrix product.
  static bool exchanges(const Op& op) {
    const ir::Effects& effects = *op.instruction().effects;
    return effects.collective == ir::Collective::Warp &&
           llvm::none_of(effects.operands, [](ir::OperandUse use) { return use.leadsToMemory(); });
  }

  static std::uint8_t laneBitsOfExchange(const ir::Instruction& instruction) {
    const bool flips = instruction.effects->flow == ir::ValueFlow::Shuffled && instruction.has("bfly") &&
                       instruction.operands[2].is(Operand::Kind::Immediate);
    return flips ? instruction.operands[2].value & kAnyLane : kAnyLane;
  }

  const LoadAnalysis& analysis_;
  const std::vector<Op>& ops_;
  const Op& load_;
  /// The ops that whoever executes the load comes to later.
  llvm::BitVector certain_;
  /// The ops in the arms of branches that the value decides.
  llvm::BitVector controlled_;
  /// Whether the walk goes on once it has found a use.
  const bool complete_;
  llvm::DenseMap<const Op*, std::uint8_t> laneBitsOf_; ///< For each op whose results are tainted.
  llvm::SmallVector<const Op*> pending_;
  llvm::SmallVector<const Op*> passedSwaps_;
  llvm::SmallVector<const Op*> seededSwaps_;
  llvm::SmallVector<const Op*> addressedLoads_;
  LoadUses uses_;
};

LoadAnalysis::LoadAnalysis(const machine::Kernel& kernel, const machine::Routine& routine)
    : kernel_(kernel), routine_(routine), privateState_(routine.function->registers.size()),
      registers_(routine.ops.size()), readerCounts_(privateState_ + 1) {
  for (std::size_t i = 0; i < routine.ops.size(); ++i) {
    const Op& op = routine.ops[i];
    const ir::Instruction& instruction = op.instruction();
    if (isHelper(op))
      continue;
    auto& [read, written] = registers_[i];
    for (const Operand* operand : instruction.registersRead())
      read.push_back(operand->index);
    for (const Operand* operand : instruction.registersWritten())
      written.push_back(operand->index);
    if (instruction.guarded())
      read.push_back(instruction.guard);

    const std::optional<machine::Access> access = plainAccessOf(op);
    const bool mayBePrivate = access && (access->space == ir::Space::Generic || isPrivate(access->space)) &&
                              !(access->space == ir::Space::Param && access->kind == AccessKind::Load);
    const bool returns = controlOf(op) == Control::Return && !routine.function->isKernel;
    if ((mayBePrivate && access->kind == AccessKind::Load) || op.detail->semantics.readsCarry || returns ||
        controlOf(op) == Control::Call)
      read.push_back(privateState_);
    if ((mayBePrivate && access->kind == AccessKind::Store) || op.detail->semantics.writesCarry)
      written.push_back(privateState_);
    for (const Operand& result : routine.function->results)
      if (returns && result.is(Operand::Kind::Register))
        read.push_back(result.index);

    llvm::sort(read);
    read.erase(std::unique(read.begin(), read.end()), read.end());
    for (const std::uint32_t index : read)
      ++readerCounts_[index];
  }
}

LoadUses LoadAnalysis::usesOf(const Op& load) const {
  const std::optional<machine::Access> access = plainAccessOf(load);
  if (access && access->order == machine::Order::Weak && precedesSwapCalledInLoop(kernel_, load))
    return {.seedsSwap = true};
  LoadUses uses = Walk(*this, load).run();
  // The registers of a snippet are what its user looks at.
  uses.used |= kernel_.module->isSnippet && !uses.seedsSwap;
  return uses;
}

} // namespace ptxi::check
