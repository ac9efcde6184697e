#include "support/text.h"
#include "trace/diff/backlog.h"
#include "trace/diff/history.h"
#include "trace/diff/outcome.h"
#include "trace/diff/step_matcher.h"

#include <utility>

namespace ptxi::trace {
namespace {

bool endsLaunch(const Event& event) {
  return std::holds_alternative<Launch>(event) || std::holds_alternative<End>(event);
}

/// How often a thread asks an mbarrier in vain depends on timing alone.
LaneMask failedPolls(const Step& step) {
  if (!mentions(step.text, "mbarrier.try_wait") && !mentions(step.text, "mbarrier.test_wait"))
    return 0;
  LaneMask failed = 0;
  for (const unsigned lane : Lanes(step.executed))
    failed |= step.writes.front().values[lane] == 0 ? laneBit(lane) : 0;
  return failed;
}

/// Follows the second trace, and reads as far ahead in the first as it takes to find each thread's next step.
class ThreadComparer final : public Comparer {
public:
  ThreadComparer(Reader& reference, Party other, const CompareOptions& options)
      : Comparer(reference, std::move(other), options), matcher_(parties_, options),
        withGpu_(involvesGpu(parties_[0], parties_[1])), outcomes_{Outcome(parties_[0]), Outcome(parties_[1])} {
    beginLaunches(parties_[0].header.launch, parties_[1].header.launch);
  }

  void take(const Event& event) override {
    observe(1, event);
    if (endsLaunch(event))
      finishLaunch(event);
    else if (const LaneMask lanes = comparedLanes(event))
      match(event, lanes);
    if (auto& difference = verdict_.difference; difference && difference->kind != "buffer")
      history_.explain(difference->sides[1], parties_[1].launch, options_.context);
    else if (const auto* step = std::get_if<Step>(&event))
      history_.add(*step);
  }

private:
  std::string extent() const override {
    return concat(counted(matched_, "thread-instruction"), withGpu_ ? " that write registers" : "");
  }

  /// The lanes for which the event is part of what a thread did. A GPU tells only of register writes.
  LaneMask comparedLanes(const Event& event) const {
    const auto* step = std::get_if<Step>(&event);
    if (!withGpu_)
      return step || std::holds_alternative<Print>(event) ? siteOf(event)->lanes : 0;
    // It cannot tell of a wgmma's, since looking would change when they come.
    const bool told = step && !step->writes.empty() && step->text.find("wgmma.mma_async") == std::string::npos;
    return told ? step->executed & ~failedPolls(*step) : 0;
  }

  void observe(unsigned side, const Event& event) {
    outcomes_[side].take(event);
    if (const auto* overflow = std::get_if<Overflow>(&event)) {
      overflowed_[side][keyOf(overflow->at)] |= overflow->at.lanes;
      lostThreads_[side] += laneCount(overflow->at.lanes);
    }
  }

  LaneMask overflowed(unsigned side, const ThreadKey& warp) const {
    const auto found = overflowed_[side].find(warp);
    return found == overflowed_[side].end() ? 0 : found->second;
  }

  /// Reads one more event of the first trace. False once its launch is over.
  bool readAhead() {
    if (boundary_)
      return false;
    const Event& event = reference_.next();
    observe(0, event);
    if (endsLaunch(event))
      boundary_ = event;
    else if (const LaneMask lanes = comparedLanes(event))
      backlogs_[keyOf(*siteOf(event))].add(event, lanes);
    return true;
  }

  void match(const Event& b, LaneMask lanes) {
    const ThreadKey warp = keyOf(*siteOf(b));
    Backlog& backlog = backlogs_[warp];
    const auto missing = [&] { return lanes & ~backlog.lanes() & ~overflowed(0, warp); };
    while (missing() != 0)
      if (!readAhead())
        return reportSurplus(1, b, lowestLane(missing()));
    for (lanes &= backlog.lanes(); lanes != 0 && !differs();) {
      const auto [a, together] = backlog.next(lanes);
      compareEvents(a, b, together);
      backlog.advance(together);
      lanes &= ~together;
    }
    if (backlog.empty())
      backlogs_.erase(warp);
  }

  void compareEvents(const Event& a, const Event& b, LaneMask lanes) {
    const auto* stepA = std::get_if<Step>(&a);
    const auto* stepB = std::get_if<Step>(&b);
    if (stepA && stepB) {
      verdict_.difference = matcher_.compare(*stepA, *stepB, lanes);
      matched_ += differs() ? 0 : laneCount(lanes);
    } else if (stepA || stepB || std::get<Print>(a).printed() != std::get<Print>(b).printed()) {
      reportEvents("printf", "the thread prints different text", a, b, lowestLane(lanes));
    }
  }

  void reportSurplus(unsigned side, const Event& event, unsigned lane) {
    Difference difference{"instruction", "the thread goes on in only one of the traces"};
    difference.sides[side] = parties_[side].sideAt(event, lane);
    difference.sides[1 - side] = parties_[1 - side].sideSaying("it has no further step");
    difference.sides[1 - side].thread = difference.sides[side].thread;
    verdict_.difference = std::move(difference);
  }

  void finishLaunch(const Event& b) {
    do { // What the first trace has left is a difference, so there is no need to hold more than one step of it.
      for (const auto& [warp, backlog] : std::exchange(backlogs_, {}))
        if (const LaneMask left = backlog.lanes() & ~overflowed(1, warp))
          return reportSurplus(0, backlog.next(left).event, lowestLane(left));
    } while (readAhead());

    const Event a = std::exchange(boundary_, std::nullopt).value_or(End{});
    if (a.index() != b.index())
      return reportEvents("launch", "only one of the programs launches another kernel", a, b);
    if (const auto* launch = std::get_if<Launch>(&a)) {
      beginLaunches(*launch, std::get<Launch>(b));
      matcher_.locateRegions();
      overflowed_ = {};
      history_ = {};
      return;
    }
    noteIfStopped(parties_[0], a);
    noteIfStopped(parties_[1], b);
    compareOutcomes();
  }

  void compareOutcomes() {
    std::optional<Difference> difference = compareBuffers(outcomes_[0], outcomes_[1], options_.tolerance);
    if (withGpu_) // Its stores show only in the buffers, and its printf text belongs to no thread.
      verdict_.difference = difference ? std::move(difference) : comparePrintedLines(outcomes_[0], outcomes_[1]);
    else if (difference)
      verdict_.notes.push_back(concat("the final buffers are not the same (", difference->message,
                                      "); compare by result to see who wrote it last"));
    for (const unsigned side : {0, 1})
      if (lostThreads_[side] != 0 && !differs())
        throw Error(Status::Unsupported,
                    concat("the traces agree as far as they go, but the logs of ",
                           counted(lostThreads_[side], "thread"),
                           " overflowed, so their later steps cannot be compared"),
                    {.file = parties_[side].name});
  }

  StepMatcher matcher_;
  bool withGpu_;
  std::array<Outcome, 2> outcomes_;
  History history_;
  std::map<ThreadKey, Backlog> backlogs_;
  std::array<std::map<ThreadKey, LaneMask>, 2> overflowed_;
  std::array<std::uint64_t, 2> lostThreads_{};
  std::optional<Event> boundary_; ///< The Launch or End at which the first trace stands.
  std::uint64_t matched_ = 0;
};

} // namespace

std::unique_ptr<Comparer> compareByThreads(Reader& reference, Party other, const CompareOptions& options) {
  return std::make_unique<ThreadComparer>(reference, std::move(other), options);
}

} // namespace ptxi::trace
