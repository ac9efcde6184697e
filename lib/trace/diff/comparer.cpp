#include "trace/diff/comparer.h"

#include "support/text.h"
#include "trace/describe.h"
#include "trace/diff/history.h"
#include "trace/filter.h"

namespace ptxi::trace {

Side Party::sideAt(const Event& event, unsigned lane) const {
  Side side = sideSaying(describe(event));
  const Site* site = siteOf(event);
  if (!site)
    return side;
  side.at.file = launch.file;
  side.at.line = site->line;
  side.step = site->step;
  if (site->lanes == 0)
    return side;
  if (!hasLane(site->lanes, lane))
    lane = lowestLane(site->lanes);
  side.thread = Thread::of(launch, *site, lane);
  if (const auto* step = std::get_if<Step>(&event))
    side.at = momentOf(launch, *step, lane);
  return side;
}

Comparer::Comparer(Reader& reference, Party other, const CompareOptions& options)
    : reference_(reference), parties_{Party{reference.name(), reference.header()}, std::move(other)},
      options_(options), verdict_{.by = options.by} {
  const Selection& a = parties_[0].header.filter;
  const Selection& b = parties_[1].header.filter;
  if (a != b)
    verdict_.notes.push_back(concat("the traces were filtered differently: ", parties_[0].name, " has ", describe(a),
                                    ", and ", parties_[1].name, " has ", describe(b)));
  else if (a != Selection{})
    verdict_.notes.push_back(concat("both traces have only ", describe(a)));
}

Verdict Comparer::finish() {
  reference_.finish();
  verdict_.compared = extent();
  if (differs())
    noteChangedVariables();
  return std::move(verdict_);
}

/// A changed initialiser is no step, but it may be the cause of the one that differs.
void Comparer::noteChangedVariables() {
  const Launch& launch = parties_[1].header.launch;
  for (const Region& a : parties_[0].header.launch.memory)
    for (const Region& b : launch.memory)
      if (a.digest != 0 && b.digest != 0 && a.digest != b.digest && a.name == b.name)
        verdict_.notes.push_back(concat("the variable ", quote(b.name),
                                        " starts with other contents; it is declared at ", launch.file, ':', b.line));
}

void Comparer::beginLaunches(const Launch& a, const Launch& b) {
  parties_[0].launch = a;
  parties_[1].launch = b;
  if (a.grid != b.grid || a.block != b.block || a.cluster != b.cluster)
    reportEvents("launch", "the launches differ in shape", a, b);
}

void Comparer::reportEvents(std::string kind, std::string message, const Event& a, const Event& b, unsigned lane) {
  verdict_.difference = {
      std::move(kind), std::move(message), {parties_[0].sideAt(a, lane), parties_[1].sideAt(b, lane)}};
}

void Comparer::noteIfStopped(const Party& party, const Event& event) {
  if (const auto* end = std::get_if<End>(&event); end && !end->stopped.empty())
    verdict_.notes.push_back(concat("in ", party.name, ", ", describe(event)));
}

} // namespace ptxi::trace
