#include "support/text.h"
#include "trace/diff/outcome.h"
#include "trace/diff/step_matcher.h"
#include "trace/format/json_string.h"

#include <algorithm>
#include <cstring>

namespace ptxi::trace {
namespace {

using Contents = Outcome::Contents;

/// 0 past the end.
std::uint64_t elementIn(const std::vector<std::uint8_t>& bytes, std::size_t offset, unsigned size) {
  std::uint64_t value = 0;
  if (offset < bytes.size())
    std::memcpy(&value, &bytes[offset], std::min<std::size_t>(size, bytes.size() - offset));
  return value;
}

Side sideOfElement(const Outcome& outcome, const Contents& contents, ir::Type type, std::size_t index) {
  const unsigned size = ir::bytesOf(type);
  const std::uint64_t value = elementIn(contents.bytes, index * size, size);
  const std::uint64_t undefined = elementIn(contents.undefined, index * size, size);
  const std::optional<Side> writer = outcome.lastWriter(contents.name, index * size);
  const Header& header = outcome.party().header;
  const bool knowsAllStores = !header.fromGpu() && header.filter == Selection{};
  const char* const who = writer ? (knowsAllStores ? ", last written here" : ", last written here as far as was traced")
                                 : (knowsAllStores ? ", which no thread wrote" : "");
  Side side = writer.value_or(outcome.party().sideSaying({}));
  side.at.effects = concat(contents.name, '[', index, "] = ", showValue(type, value, 2 * size, undefined), who);
  side.value = showBits(value, 2 * size);
  return side;
}

std::optional<Difference> compareContents(const Outcome& a, const Contents& x, const Outcome& b, const Contents& y,
                                          const Tolerance& tolerance) {
  if (x.bytes.size() != y.bytes.size())
    return Difference{
        "buffer",
        concat(x.name, " differs in size"),
        {a.party().sideSaying(counted(x.bytes.size(), "byte")), b.party().sideSaying(counted(y.bytes.size(), "byte"))}};
  // The interpreter's undefined bytes are the same on every run; a GPU's are whatever its memory held.
  const bool withGpu = involvesGpu(a.party(), b.party());
  const unsigned size = ir::bytesOf(x.type);
  std::size_t first = 0;
  std::uint64_t count = 0;
  for (std::size_t offset = 0; offset < x.bytes.size(); offset += size) {
    const std::uint64_t p = elementIn(x.bytes, offset, size);
    const std::uint64_t q = elementIn(y.bytes, offset, size);
    const std::uint64_t ignored =
        withGpu ? elementIn(x.undefined, offset, size) | elementIn(y.undefined, offset, size) : 0;
    if (((p ^ q) & ~ignored) != 0 && !tolerance.admits(x.type, p, q) && count++ == 0)
      first = offset;
  }
  if (count == 0)
    return std::nullopt;
  return Difference{"buffer",
                    concat(x.name, '[', first / size, "] differs",
                           describeDistance(x.type, elementIn(x.bytes, first, size), elementIn(y.bytes, first, size)),
                           count > 1 ? concat("; ", count, " of the ", x.bytes.size() / size, " elements do") : ""),
                    {sideOfElement(a, x, x.type, first / size), sideOfElement(b, y, x.type, first / size)}};
}

/// A buffer of `a` that `b` lacks. Only the interpreter knows which of a module's variables were written.
const Contents* surplusBuffer(const Outcome& a, const Outcome& b) {
  const auto isVariable = [&](const Contents& contents) {
    return std::ranges::any_of(a.party().launch.memory,
                               [&](const Region& region) { return region.name == contents.name && region.line != 0; });
  };
  const bool withGpu = involvesGpu(a.party(), b.party());
  for (const Contents& contents : a.buffers())
    if (!b.find(contents.name) && !(withGpu && isVariable(contents)))
      return &contents;
  return nullptr;
}

/// The first line that `a` printed more often than `b`, if any.
const std::pair<const std::string, Outcome::PrintedLine>* surplusLine(const Outcome& a, const Outcome& b) {
  for (const auto& line : a.lines())
    if (const auto other = b.lines().find(line.first);
        other == b.lines().end() || other->second.count < line.second.count)
      return &line;
  return nullptr;
}

Side sideOfLines(const Outcome& own, const Outcome& other) {
  const auto* line = surplusLine(own, other);
  if (!line)
    return own.party().sideSaying("prints nothing in its place");
  const auto others = other.lines().find(line->first);
  Side side = line->second.first;
  side.at.effects = concat("prints ", jsonString(line->first));
  if (others != other.lines().end())
    side.at.effects += concat(' ', counted(line->second.count, "time"), " against ", others->second.count);
  return side;
}

class ResultComparer final : public Comparer {
public:
  ResultComparer(Reader& reference, Party other, const CompareOptions& options)
      : Comparer(reference, std::move(other), options), a_(parties_[0]), b_(parties_[1]) {}

  void take(const Event& event) override {
    b_.take(event);
    if (!std::holds_alternative<End>(event))
      return;
    while (!reference_.ended())
      a_.take(reference_.next());
    noteIfStopped(parties_[0], reference_.next());
    noteIfStopped(parties_[1], event);
    verdict_.difference = compareBuffers(a_, b_, options_.tolerance);
    if (!differs())
      verdict_.difference = comparePrintedLines(a_, b_);
    if (!differs() && a_.buffers().empty() && a_.lines().empty())
      verdict_.notes.emplace_back("neither run left a buffer or printed anything, and registers are not results");
  }

private:
  std::string extent() const override {
    std::uint64_t lines = 0;
    for (const auto& [text, line] : a_.lines())
      lines += line.count;
    return concat(counted(a_.buffers().size(), "buffer"), " and ", counted(lines, "printed line"));
  }

  Outcome a_;
  Outcome b_;
};

} // namespace

std::optional<Difference> compareBuffers(const Outcome& a, const Outcome& b, const Tolerance& tolerance) {
  for (const Contents& contents : a.buffers())
    if (const Contents* other = b.find(contents.name))
      if (auto difference = compareContents(a, contents, b, *other, tolerance))
        return difference;
  const Contents* surplus = surplusBuffer(a, b) ? surplusBuffer(a, b) : surplusBuffer(b, a);
  if (!surplus)
    return std::nullopt;
  const auto sideOf = [&](const Outcome& outcome) {
    return outcome.party().sideSaying(outcome.find(surplus->name) ? "has it"
                                                                  : "has no buffer or written variable of that name");
  };
  return Difference{"buffer", concat("only one side has ", surplus->name), {sideOf(a), sideOf(b)}};
}

std::optional<Difference> comparePrintedLines(const Outcome& a, const Outcome& b) {
  if (!surplusLine(a, b) && !surplusLine(b, a))
    return std::nullopt;
  return Difference{"printf", "the printed lines differ", {sideOfLines(a, b), sideOfLines(b, a)}};
}

std::unique_ptr<Comparer> compareByResults(Reader& reference, Party other, const CompareOptions& options) {
  return std::make_unique<ResultComparer>(reference, std::move(other), options);
}

} // namespace ptxi::trace
