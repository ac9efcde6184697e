#pragma once

#include "machine/observer.h"
#include "repl/snippet/fitting.h"

namespace ptxi::repl {

/// Carries a state into the one block of a snippet's launch as that begins, and back out as it ends.
class Transfer : public machine::Observer {
public:
  Transfer(const State& state, const Fitted& fitted, const Seeds& seeds);

  Interests interests() const override { return {.steps = true}; }
  void onBlockBegin(machine::Block& block) override;
  void onWarpBegin(machine::Warp& warp) override;
  void onStep(machine::Warp& warp, const machine::Step& step) override;
  void onExit(machine::Warp& warp, LaneMask lanes) override;
  void onClusterEnd(machine::Cluster& cluster) override;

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

  const State& state_;
  const Fitted& fitted_;
  const Seeds& seeds_;
  unsigned warps_;
  std::map<std::uint32_t, Value> values_;
  std::vector<LaneMask> executed_;                   ///< For each instruction, then each warp.
  std::vector<const ir::Variable*> sharedVariables_; ///< In the order of Block::shared.
  std::map<const ir::Variable*, Memory> memory_;
  bool usesTensorMemory_;
  std::shared_ptr<TensorCells> tensorMemory_;
};

} // namespace ptxi::repl
