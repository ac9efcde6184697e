#pragma once

#include "schedule/launch.h"
#include "trace/code_index.h"
#include "trace/filter.h"

#include <set>

namespace ptxi::trace {

/// What the elements of the host's buffers are, by name.
using BufferTypes = std::map<std::string, ir::Type, std::less<>>;

Region describeRegion(const ir::Module& module, const machine::Region& region, const BufferTypes& types);

/// Writes the buffers that `types` names, and any other buffer or variable that a kernel has written.
void writeBuffers(Sink& sink, const ir::Module& module, const machine::GlobalMemory& memory, const BufferTypes& types);

/// The End event of a run that ended so.
End endOf(schedule::Outcome::End end);

/// Turns what the machine does, in one launch or several, into the events of a trace.
class Recorder final : public machine::Observer {
public:
  /// The trace ends with the buffers that `types` names, and with any other buffer or variable that was written.
  Recorder(Sink& sink, Filter filter, BufferTypes types);

  /// Whether any launch began. Until then there is no trace.
  bool started() const { return grid_ != nullptr; }
  /// Ends the trace, given how the last launch ended.
  void finish(schedule::Outcome::End end);

  Interests interests() const override { return {.steps = true, .privateAccesses = true}; }
  void onLaunchBegin(const machine::Grid& grid) override;
  void onLaunchEnd(const machine::Grid& grid) override;
  void onClusterBegin(machine::Cluster& cluster) override { resident_[cluster.index] = &cluster; }
  void onClusterEnd(machine::Cluster& cluster) override { resident_.erase(cluster.index); }
  bool pausesBefore(machine::Warp& warp, const machine::Op& op) override;
  void onStep(machine::Warp& warp, const machine::Step& step) override;
  void onResume(machine::Warp& warp, const machine::Party& party) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onSplit(machine::Warp& warp, const machine::Op& op, LaneMask taken, LaneMask others,
               const machine::Op* rejoin) override;
  void onJoin(machine::Warp& warp, const machine::Op& at, LaneMask lanes, const machine::Op* split) override;
  void onCall(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const ir::Function& callee) override;
  void onReturn(machine::Warp& warp, const machine::Op& op, LaneMask lanes) override;
  void onExit(machine::Warp& warp, LaneMask lanes) override;
  void onBarrierArrive(machine::Warp& warp, const machine::Op& op, unsigned barrier, bool waits) override;
  void onBarrierRelease(machine::Block& block, unsigned barrier, std::uint64_t warps) override;
  void onTensorAccess(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const machine::TensorTile& tile,
                      machine::TensorUse use) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& ticket) override;
  void onAsyncComplete(machine::Warp& warp, const machine::Op& op, LaneMask lanes,
                       const machine::AsyncTicket& ticket) override;
  void onChoice(const machine::Choice& choice, std::size_t option) override;
  void onPrint(machine::Warp& warp, const machine::Op& op, unsigned lane, std::string_view text) override;
  void onFinding(const findings::Finding& finding) override;

private:
  /// The instruction that has begun, and whose step is yet to come.
  struct Issued {
    machine::Warp* warp = nullptr;
    const machine::Op* op = nullptr;
    LaneMask active = 0;
    LaneMask executed = 0;
    bool kept = false; ///< Whether the filter wants its step.
    std::optional<unsigned> splitJoin;
  };

  Site siteAt(const machine::Warp& warp, const machine::Op& op, LaneMask lanes);
  void fillStep(Step& step, const Site& site, const machine::Party& writers, LaneMask executed);
  void writeSplit(const machine::Warp& warp, const Site& site, unsigned join);
  void writeWaits(const machine::Warp& warp, const machine::Step& step);
  void addWaitsOf(const machine::Cluster& cluster);
  /// An event that an instruction causes waits for that instruction's step.
  void emit(Event event);
  void endInstruction();

  Filter filter_;
  FilteredSink sink_;
  bool keepsSteps_;
  BufferTypes types_;
  const machine::Grid* grid_ = nullptr;
  std::optional<CodeIndex> code_;
  std::set<const ir::Function*> listed_;

  Issued issued_;
  Event step_; ///< Kept for its storage. The accesses of the instruction in progress gather in it.
  std::vector<Event> caused_;
  std::map<const machine::Warp*, Site> atBarrier_;

  std::map<std::uint64_t, const machine::Cluster*> resident_; ///< By index.
  std::optional<ir::Dim3> hungBlock_;
  std::vector<Wait> waits_; ///< Where the last launch left its lanes.
  std::vector<Choice> choices_;
};

} // namespace ptxi::trace
