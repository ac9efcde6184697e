#pragma once

#include "analysis/plain_access.h"
#include "machine/code.h"

#include <llvm/ADT/SmallVector.h>

namespace ptxi::check {

using analysis::plainAccessOf;

/// What may become of the value of one load, judged from the code alone.
struct LoadUses {
  /// A store or an atomic that takes the value out of the registers, but only in the lanes that execute it.
  struct Sink {
    const machine::Op* op;
    /// The value may reach the lanes whose numbers differ from the loading lane's in these bits only.
    std::uint8_t laneBits;
  };

  /// Whether the value may matter even in a thread that executes none of the sinks.
  bool used = false;
  llvm::SmallVector<Sink, 2> sinks;
  /// Whether it is the guess of a compare-and-swap that is retried until the guess has held.
  bool seedsSwap = false;
  /// Whether that compare-and-swap is sure to have the load's address.
  bool swapsSameAddress = false;
  /// Whether it may decide if a strong read happens, as a flag does. It is worked out for strong loads only.
  bool polls = false;
  /// The stores whose values or whose execution depend on it. They are complete for strong loads only.
  llvm::SmallVector<const machine::Op*, 2> dependentStores;
};

bool isCompareAndSwap(const machine::Op& op);

/// Follows the values of loads through one routine.
class LoadAnalysis {
public:
  LoadAnalysis(const machine::Kernel& kernel, const machine::Routine& routine);

  LoadUses usesOf(const machine::Op& load) const;

private:
  class Walk;

  /// The registers of one op. Local memory, parameters and the carry flag together count as one more register.
  struct Registers {
    llvm::SmallVector<std::uint32_t, 4> read;
    llvm::SmallVector<std::uint32_t, 2> written;
  };

  const machine::Kernel& kernel_;
  const machine::Routine& routine_;
  const std::uint32_t privateState_;
  std::vector<Registers> registers_;        ///< By op.
  std::vector<std::uint32_t> readerCounts_; ///< By register.
};

} // namespace ptxi::check
