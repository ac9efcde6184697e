#pragma once

#include "machine/block.h"
#include "machine/memory/tensor_tile.h"
#include "machine/sync/ordering.h"

namespace ptxi::machine {

struct Choice;

/// An instruction that a lane group has issued.
struct Step {
  const Op& op;
  /// Its frame is valid during the event, even if the instruction left it.
  Rows rows;
  LaneMask active;
  LaneMask executed; ///< Those whose guard held.
  /// Those of `executed` whose results come in onResume: they wait inside it, at a collective, a barrier or a call, or
  /// it completes later.
  LaneMask waiting;
};

/// Watches a launch. Events are for a warp, never for a lane, and come in the order of execution; a step comes after
/// the events that it caused. Warps, blocks and clusters are reused once they have ended.
class Observer {
public:
  struct Interests {
    bool steps = false;           ///< pausesBefore, onStep, onResume, onJoin, onCall and onReturn. They are slow.
    bool privateAccesses = false; ///< onAccess for local, const and param memory as well.
    bool concurrent = false;      ///< It can take events of different clusters from several threads at once.
  };

  virtual ~Observer() = default;
  virtual Interests interests() const { return {}; }

  virtual void onLaunchBegin(const Grid& /*grid*/) {}
  /// Also after a fault or a limit.
  virtual void onLaunchEnd(const Grid& /*grid*/) {}
  virtual void onClusterBegin(Cluster& /*cluster*/) {}
  virtual void onClusterEnd(Cluster& /*cluster*/) {}
  /// Shared memory is ready, and may be seeded.
  virtual void onBlockBegin(Block& /*block*/) {}
  virtual void onBlockEnd(Block& /*block*/) {}
  /// Before its first step. Its frame is ready, and may be seeded.
  virtual void onWarpBegin(Warp& /*warp*/) {}
  /// `warp.frame` is still that of the lanes, and `warp.live` no longer has them.
  virtual void onExit(Warp& /*warp*/, LaneMask /*lanes*/) {}

  /// Asked before each instruction of the running group; true suspends the launch there. It is not asked again for that
  /// instruction when the launch resumes.
  virtual bool pausesBefore(Warp& /*warp*/, const Op& /*op*/) { return false; }
  virtual void onStep(Warp& /*warp*/, const Step& /*step*/) {}
  /// The lanes that were Step::waiting have the instruction's results.
  virtual void onResume(Warp& /*warp*/, const Party& /*party*/) {}

  /// Before a store from registers changes shared or global memory. Its onAccess follows.
  virtual void beforeStore(Warp& /*warp*/, const Op& /*op*/, const Access& /*access*/, const Footprint& /*footprint*/,
                           const StoredValues& /*values*/) {}
  /// Before an atomic operation, but only under a schedule that interleaves events. Its onAccess follows.
  virtual void beforeUpdate(Warp& /*warp*/, const Op& /*op*/, const Access& /*access*/,
                            const Footprint& /*footprint*/) {}
  /// After the bytes have moved. `warp.active` are the lanes that run together.
  virtual void onAccess(Warp& /*warp*/, const Op& /*op*/, const Access& /*access*/, const Footprint& /*footprint*/) {}
  virtual void onFence(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/, Order /*order*/, Scope /*scope*/) {}
  virtual void onRestrictedFence(Warp& /*warp*/, LaneMask /*lanes*/, FenceRestriction /*restriction*/) {}
  /// The device's malloc and free.
  virtual void onAllocate(Warp& /*warp*/, const Op& /*op*/, unsigned /*lane*/, const Region& /*region*/) {}
  virtual void onFree(Warp& /*warp*/, const Op& /*op*/, unsigned /*lane*/, const Region& /*region*/) {}

  /// The running group has parted into `taken` and `others` at a branch or a guard. `rejoin` may be null.
  virtual void onSplit(Warp& /*warp*/, const Op& /*op*/, LaneMask /*taken*/, LaneMask /*others*/,
                       const Op* /*rejoin*/) {}
  /// Several groups have become the one group `lanes`, about to run `at`. `split` is where they parted, if they met at
  /// its join rather than at a barrier or collective.
  virtual void onJoin(Warp& /*warp*/, const Op& /*at*/, LaneMask /*lanes*/, const Op* /*split*/) {}
  virtual void onCall(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/, const ir::Function& /*callee*/) {}
  virtual void onReturn(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/) {}

  /// bar.warp.sync has completed among `lanes`.
  virtual void onWarpBarrier(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/) {}
  /// All live lanes of the warp have arrived. They wait, unless it was a bar.arrive.
  virtual void onBarrierArrive(Warp& /*warp*/, const Op& /*op*/, unsigned /*barrier*/, bool /*waits*/) {}
  /// Bit i of `warps`: warp i waited, and now goes on.
  virtual void onBarrierRelease(Block& /*block*/, unsigned /*barrier*/, std::uint64_t /*warps*/) {}

  /// An asynchronous operation has been issued, and may touch these bytes at any time until it is known to be done.
  /// It causes no onAccess.
  virtual void onAsyncAccess(Warp& /*warp*/, const Op& /*op*/, const Access& /*access*/, const Footprint& /*footprint*/,
                             const AsyncTicket& /*ticket*/) {}
  /// The bytes of the operation that `warp` issued at `op` have moved.
  virtual void onAsyncComplete(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/, const AsyncTicket& /*ticket*/) {}
  /// `lanes` have waited for all that they put into the ticket's queue, up to and including its number.
  virtual void onAsyncWait(Warp& /*warp*/, LaneMask /*lanes*/, const AsyncTicket& /*ticket*/) {}
  /// The same work is done, and whoever sees the current phase of `ticket.barrier` end will know it.
  virtual void onAsyncSignal(Warp& /*warp*/, LaneMask /*lanes*/, const AsyncTicket& /*ticket*/) {}
  /// fence.proxy.async. Its Op::flags are the ir::Space that it covers, which is Generic for all.
  virtual void onProxyFence(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/) {}
  /// Arrivals at an mbarrier or the cluster's barrier, the end of its phase, and waits that have seen that end.
  virtual void onPhaseArrive(Warp& /*warp*/, LaneMask /*lanes*/, const PhaseEvent& /*arrival*/) {}
  virtual void onPhaseEnd(Cluster& /*cluster*/, PhasedBarrier /*barrier*/) {}
  virtual void onPhaseSeen(Warp& /*warp*/, LaneMask /*lanes*/, const PhaseEvent& /*wait*/) {}

  /// griddepcontrol.wait and griddepcontrol.launch_dependents.
  virtual void onWaitForPrerequisites(Warp& /*warp*/) {}
  virtual void onLaunchDependents(Warp& /*warp*/) {}

  /// The warp has asked with setmaxnreg for more registers a thread, or given some up.
  virtual void onRegisterLimit(Warp& /*warp*/, const Op& /*op*/, unsigned /*limit*/, bool /*raises*/) {}

  /// A tcgen05 instruction has been issued that will touch the tile. It causes no other event for tensor memory.
  virtual void onTensorAccess(Warp& /*warp*/, const Op& /*op*/, LaneMask /*lanes*/, const TensorTile& /*tile*/,
                              TensorUse /*use*/) {}
  virtual void onTensorOrdering(Warp& /*warp*/, TensorOrdering /*ordering*/) {}

  /// A replayed witness takes another option than the usual one.
  virtual void onChoice(const Choice& /*choice*/, std::size_t /*option*/) {}

  virtual void onPrint(Warp& /*warp*/, const Op& /*op*/, unsigned /*lane*/, std::string_view /*text*/) {}
  /// Only for the first at its place.
  virtual void onFinding(const findings::Finding& /*finding*/) {}
};

} // namespace ptxi::machine
