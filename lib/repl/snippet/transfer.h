#pragma once

#include "repl/snippet/fitting.h"
#include "schedule/coverage.h"

namespace ptxi::repl {

/// Carries a state into a snippet's launch as that begins, and back out of its first block as it ends.
class Transfer : public schedule::Harness {
public:
  /// `usual` is that of the run which an explored execution is held against.
  Transfer(const State& state, const Fitted& fitted, const Seeds& seeds, const Transfer* usual = nullptr);

  Interests interests() const override { return {.steps = true}; }
  void onBlockBegin(machine::Block& block) override;
  void onWarpBegin(machine::Warp& warp) override;
  void onStep(machine::Warp& warp, const machine::Step& step) override;
  void onExit(machine::Warp& warp, LaneMask lanes) override;
  void onClusterEnd(machine::Cluster& cluster) override;
  std::vector<Difference> differences() const override;

  /// What each register ended with, and under History::kCarry the carry flag if the snippet has one.
  const std::map<std::uint32_t, Value>& values() const { return values_; }
  /// For each register that some instruction could write: the lanes of each warp that did.
  std::map<std::uint32_t, std::vector<LaneMask>> writers() const;
  /// Puts shared, local and tensor memory into `state`. Returns the names of any that could not keep their addresses.
  std::vector<std::string> storeMemory(State& state) const;

private:
  struct Memory {
    machine::Address address = 0;
    std::uint64_t size = 0;
    std::vector<std::uint8_t> bytes;
    std::vector<std::uint8_t> defined;
  };

  static const machine::Slot& slotOf(const machine::Routine& routine, std::uint32_t index);
  /// The name under which the user will find a register; none for one that goes out of scope.
  std::optional<std::string> resultNamed(std::uint32_t index) const;

  const State& state_;
  const Fitted& fitted_;
  const Seeds& seeds_;
  const Transfer* usual_;
  unsigned warps_;
  std::map<std::uint32_t, Value> values_;
  std::vector<LaneMask> executed_;                   ///< For each instruction, then each warp.
  std::vector<const ir::Variable*> sharedVariables_; ///< In the order of Block::shared.
  std::map<const ir::Variable*, Memory> memory_;
  bool usesTensorMemory_;
  bool hasBegun_ = false;
  std::shared_ptr<TensorCells> tensorMemory_;
};

} // namespace ptxi::repl
