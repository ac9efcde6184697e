#include "support/text.h"
#include "trace/describe.h"
#include "trace/diff/history.h"
#include "trace/diff/step_matcher.h"

namespace ptxi::trace {
namespace {

bool sameLanes(const Site& a, const Site& b) { return a.block == b.block && a.warp == b.warp && a.lanes == b.lanes; }

/// For two events of one kind that carry no values. Line numbers never count, and a finding's message is full of them.
bool sameMark(const Event& a, const Event& b) {
  if (const Site* site = siteOf(a); site && !sameLanes(*site, *siteOf(b)))
    return false;
  if (const auto* finding = std::get_if<Finding>(&a))
    return finding->kind == std::get<Finding>(b).kind && finding->severity == std::get<Finding>(b).severity;
  if (const auto* async = std::get_if<Async>(&a); async && async->accesses != std::get<Async>(b).accesses)
    return false;
  return describe(a) == describe(b);
}

class StepComparer final : public Comparer {
public:
  StepComparer(Reader& reference, Party other, const CompareOptions& options)
      : Comparer(reference, std::move(other), options), matcher_(parties_, options) {
    beginLaunches(parties_[0].header.launch, parties_[1].header.launch);
  }

  void take(const Event& b) override {
    if (std::holds_alternative<Source>(b))
      return;
    const Event* a = &reference_.next();
    while (std::holds_alternative<Source>(*a))
      a = &reference_.next();
    compareEvents(*a, b);
    if (auto& difference = verdict_.difference) {
      difference->message += concat(", after ", extent(), steps_ == 1 ? " that is" : " that are", " the same");
      history_.explain(difference->sides[1], parties_[1].launch, options_.context);
    }
  }

private:
  std::string extent() const override { return counted(steps_, "step"); }

  void compareEvents(const Event& a, const Event& b) {
    if (a.index() != b.index()) {
      reportEvents("event", concat("one side has '", nameOf(a), "' where the other has '", nameOf(b), '\''), a, b);
    } else if (const auto* step = std::get_if<Step>(&a)) {
      compareSteps(*step, std::get<Step>(b));
    } else if (const auto* launch = std::get_if<Launch>(&a)) {
      beginLaunches(*launch, std::get<Launch>(b));
      history_ = {};
    } else if (!sameMark(a, b)) {
      reportEvents(std::holds_alternative<Print>(a) ? "printf" : "event", concat("the '", nameOf(a), "' events differ"),
                   a, b);
    } else if (const auto* buffer = std::get_if<BufferDump>(&a)) {
      compareBuffers(*buffer, std::get<BufferDump>(b));
    } else {
      noteIfStopped(parties_[1], b);
    }
  }

  void compareSteps(const Step& a, const Step& b) {
    if (a.at.block != b.at.block || a.at.warp != b.at.warp) {
      reportEvents("lanes", "different warps run", a, b);
    } else if (a.at.lanes != b.at.lanes) {
      reportEvents("lanes",
                   concat("different lanes run, ", laneRanges(a.at.lanes), " against ", laneRanges(b.at.lanes)), a, b,
                   lowestLane(a.at.lanes ^ b.at.lanes));
    } else if (&a != &b) { // They are one where a Reader follows another.
      verdict_.difference = matcher_.compare(a, b, a.at.lanes);
    }
    if (!differs()) {
      history_.add(b);
      ++steps_;
    }
  }

  void compareBuffers(const BufferDump& a, const BufferDump& b) {
    if (a.values.values.size() != b.values.values.size())
      return reportEvents("buffer", concat("the elements of ", a.name, " are grouped differently"), a, b);
    for (std::size_t i = 0; i < a.values.values.size(); ++i) {
      const std::array values{a.values.values[i], b.values.values[i]};
      if (matcher_.sameValue(a.type, values[0], values[1]))
        continue;
      const std::string element = concat(a.name, '[', a.first + i, ']');
      Difference difference{"buffer", concat(element, " differs", describeDistance(a.type, values[0], values[1]))};
      for (const unsigned side : {0, 1}) {
        difference.sides[side] =
            parties_[side].sideSaying(concat(element, " = ", showValue(a.type, values[side], ir::digitsOf(a.type))));
        difference.sides[side].value = showBits(values[side], ir::digitsOf(a.type));
      }
      verdict_.difference = std::move(difference);
      return;
    }
  }

  StepMatcher matcher_;
  History history_;
  std::uint64_t steps_ = 0;
};

} // namespace

std::unique_ptr<Comparer> compareBySteps(Reader& reference, Party other, const CompareOptions& options) {
  return std::make_unique<StepComparer>(reference, std::move(other), options);
}

} // namespace ptxi::trace
