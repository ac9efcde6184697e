#pragma once

#include "ir/dim3.h"
#include "ir/type.h"
#include "support/lane_mask.h"
#include "support/source.h"

#include <optional>
#include <variant>

namespace ptxi::findings {

/// The variable or allocation that a finding is about.
struct Memory {
  ir::Space space = ir::Space::Global;
  std::string name;
  std::uint64_t size = 0;
  /// The first parameter of the kernel that points into it, counted from 0.
  std::optional<unsigned> parameter;
  /// Its line is 0 where that is not known.
  Location allocatedAt;
};

enum class Operation : std::uint8_t { Load, Store, Atomic };

struct BadAccess {
  Operation operation = Operation::Load;
  std::uint32_t size = 0;
  /// From the start of the memory. It is absent for a wild address.
  std::optional<std::int64_t> offset;
};

struct UndefinedUse {
  enum class Origin : std::uint8_t { Register, Memory, Shuffle, Instruction, EarlierLaunch };
  Origin origin = Origin::Register;
};

struct RacingAccesses {
  enum class Distance : std::uint8_t { SameThread, SameWarp, SameBlock, SameCluster, OtherBlock };
  Operation operation = Operation::Load;
  Operation earlierOperation = Operation::Load;
  Distance distance = Distance::SameThread;
  std::uint64_t offset = 0;
  /// Who made the earlier access.
  ir::Dim3 earlierBlock{0, 0, 0};
  unsigned earlierWarp = 0;
  LaneMask earlierLanes = 0;
};

/// Lanes that should take part in a collective or a barrier, or should not.
struct LaneMismatch {
  LaneMask expected = 0;
  LaneMask culprits = 0;
};

/// The facts of a finding beyond its places, for whatever must judge it without reading its message.
using Payload = std::variant<std::monostate, BadAccess, UndefinedUse, RacingAccesses, LaneMismatch>;

} // namespace ptxi::findings
