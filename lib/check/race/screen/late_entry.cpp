#include "check/race/screen/late_entry.h"

#include "check/race/history/superseding.h"

namespace ptxi::check {

void enterLate(const History& history, const Placement& placement, AccessClass accessClass, const machine::Op& op,
               const Epoch& epoch, StoreTraits traits) {
  forEachSection(placement, [&](std::uint64_t index, const Section& section) {
    Line& line = history.line(index);
    history.open(line, index);
    const ByteMask bytes = section.bytes();
    const auto changedBytes = [&] {
      Section changed = section;
      changed.lanes &= traits.changed;
      return changed.lanes != 0 ? changed.bytes() : 0;
    };
    const auto spares = [&](const Record& record) { return record.epoch.time >= traits.sparesFrom; };
    CheckedStore store = {section, bytes, changedBytes};
    if (traits.sparesFrom != StoreTraits::kSparesNone)
      store.spares = spares;
    if (accessClass.mayShareValues())
      supersede(history, line, store);
    else if (accessClass.kind == machine::AccessKind::Store)
      supersedeForGood(history, line, section, bytes);
    history.enter(line, {accessClass, {&op, epoch, section}, bytes});
  });
}

} // namespace ptxi::check
