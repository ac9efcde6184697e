#pragma once

#include "native/row.h"

namespace ptxi::native {

/// Consecutive ops that execute as one, with the values between them in the host's registers.
class Run {
public:
  /// What an op wrote to a row of the frame.
  struct Write {
    machine::Slot slot;
    /// The nodes that store it.
    Value firstStore;
    Value endOfStores;
  };

  /// `constants` is the kernel's bank of them.
  Run(const std::uint8_t* constants, ProcessorLevel level) : constants_(constants), graph_(level) {}
  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  /// Adds an op that has no guard. Returns false, and adds nothing, if only its handler can do it.
  bool append(const machine::Op& op);
  /// Adds an op that does nothing but that.
  void appendMove(const machine::Op& op, const machine::Slot& from, const machine::Slot& to);

  const Graph& graph() const { return graph_; }
  /// The rows of the frame that it reads before it writes them.
  std::span<const machine::Slot> inputs() const { return inputs_; }
  /// The last write to each row.
  std::span<const Write> writes() const { return writes_; }

private:
  struct Known {
    Row value;
    std::optional<std::size_t> write; ///< Index into `writes_`.
  };

  std::uint64_t placeOf(const machine::Slot& slot, unsigned part) const;
  Row load(const machine::Slot& slot);
  Row read(const machine::Slot& slot);
  void noteInput(const machine::Slot& slot);
  void write(const machine::Slot& slot, const Row& value);

  const std::uint8_t* constants_;
  Graph graph_;
  llvm::DenseMap<std::uint32_t, Known> rows_;
  std::vector<machine::Slot> inputs_;
  std::vector<Write> writes_;
};

} // namespace ptxi::native
