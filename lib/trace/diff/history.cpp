#include "trace/diff/history.h"

#include "trace/describe.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <set>
#include <span>

namespace ptxi::trace {
namespace {

std::size_t footprintOf(const Step& step) {
  return sizeof step + step.text.size() + step.writes.size() * sizeof(Write) + step.accesses.size() * sizeof(Access);
}

std::set<std::string> wordsOf(std::string_view instruction) {
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(instruction, words, " @!,;|+-[]{}()");
  return {words.begin(), words.end()};
}

} // namespace

Moment momentOf(const Launch& launch, const Step& step, unsigned lane) {
  return {launch.file, step.at.line, step.source, step.text, describeEffects(launch, step, lane)};
}

void History::add(const Step& step) {
  constexpr std::size_t kMostBytes = 8 << 20;
  Step oldest; // Its storage serves again.
  for (bytes_ += footprintOf(step); bytes_ > kMostBytes && !steps_.empty(); steps_.pop_front()) {
    bytes_ -= footprintOf(steps_.front());
    oldest = std::move(steps_.front());
  }
  steps_.push_back(std::move(oldest));
  steps_.back() = step;

  // The storage that is next to serve again has long left the cache.
  constexpr std::size_t kCacheLine = 64;
  const Step& next = steps_.front();
  __builtin_prefetch(next.text.data(), 1);
  const std::span<const std::byte> writes = std::as_bytes(std::span(next.writes));
  for (std::size_t at = 0; at < std::min(writes.size(), sizeof(Write)); at += kCacheLine)
    __builtin_prefetch(&writes[at], 1);
}

void History::explain(Side& side, const Launch& launch, unsigned context) const {
  if (!side.thread || context == 0)
    return;
  const Thread& thread = *side.thread;
  std::set<std::string> unexplained = wordsOf(side.at.instruction);
  for (const Step& step : llvm::reverse(steps_)) {
    if (step.at.block != thread.block || step.at.warp != thread.warp || !hasLane(step.at.lanes, thread.lane))
      continue;
    bool madeOperand = false;
    for (const Write& write : step.writes)
      madeOperand |= write.values.has(thread.lane) && unexplained.erase(write.name) != 0;
    if (madeOperand || side.history.size() < context)
      side.history.push_back(momentOf(launch, step, thread.lane));
  }
  std::ranges::reverse(side.history);
}

} // namespace ptxi::trace
