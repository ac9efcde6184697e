#pragma once

#include "arch/arch.h"
#include "cuda/objects/handle.h"

namespace ptxi::cuda {

inline constexpr Handle kPrimaryContext = 1;

/// The calling thread's, or 0. It may have been destroyed.
Handle& currentContext();

/// A cudaLimit or a CUlimit.
enum class Limit : std::uint8_t { Stack, PrintfBuffer, Heap, SyncDepth, PendingLaunches, L2Fetch, PersistingL2 };

/// What each context has of its own, besides the objects that end with it. All contexts share the device's addresses.
struct ContextSettings {
  unsigned flags = 0;
  int cacheConfig = 0;
  std::map<Limit, std::uint64_t> limits;
  /// The heap and the buffer of printf are fixed once a kernel has used them.
  bool usedHeap = false;
  bool usedPrintf = false;
};

/// The contexts that exist. Every function throws Failure.
class Contexts {
public:
  explicit Contexts(const arch::Arch& arch) : arch_(arch), defaultHeapBytes_(arch.heapBytes) {}

  Handle create(unsigned flags);
  void destroy(Handle context);
  bool exists(Handle context) const { return live_.contains(context); }
  ContextSettings& current() { return live_[currentContext()]; }

  void retainPrimary();
  /// Returns whether that was the last reference.
  bool releasePrimary();
  /// The runtime holds one reference, and starts the primary context again after a reset.
  void activatePrimaryForRuntime();
  unsigned primaryFlags() const { return primaryFlags_; }
  void setFlags(Handle context, unsigned flags);

  /// Both are of the current context, by the limit's number.
  std::uint64_t limit(int which);
  void setLimit(int which, std::uint64_t value);

private:
  ContextSettings defaults(unsigned flags) const;

  const arch::Arch& arch_;
  const std::uint64_t defaultHeapBytes_;
  HandleTable<ContextSettings, Code::InvalidContext> live_;
  unsigned primaryFlags_ = 0;
  std::uint64_t primaryReferences_ = 0;
  bool runtimeHoldsPrimary_ = false;
};

} // namespace ptxi::cuda
