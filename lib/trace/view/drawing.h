#pragma once

#include "trace/filter.h"
#include "trace/view/json_list.h"
#include "trace/view/page.h"
#include "trace/view/symbol_names.h"

namespace ptxi::trace {

/// Packs the part of a trace that a page shows; assets/trace.js describes the result. It takes all events and applies
/// the selection itself, so that it knows who waits even where it leaves the wait out. Findings are never left out.
class Drawing final : public Sink {
public:
  /// `title` tells the traces of one page apart.
  explicit Drawing(const PageOptions& options, std::string title = {});

  void write(const Event& event) override;

  /// Of those that the selection keeps.
  std::uint64_t stepsLeftOut() const { return stepsBefore_ + stepsAfter_; }
  /// Whether the page had room for that step of the trace.
  bool reaches(std::uint64_t step) const { return stepsAfter_ == 0 || step <= lastStep_; }
  const std::vector<Finding>& findings() const { return findings_; }

  std::string json() const;

private:
  /// A column of a strip is a step, or something that lanes do at an instruction whose step comes later or never.
  enum class Column : std::uint8_t { Step, Arrival, Issue, Stop };

  struct Strip {
    std::size_t launch = 0; ///< In `launches_`.
    LaneMask present = 0;
    LaneMask alive = 0;
    std::vector<Wait> waits;
    std::optional<std::size_t> state; ///< The last two in `states_`, unless they have changed since.
    Site last;                        ///< Of the last column.
    std::uint64_t length = 0;
    JsonList columns;
    JsonList marks;
  };

  void beginLaunch(const Launch& launch);
  void takeStep(const Step& step, bool kept);
  void takeMark(const Event& event, const Site& site, bool kept);
  void takeFinding(const Finding& finding);
  void takeEnd(const End& end);
  void addColumn(Strip& strip, Column column, const Step& step);
  void addMark(Strip& strip, const Event& event);
  /// Null if the selection leaves the warp out.
  Strip* stripAt(const Site& site);
  std::size_t stateOf(Strip& strip);
  bool isFull() const { return time_ >= options_.stepLimit; }
  bool hasBegun() const { return steps_ >= options_.firstStep; }

  PageOptions options_;
  Filter filter_;
  std::string title_;
  Header header_;
  Launch launch_;
  std::uint32_t launchNumber_ = 0;
  std::size_t file_ = 0; ///< The current launch's, in `files_`.
  End end_;

  std::uint64_t steps_ = 0; ///< Of the trace so far.
  std::uint64_t time_ = 0;  ///< The columns of the page so far.
  std::uint64_t lastStep_ = 0;
  std::uint64_t stepsDrawn_ = 0;
  std::uint64_t stepsBefore_ = 0;
  std::uint64_t stepsAfter_ = 0;

  /// By launch, block and warp.
  std::map<std::array<std::uint32_t, 5>, Strip> strips_;
  std::vector<Finding> findings_;
  JsonList findingsJson_;
  JsonList sources_;
  JsonTable files_;
  JsonTable launches_;
  JsonTable instructions_;
  JsonTable effects_;
  JsonTable states_;
  JsonTable marks_;
  SymbolNames names_;
};

} // namespace ptxi::trace
