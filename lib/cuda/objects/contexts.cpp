#include "cuda/objects/contexts.h"

#include "machine/memory/address.h"

#include <bit>
#include <utility>

namespace ptxi::cuda {
namespace {

void requireContextFlags(unsigned flags) {
  constexpr unsigned kScheduling = 7;
  constexpr unsigned kAll = 0xff;
  require(flags <= kAll && std::popcount(flags & kScheduling) <= 1);
}

} // namespace

Handle& currentContext() {
  thread_local Handle context = 0;
  return context;
}

ContextSettings Contexts::defaults(unsigned flags) const {
  using enum Limit;
  return {.flags = flags,
          .limits = {{Stack, 1024},
                     {PrintfBuffer, 1 << 20},
                     {Heap, defaultHeapBytes_},
                     {PendingLaunches, 2048},
                     {L2Fetch, 64},
                     {PersistingL2, 0}}};
}

Handle Contexts::create(unsigned flags) {
  requireContextFlags(flags);
  return live_.add(defaults(flags));
}

void Contexts::destroy(Handle context) {
  live_.erase(context);
  if (context == kPrimaryContext)
    primaryFlags_ = 0;
}

void Contexts::retainPrimary() {
  ++primaryReferences_;
  live_.try_emplace(kPrimaryContext, defaults(primaryFlags_));
}

bool Contexts::releasePrimary() {
  require(primaryReferences_ != 0, Code::InvalidContext);
  runtimeHoldsPrimary_ &= --primaryReferences_ != 0;
  return primaryReferences_ == 0;
}

void Contexts::activatePrimaryForRuntime() {
  if (!std::exchange(runtimeHoldsPrimary_, true))
    ++primaryReferences_;
  if (!exists(kPrimaryContext))
    live_.emplace(kPrimaryContext, defaults(primaryFlags_));
}

void Contexts::setFlags(Handle context, unsigned flags) {
  requireContextFlags(flags);
  if (context == kPrimaryContext)
    primaryFlags_ = flags;
  if (exists(context))
    live_[context].flags = flags;
}

std::uint64_t Contexts::limit(int which) {
  require(which >= 0 && which <= static_cast<int>(Limit::PersistingL2));
  const auto found = current().limits.find(static_cast<Limit>(which));
  require(found != current().limits.end(), Code::UnsupportedLimit);
  return found->second;
}

void Contexts::setLimit(int which, std::uint64_t value) {
  constexpr std::uint64_t kStackAlignment = 16;
  constexpr std::uint64_t kLargestL2Fetch = 128;
  constexpr std::uint64_t kSmallestHeap = 4 << 20;
  limit(which);
  const auto named = static_cast<Limit>(which);
  ContextSettings& settings = current();
  if ((named == Limit::Heap && settings.usedHeap) || (named == Limit::PrintfBuffer && settings.usedPrintf))
    throw Failure{Code::InvalidValue, "the limit must be set before the first kernel that uses it"};
  require(named != Limit::Stack || value <= arch_.maxLocalBytes);
  require(named != Limit::L2Fetch || value <= kLargestL2Fetch);
  if (named == Limit::Stack)
    value = machine::alignUp(value, kStackAlignment);
  settings.limits[named] = named == Limit::Heap ? std::max(value, kSmallestHeap) : value;
}

} // namespace ptxi::cuda
