#pragma once

#include "trace/event.h"

namespace ptxi::trace {

/// Decides which events a narrowed trace keeps.
class Filter {
public:
  /// Blocks, warps and lines are numbers and ranges, such as "0,4-7"; a block's number counts x fastest, and "2:1" is
  /// the block at x = 2, y = 1. Events are names. Throws an Error if one is none of these.
  explicit Filter(Selection selection = {});

  const Selection& selection() const { return selection_; }

  bool keepsKind(std::string_view name) const;
  bool keeps(const Site& site, ir::Dim3 grid) const;
  /// Those that give a trace its structure are always kept.
  bool keeps(const Event& event, ir::Dim3 grid) const;

private:
  struct Range {
    std::uint64_t first = 0;
    std::uint64_t last = 0;
  };

  static Range parseRange(std::string_view item, std::string_view what);
  static bool covers(const std::vector<Range>& ranges, std::uint64_t number);

  Selection selection_;
  std::vector<Range> blocks_;
  std::vector<ir::Dim3> blockPositions_;
  std::vector<Range> warps_;
  std::vector<Range> lines_;
  std::vector<std::string> events_;
};

/// Passes on the events that a filter keeps, and says so in the header.
class FilteredSink final : public Sink {
public:
  FilteredSink(Filter filter, Sink& next) : filter_(std::move(filter)), next_(next) {}

  void write(const Event& event) override;

  std::uint64_t stepsKept() const { return steps_; }

private:
  Filter filter_;
  Sink& next_;
  ir::Dim3 grid_;
  std::uint64_t steps_ = 0;
};

/// "blocks 0-3, events step,printf", or "everything".
std::string describe(const Selection& selection);

} // namespace ptxi::trace
