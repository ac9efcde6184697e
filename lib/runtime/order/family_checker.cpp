#include "runtime/order/family_checker.h"

#include "findings/names.h"
#include "runtime/order/explain.h"
#include "support/text.h"

namespace ptxi::runtime {

FamilyChecker::FamilyChecker(LoadedModule module, const machine::GlobalMemory& memory, std::uint32_t kernel,
                             std::vector<Stretch> stretches)
    : module_(std::move(module)), history_(memory) {
  VectorClock clock;
  addGrid({}, "the grid ", kernel, std::move(stretches), clock);
}

std::vector<findings::Finding> FamilyChecker::check(const machine::DeviceCommand& command, Issuer issuer,
                                                    std::vector<Stretch> stretches) {
  using enum machine::DeviceCommand::Kind;
  ++commands_;
  if (gaveUp())
    return {};
  Member& parent = members_[issuer.grid];
  VectorClock clock =
      command.isTail ? parent.whole : std::prev(parent.afterStretch.upper_bound(issuer.commandsBefore))->second;
  clock.join(parent.streams[command.stream]);

  AccessSet transferred;
  switch (command.kind) {
  case Launch:
    addGrid({issuer.grid, command.stream}, "the child grid ", command.kernel, std::move(stretches), clock);
    break;
  case Copy: transferred.add(command.from, command.size, {Use::Read}); [[fallthrough]];
  case Fill:
    transferred.add(command.to, command.size, {Use::Write});
    addOperation({.what = command.kind == Copy ? "a kernel's copy" : "a kernel's fill"}, std::move(transferred), true,
                 clock);
    break;
  case RecordEvent: parent.events[command.event] = clock; break;
  case WaitEvent: clock.join(parent.events[command.event]); break;
  }

  // A grid is not complete until its descendants are.
  std::uint64_t stream = command.stream;
  for (Member* ancestor = &parent;; ancestor = &members_[ancestor->parent]) {
    ancestor->streams[stream].join(clock);
    ancestor->whole.join(clock);
    stream = ancestor->streamInParent;
    if (ancestor == &members_.front())
      return std::exchange(found_, {});
  }
}

void FamilyChecker::addGrid(Member member, std::string_view relation, std::uint32_t kernel,
                            std::vector<Stretch> stretches, VectorClock& clock) {
  const std::string& name = module_->module().functions[kernel].name;
  const Operation grid = {
      .what = concat(relation, quote(findings::KernelName(name).readable())), .module = module_, .kernel = name};
  for (Stretch& stretch : stretches) {
    addOperation(grid, std::move(stretch.accesses), stretch.releases, clock);
    member.afterStretch[stretch.commandsBefore] = clock;
  }
  member.whole = clock;
  members_.push_back(std::move(member));
}

void FamilyChecker::addOperation(Operation described, AccessSet set, bool releases, VectorClock& clock) {
  std::vector<PageAccesses> accesses = set.take();
  Ordering ordering = {std::move(clock), {}};
  history_.acquire(accesses, ordering);
  const auto operation = std::make_shared<Operation>(std::move(described));
  for (const Conflict& conflict : history_.conflicts(operation, accesses, ordering))
    found_.push_back(explainConflict(conflict));
  clock = std::move(ordering.clock);
  operation->published = clock;
  operation->epoch = clock.advance(all_);
  if (releases)
    operation->published = clock;
  history_.add(operation, std::move(accesses), clock);
}

} // namespace ptxi::runtime
