#pragma once

#include "ir/dim3.h"
#include "ir/target.h"
#include "numeric/tensor_sum.h"

#include <optional>
#include <string>
#include <vector>

namespace ptxi::arch {

enum class Scheduling : std::uint8_t {
  Lockstep,    ///< One side of a branch runs until it reaches the join, and waits there for the other.
  Independent, ///< Every lane makes progress, whatever the others of its warp wait for.
};

enum class BranchSide : std::uint8_t { Fallthrough, Taken };

enum class MemberMaskRule : std::uint8_t {
  Converged, ///< The named lanes must be those that execute the instruction together.
  Waiting,   ///< A lane waits for the named lanes that have not exited.
};

enum class BarrierRule : std::uint8_t {
  PerWarp,   ///< Every barrier is aligned, and a warp's lanes must reach it together.
  PerThread, ///< Lanes may arrive apart, and at different instructions if those are not aligned.
};

/// What memory and registers hold before anything is written to them.
enum class UndefinedFill : std::uint8_t { Zeros, Ones, Random };

/// The best evidence for an architecture's rules; docs/internals/hardware.md has the details.
enum class Evidence : std::uint8_t {
  Documents,  ///< Manuals and papers.
  Recordings, ///< Also results that others recorded on such a GPU.
  Hardware,   ///< The project's own runs on one.
};

/// A block gets more shared memory, and a cluster more blocks, only where the program asks for that.
inline constexpr std::uint32_t kPortableSharedBytes = 48 << 10;
inline constexpr std::uint32_t kLargestPortableCluster = 8;

/// Everything in which architectures differ. The interpreter consults these rules, never a number.
struct Arch {
  std::string name;
  /// Which instructions exist, and what a CUDA program is told.
  ir::Target target;
  Evidence restsOn = Evidence::Documents;

  Scheduling scheduling = Scheduling::Independent;
  BranchSide firstSide = BranchSide::Fallthrough;
  MemberMaskRule memberMasks = MemberMaskRule::Waiting;
  BarrierRule barriers = BarrierRule::PerThread;
  /// Whether the accesses of lanes that run together are ordered instruction by instruction.
  bool convergedLanesOrdered = false;

  std::uint32_t maxThreadsPerBlock = 1024;
  ir::Dim3 maxBlock = {1024, 1024, 64};
  ir::Dim3 maxGrid = {0x7fffffff, 65535, 65535};
  std::uint32_t maxBlocksPerCluster = 1;
  bool cooperativeLaunch = false;
  std::uint32_t maxSharedBytes = kPortableSharedBytes; ///< For a block, static and dynamic together.
  std::uint32_t reservedSharedBytes = 0;               ///< What the driver takes for each block, beyond that.
  std::uint32_t tensorMemoryColumns = 0;               ///< For a multiprocessor.
  std::uint32_t maxLocalBytes = 512 << 10;             ///< For a thread.
  std::uint32_t maxParameterBytes = 4096;
  std::uint32_t heapBytes = 8 << 20; ///< For the device's malloc.

  /// These four bound the blocks that can wait for each other; see occupancy.h.
  std::uint32_t multiprocessors = 1;
  std::uint32_t maxBlocksPerMultiprocessor = 32;
  std::uint32_t maxThreadsPerMultiprocessor = 2048;
  std::uint32_t maxSharedBytesPerMultiprocessor = 0; ///< There is always room for the largest block.

  std::uint32_t sharedBanks = 32;
  std::uint32_t sharedBankBytes = 4;

  numeric::TensorCore tensorCore;

  UndefinedFill undefinedFill = UndefinedFill::Zeros;
};

/// Oldest first, and each plain target before its `f` and `a` forms.
const std::vector<Arch>& archPresets();
std::optional<Arch> archNamed(std::string_view name);
/// The newest preset that is no newer than the target; the oldest one for a target older than all.
const Arch& archFor(ir::Target target);
/// sm_90a, for code that names no target. It is the one that was held against a GPU.
const Arch& defaultArch();

} // namespace ptxi::arch
