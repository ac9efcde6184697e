#include "runtime/order/order_checker.h"

namespace ptxi::runtime {

void OrderChecker::check(Operation described, AccessSet set, Ordering& ordering, Traits traits) {
  std::vector<PageAccesses> accesses = set.take();
  bool pollsHost = false;
  bool signalsHost = false;
  for (const PageAccesses& own : accesses)
    if (isStrong(own.kind.use) && !isSimulated(own.page)) {
      pollsHost |= own.kind.use != Use::StrongWrite;
      signalsHost |= own.kind.use != Use::StrongRead;
    }
  if (pollsHost)
    ordering.clock.join(host_);
  history_.acquire(accesses, ordering);

  const auto operation = std::make_shared<Operation>(std::move(described));
  operation->published = ordering.clock;
  for (const Conflict& conflict : history_.conflicts(operation, accesses, ordering))
    if (isNew(conflict.earlier, operation->site.get(), operation->what, conflict.later.op))
      report_(explainConflict(conflict));
  operation->epoch = ordering.clock.advance(all_);
  if (traits.releases)
    operation->published = ordering.clock;

  if (!traits.awaited && !pollsHost && !signalsHost)
    guard_.protect(operation, accesses);
  // Once memory is freed, a use of it is a finding of its own.
  if (operation->lifetime != Lifetime::Change::Free)
    history_.add(operation, std::move(accesses), ordering.clock);
  if (signalsHost)
    hostMayHaveHeard(ordering.clock);
}

void OrderChecker::hostWaited(const VectorClock& clock, bool idle) {
  host_.join(clock);
  for (const HostTouch& touch : guard_.release(host_))
    if (isNew(touch.command, touch.site.get(), "the host", nullptr))
      report_(explainHostTouch(touch, memory_.find(touch.address)));
  if (idle && followsAll(host_))
    history_.clear();
  else if (idle)
    history_.forget(host_);
}

void OrderChecker::hostMayHaveHeard(const VectorClock& clock) {
  hearsay_.join(clock);
  hostWaited(clock, false);
}

bool OrderChecker::isNew(const Party& earlier, const CallSite* laterSite, const std::string& later,
                         const machine::Op* laterOp) {
  const auto valueOf = [](const CallSite* site) { return site != nullptr ? *site : CallSite(); };
  return reported_
      .emplace(valueOf(earlier.operation->site.get()), valueOf(laterSite), earlier.operation->what, later, earlier.op,
               laterOp)
      .second;
}

} // namespace ptxi::runtime
