#pragma once

#include "cuda/host.h"
#include "cuda/launch_request.h"
#include "cuda/objects/contexts.h"
#include "cuda/objects/executables.h"

namespace ptxi::cuda {

/// The one GPU that a program sees. Its functions throw Failure where CUDA would refuse, and Error where ptxi must.
class Device {
public:
  /// Every caller holds `lock`.
  Device(Host& host, std::recursive_mutex& lock);

  const arch::Arch& arch() const { return context_.arch(); }
  int runtimeVersion() const { return runtimeVersion_; }
  runtime::Context& context() { return context_; }
  runtime::Queue& queue() { return queue_; }
  Contexts& contexts() { return contexts_; }
  Memory& memory() { return memory_; }
  Streams& streams() { return streams_; }
  Graphs& graphs() { return graphs_; }
  GraphMemory& graphMemory() { return graphMemory_; }
  Executables& executables() { return executables_; }

  lower::Program& load(Module& module);
  /// Frees its variables, and takes it out of the registry.
  void unload(Module& module);
  /// With its module loaded.
  Kernel& kernel(const void* handle);
  machine::Region& variable(Module& module, const std::string& name, Code ifAbsent);

  // These check their arguments as CUDA does, and give what a stream or a graph can hold.
  runtime::KernelLaunch makeLaunch(const void* handle, const LaunchRequest& request, Code badShape);
  runtime::Copy makeCopy(Pitched to, Pitched from, Extent extent);
  runtime::Fill makeFill(Pitched to, std::span<const std::uint8_t> pattern, Extent extent);
  /// With the program's call that is making it.
  runtime::Command makeCommand(runtime::Action action) const;

  /// Returns null if the stream is being captured.
  runtime::Ticket enqueue(Handle stream, runtime::Action action, bool awaited = false);
  /// A fault is not this call's failure but that of the later ones, as on a GPU.
  void launch(const void* handle, const LaunchRequest& request, Code badShape);
  /// Without a stream, these are the calls that use the default one. Each waits where CUDA promises to.
  void copy(runtime::Copy command, std::optional<Handle> stream);
  void fill(runtime::Fill command, std::optional<Handle> stream);

  /// Waits for all streams, or for some commands. It then prints what kernels have printed, and requires health.
  void synchronise();
  void synchronise(std::span<const runtime::Ticket> commands);
  /// The same if the commands are done, and otherwise fails with Code::NotReady.
  void query(std::span<const runtime::Ticket> commands);
  /// Fails for good once a kernel has faulted.
  void requireHealthy();
  Code faultCode();
  void forgetFault();

  /// Frees what belongs to the context, and forgets a fault.
  void destroyContext(Handle context);
  /// At the program's end. What it has left in its streams is run, unless it `wasStopped`.
  void finish(bool wasStopped);

private:
  lower::Imports placeManagedVariables(Module& module, const ir::Module& assembled);
  void dropProgram(Module& module);
  void reloadModulesAfterReset();
  void afterWaiting();
  void flushPrinted();
  void reportLeaks(std::optional<Handle> context);

  Host& host_;
  const int runtimeVersion_;
  const bool checksRaces_;
  const bool launchesBlock_;
  runtime::Context context_;
  runtime::Queue queue_;
  Contexts contexts_{context_.arch()};
  Memory memory_{context_, checksRaces_};
  GraphMemory graphMemory_{context_, memory_};
  Graphs graphs_;
  Streams streams_{queue_, graphs_};
  Executables executables_{graphs_, graphMemory_, streams_};
  std::string printed_;
  Code stickyError_ = Code::Success; ///< The fault, once the program has been told of it.
};

} // namespace ptxi::cuda
