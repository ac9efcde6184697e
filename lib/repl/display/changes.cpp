#include "repl/display/changes.h"

#include "repl/display/display.h"
#include "repl/state/objects.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

std::string describeMasks(std::span<const LaneMask> warps) {
  if (warps.size() == 1)
    return describeLanes(warps[0]);
  std::string text;
  for (unsigned warp = 0; warp < warps.size(); ++warp)
    if (warps[warp] != 0)
      text += concat(text.empty() ? "threads " : ", ", laneRanges(warps[warp], warp * kWarpSize));
  return text;
}

/// Says which threads did not write the value. Scattered lanes are easier to read as a strip.
std::string offMark(const Change& change, const State& state) {
  constexpr std::size_t kLongestList = 30;
  std::vector<LaneMask> off;
  for (unsigned warp = 0; warp < change.written.size(); ++warp)
    off.push_back(state.presentLanes(warp) & ~change.written[warp]);
  if (std::ranges::all_of(off, std::logical_not()))
    return "";
  const std::string list = describeMasks(off);
  return concat(
      "   (off: ",
      list.size() <= kLongestList || off.size() > 1 ? shortened(list, kLongestList) : "mask " + hex(off[0], 8), ')');
}

struct Stretch {
  std::string name;
  std::uint64_t first = 0;
  std::vector<Held> elements;
  const Buffer* buffer = nullptr;
};

/// From the first element that differs to the last.
std::optional<Stretch> changedStretch(const Buffer& buffer, const Buffer* old) {
  constexpr std::uint64_t kLongestShown = 1 << 16;
  const auto differs = [&](std::uint64_t index) {
    const Held now = buffer.contents->element(buffer.type, index);
    const Held was = old != nullptr ? old->contents->element(buffer.type, index) : Held();
    return now.isDefined() ? !was.isDefined() || now.bits != was.bits : was.isDefined();
  };
  std::uint64_t first = 0;
  std::uint64_t end = buffer.count();
  const std::uint64_t page = PagedBytes::kPageBytes / ir::bytesOf(buffer.type);
  const auto isShared = [&](std::uint64_t index) {
    return old != nullptr && buffer.contents->sharesPage(*old->contents, index * ir::bytesOf(buffer.type));
  };
  while (first < end && !differs(first))
    first = isShared(first) ? std::min(end, (first / page + 1) * page) : first + 1;
  while (first < end && !differs(end - 1))
    end = isShared(end - 1) ? (end - 1) / page * page : end - 1;
  if (first == end)
    return std::nullopt;
  end = std::min(end, first + kLongestShown);
  Stretch stretch = {
      concat(buffer.name, '[', first, end - first > 1 ? concat("..", end - 1) : "", ']'), first, {}, &buffer};
  for (std::uint64_t index = first; index < end; ++index)
    stretch.elements.push_back(buffer.contents->element(buffer.type, index));
  return stretch;
}

std::vector<Stretch> changedMemory(const Buffers& before, const State& state) {
  std::vector<Stretch> stretches;
  for (const Buffer& buffer : state.buffers) {
    if (buffer.name.empty() || buffer.isFreed || buffer.space == ir::Space::Local)
      continue;
    const auto old = std::ranges::find_if(before, [&](const Buffer& other) {
      return other.name == buffer.name && other.address == buffer.address && other.size == buffer.size;
    });
    if (old != before.end() && old->contents == buffer.contents)
      continue;
    if (std::optional<Stretch> stretch = changedStretch(buffer, old == before.end() ? nullptr : &*old))
      stretches.push_back(std::move(*stretch));
  }
  return stretches;
}

} // namespace

std::vector<Held> threadsOf(const Value& value, unsigned count) {
  std::vector<Held> threads(count);
  for (unsigned thread = 0; thread < count; ++thread)
    threads[thread] = value.at(thread);
  return threads;
}

std::vector<Held> lanesOf(const Value& value, unsigned warp, unsigned count) {
  std::vector<Held> lanes(kWarpSize);
  for (unsigned lane = 0; lane < kWarpSize && warp * kWarpSize + lane < count; ++lane)
    lanes[lane] = value.at(warp * kWarpSize + lane);
  return lanes;
}

std::string describeThreadsIn(const Value& predicate) {
  std::vector<LaneMask> warps;
  for (unsigned warp = 0; warp * kWarpSize < predicate.threads.size(); ++warp)
    warps.push_back(predicate.trueLanes(warp));
  return describeMasks(warps);
}

void showChanges(std::span<const Change> changes, const Buffers& before, const State& state, unsigned warp,
                 Console& console, std::string_view event) {
  constexpr std::size_t kLeastRoom = 24;
  const std::vector<Stretch> stretches = changedMemory(before, state);
  std::size_t column = 3;
  for (const Change& change : changes)
    column = std::max(column, change.name.size());
  for (const Stretch& stretch : stretches)
    column = std::max(column, stretch.name.size());
  column = std::min<std::size_t>(column, console.width() / 3) + 2;
  const auto roomAfter = [&](std::size_t taken) {
    return std::max(kLeastRoom + taken, std::size_t{console.width()} - 1) - taken;
  };

  for (const Change& change : changes) {
    const std::vector<Held> threads = threadsOf(change.value, state.threads);
    const std::string name = leftAligned(change.name + ' ', column);
    const std::string off = offMark(change, state) + std::string(change.value.isDoubtful ? kDoubtMark : "");
    const std::string summary =
        summarise(threads, viewFor(change.value.view, threads), roomAfter(name.size() + off.size()));
    console.value(event, change.name, change.value.view, lanesOf(change.value, warp, state.threads),
                  concat(name, summary, off, '\n'));
  }
  for (const Stretch& stretch : stretches) {
    const std::string name = leftAligned(stretch.name + ' ', column);
    const ir::Type type = stretch.buffer->type;
    if (stretch.buffer->object == Buffer::Object::Mbarrier && stretch.elements.size() == 1) {
      console.memory(stretch.buffer->name, type, stretch.first, stretch.elements,
                     concat(stretch.name, '\n', describeMbarrier(stretch.elements[0])));
      continue;
    }
    console.memory(
        stretch.buffer->name, type, stretch.first, stretch.elements,
        concat(name, abridge(stretch.elements, viewFor(type, stretch.elements), roomAfter(name.size())), '\n'));
  }
}

} // namespace ptxi::repl
