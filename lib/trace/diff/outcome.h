#pragma once

#include "trace/diff/comparer.h"

#include <deque>
#include <map>
#include <unordered_map>

namespace ptxi::trace {

/// What a run leaves behind, gathered from its events: the buffers, who last wrote each element, and what was printed.
class Outcome {
public:
  struct Contents {
    std::string name;
    ir::Type type = ir::Type::U8;
    std::vector<std::uint8_t> bytes;
    std::vector<std::uint8_t> undefined; ///< It ends after the last run that has undefined bits.
  };

  struct PrintedLine {
    std::uint64_t count = 0;
    Side first; ///< Who printed it first.
  };

  explicit Outcome(const Party& party);

  void take(const Event& event);

  const Party& party() const { return party_; }
  /// In the order of the trace.
  const std::vector<Contents>& buffers() const { return buffers_; }
  const Contents* find(std::string_view name) const;
  /// With their newlines. Complete after the End event.
  const std::map<std::string, PrintedLine>& lines() const { return lines_; }

  /// The thread and the instruction that last wrote the element at that byte, if the trace has them.
  std::optional<Side> lastWriter(const std::string& buffer, std::uint64_t offset) const;

private:
  static constexpr std::uint64_t kPageElements = 1024;

  struct Store {
    Site at;
    const Moment* instruction = nullptr;
    ir::Dim3 blockShape;
    std::uint64_t step = 0;
  };

  /// For each element, 0 or (1 + an index into `stores_`) * 32 + the lane.
  struct Writers {
    unsigned elementSize = 1;
    std::unordered_map<std::uint64_t, std::array<std::uint64_t, kPageElements>> pages;
  };

  void takeStores(const Site& at, const std::vector<Access>& accesses, const std::string& text,
                  const std::string& source);
  void markWritten(const Region& region, std::uint64_t offset, unsigned size, std::uint64_t writer);
  void takeBuffer(const BufferDump& buffer);
  void takePrint(const Print& print);
  void addLine(std::string line, const Site& at);

  Party party_;
  std::uint64_t steps_ = 0;
  std::map<std::tuple<std::string, unsigned, std::string>, Moment> instructions_;
  std::deque<Store> stores_;
  std::map<std::string, Writers> writers_;
  std::vector<Contents> buffers_;
  std::size_t filling_ = 0; ///< The one of `buffers_` that the last BufferDump event was about.
  std::map<std::string, PrintedLine> lines_;
  /// What each thread has printed since its last newline.
  std::map<ThreadKey, std::pair<std::string, Site>> openLines_;
};

/// The first difference between the final buffers.
std::optional<Difference> compareBuffers(const Outcome& a, const Outcome& b, const Tolerance& tolerance);
/// A line that one printed more often than the other.
std::optional<Difference> comparePrintedLines(const Outcome& a, const Outcome& b);

} // namespace ptxi::trace
