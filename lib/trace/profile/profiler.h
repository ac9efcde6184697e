#pragma once

#include "machine/observer.h"
#include "trace/code_index.h"
#include "trace/profile/traffic.h"

namespace ptxi::trace {

/// Counts what each instruction does. It keeps a profile for each kernel, over all the launches that it watches.
class Profiler final : public machine::Observer {
public:
  /// In the order of their first launches.
  std::vector<Profile> profiles() const;

  Interests interests() const override { return {.steps = true}; }
  void onLaunchBegin(const machine::Grid& grid) override;
  void onStep(machine::Warp& warp, const machine::Step& step) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;
  void onSplit(machine::Warp& warp, const machine::Op& op, LaneMask taken, LaneMask others,
               const machine::Op* rejoin) override;
  void onJoin(machine::Warp& warp, const machine::Op& at, LaneMask lanes, const machine::Op* split) override;

private:
  struct Tally {
    ProfiledInstruction instruction;
    bool isBranch = false; ///< One that could split a warp.
    const ir::Instruction* join = nullptr;
    std::uint64_t joinsHere = 0;
  };

  struct KernelTallies {
    std::shared_ptr<const ir::Module> module;
    const ir::Function* function = nullptr;
    Profile heading;
    CodeIndex code;
    std::unordered_map<const ir::Instruction*, Tally> tallies;
  };

  Tally& tallyOf(const machine::Op& op);
  void countRequests(const arch::Arch& arch);

  std::deque<KernelTallies> kernels_;
  KernelTallies* current_ = nullptr;
  bool split_ = false; ///< Whether the step in progress has parted its lanes.
  /// One instruction's access arrives in a part for each variable that it touches, and is counted once it is whole.
  Tally* requester_ = nullptr;
  std::vector<Touch> shared_;
  std::vector<Touch> global_;
};

} // namespace ptxi::trace
