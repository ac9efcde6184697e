#pragma once

// Tells which of the values that a GPU logged can be compared with another run's. An address can if it is still a
// buffer or a shared variable plus an offset. What else is made from addresses cannot, nor what comes from clocks and
// other accidents of a run.

#include "analysis/pointer_step.h"
#include "gpu/instrument.h"
#include "trace/event.h"

#include <unordered_map>

namespace ptxi::gpu {

/// What a value was made from: one of these, or the address of the region with that index.
using Origin = std::int32_t;
inline constexpr Origin kPlainValue = -1;
inline constexpr Origin kUnstableValue = -2;

class Provenance {
public:
  /// The origins of one thread's registers, by function.
  using Thread = std::vector<std::vector<Origin>>;

  /// `regions` are those in global memory, at the GPU's addresses.
  Provenance(const ir::Module& module, std::span<const LogSite> sites, std::vector<trace::Region> regions,
             std::uint32_t dynamicSharedBytes);

  /// Says that this value, if it is ever loaded, is an address that lies elsewhere in another run.
  void distrust(std::uint64_t value) { stored_.emplace(value, kUnstableValue); }

  /// Takes a thread's next record, with one value for each of the site's. Returns whether they can be compared.
  /// Origins pass through memory by value, so a second walk over the logs also knows what other threads stored.
  bool follow(Thread& thread, std::uint32_t site, std::span<const trace::Bits> values);

  /// With the shared variables whose addresses have been seen.
  const std::vector<trace::Region>& regions() const { return regions_; }

private:
  struct Source {
    std::uint32_t reg;
    bool keepsAddress; ///< It is copied or added, not negated or multiplied.
  };

  struct Rule {
    analysis::PointerStep::Kind kind = analysis::PointerStep::Kind::Computes;
    bool subtracts = false;
    bool unstable = false;
    std::vector<Source> sources;
    /// The variable whose address it takes.
    const ir::Operand* variable = nullptr;
  };

  Rule ruleFor(const ir::Instruction& instruction) const;
  Origin originOf(const Rule& rule, const std::vector<Origin>& registers, std::uint64_t value, unsigned bytes);
  Origin originOfVariable(const ir::Operand& operand, std::uint64_t value);
  Origin globalRegionAt(std::uint64_t value) const;
  bool comparable(Origin origin, std::uint64_t value) const;
  void remember(std::uint64_t value, Origin origin);

  const ir::Module& module_;
  std::span<const LogSite> sites_;
  std::vector<trace::Region> regions_;
  std::uint32_t dynamicSharedBytes_;
  std::vector<Rule> rules_;
  /// By function and register: whether some instruction passes it to memory or to another lane.
  std::vector<std::vector<bool>> escapes_;
  /// By variable: whether it takes the result of a function of the driver's, such as malloc.
  std::vector<bool> takesExternalResult_;
  std::unordered_map<std::uint32_t, Origin> sharedRegions_; ///< By variable.
  std::unordered_map<std::uint64_t, Origin> stored_;
};

} // namespace ptxi::gpu
