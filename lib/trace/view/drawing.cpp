#include "trace/view/drawing.h"

#include "support/text.h"
#include "trace/describe.h"
#include "trace/format/json_string.h"
#include "trace/format/writer.h"
#include "trace/view/effects.h"

namespace ptxi::trace {
namespace {

/// Without its warp, an event is the same in most of them.
std::string anonymousJson(Event event) {
  if (Site* site = siteOf(event))
    *site = {.line = site->line, .lanes = site->lanes};
  return toJson(event);
}

/// Returns whether any of the lanes waited.
bool endWaits(std::vector<Wait>& waits, LaneMask lanes) {
  bool any = false;
  for (Wait& wait : waits) {
    any |= (wait.at.lanes & lanes) != 0;
    wait.at.lanes &= ~lanes;
  }
  std::erase_if(waits, [](const Wait& wait) { return wait.at.lanes == 0; });
  return any;
}

} // namespace

Drawing::Drawing(const PageOptions& options, std::string title)
    : options_(options), filter_(options.selection), title_(std::move(title)) {}

void Drawing::write(const Event& event) {
  if (const auto* header = std::get_if<Header>(&event))
    header_ = *header;
  const bool kept = filter_.keeps(event, launch_.grid);
  if (const Launch* launch = launchOf(event)) {
    beginLaunch(*launch);
  } else if (const auto* source = std::get_if<Source>(&event)) {
    for (const std::string& line : source->lines)
      names_.addFrom(line);
    sources_.add(concat('[', file_, ',', toJson(event), ']'));
  } else if (const auto* step = std::get_if<Step>(&event)) {
    takeStep(*step, kept);
  } else if (const auto* finding = std::get_if<Finding>(&event)) {
    takeFinding(*finding);
  } else if (const auto* end = std::get_if<End>(&event)) {
    takeEnd(*end);
  } else if (const Site* site = siteOf(event); site != nullptr && stepsAfter_ == 0) {
    takeMark(event, *site, kept && hasBegun());
  }
}

void Drawing::beginLaunch(const Launch& launch) {
  launch_ = launch;
  ++launchNumber_;
  file_ = files_.indexOf(jsonString(launch.file));
  names_.addFrom(launch.kernel);
  for (const Region& region : launch.memory)
    names_.addFrom(region.name);
}

Drawing::Strip* Drawing::stripAt(const Site& site) {
  if (site.lanes == 0 || !filter_.keeps(Site{site.block, site.warp, 0, site.lanes}, launch_.grid))
    return nullptr;
  const auto [entry, isNew] = strips_.try_emplace({launchNumber_, site.block.z, site.block.y, site.block.x, site.warp});
  Strip& strip = entry->second;
  if (isNew) {
    const std::uint64_t threads = launch_.block.volume();
    const std::uint64_t before = std::min(threads, std::uint64_t{site.warp} * kWarpSize);
    strip.present = strip.alive = firstLanes(std::min<std::uint64_t>(threads - before, kWarpSize));
  }
  return &strip;
}

std::size_t Drawing::stateOf(Strip& strip) {
  if (!strip.state) {
    JsonList waits;
    for (const Wait& wait : strip.waits)
      waits.add(anonymousJson(wait));
    strip.state = states_.indexOf(concat('[', strip.alive, ',', waits.json(), ']'));
  }
  return *strip.state;
}

void Drawing::addColumn(Strip& strip, Column column, const Step& step) {
  if (strip.length++ == 0)
    strip.launch = launches_.indexOf(concat('[', file_, ',', toJson(launch_), ']'));
  const std::size_t instruction =
      instructions_.indexOf(concat('[', file_, ',', step.at.line, ',', jsonString(step.text), ',',
                                   jsonString(step.source), ',', static_cast<unsigned>(column), ']'));
  strip.columns.add(concat(time_++, ',', steps_, ',', instruction, ',', step.at.lanes, ',', step.executed, ',',
                           effects_.indexOf(packEffects(step, launch_.banks)), ',', stateOf(strip)));
  strip.last = step.at;
}

void Drawing::takeStep(const Step& step, bool kept) {
  ++steps_;
  if (isFull()) {
    stepsAfter_ += kept ? 1 : 0;
    return;
  }
  Strip* strip = stripAt(step.at);
  if (strip == nullptr)
    return;
  if (kept && hasBegun()) {
    addColumn(*strip, Column::Step, step);
    lastStep_ = steps_;
    ++stepsDrawn_;
  } else {
    stepsBefore_ += kept ? 1 : 0;
    strip->last = {};
  }
  if (endWaits(strip->waits, step.at.lanes))
    strip->state.reset();
}

void Drawing::takeMark(const Event& event, const Site& site, bool kept) {
  Strip* strip = stripAt(site);
  if (strip == nullptr)
    return;
  const bool hasColumn = strip->last.line == site.line && (strip->last.lanes & site.lanes) != 0;
  if (const auto* wait = std::get_if<Wait>(&event)) {
    if (kept && !hasColumn && !isFull())
      addColumn(*strip, Column::Arrival, {.at = site, .source = wait->source});
    endWaits(strip->waits, site.lanes);
    strip->waits.push_back(*wait);
    strip->state.reset();
    return;
  }
  if (std::holds_alternative<Exit>(event)) {
    strip->alive &= ~site.lanes;
    endWaits(strip->waits, site.lanes);
    strip->state.reset();
  }
  if (const auto* async = std::get_if<Async>(&event); kept && async && async->action == "issue" && !hasColumn) {
    if (isFull())
      return;
    addColumn(*strip, Column::Issue, {.at = site, .executed = site.lanes});
  }
  if (kept && strip->length != 0)
    addMark(*strip, event);
}

void Drawing::addMark(Strip& strip, const Event& event) {
  Event bare = event;
  std::string effects = packEffects(Step{}, launch_.banks);
  if (auto* async = std::get_if<Async>(&bare)) {
    effects = packEffects(*async, launch_.banks);
    async->accesses.clear();
  }
  const std::size_t mark = marks_.indexOf(concat('[', anonymousJson(bare), ',', jsonString(describe(event)), ']'));
  strip.marks.add(concat(strip.length, ',', time_, ',', mark, ',', effects_.indexOf(std::move(effects))));
}

void Drawing::takeFinding(const Finding& finding) {
  findings_.emplace_back(finding).at.step = steps_;
  findingsJson_.add(concat('[', launchNumber_, ',', file_, ',', steps_, ',', toJson(finding), ']'));
}

void Drawing::takeEnd(const End& end) {
  end_ = end;
  for (const Wait& wait : end.waits)
    if (Strip* strip = stripAt(wait.at)) {
      endWaits(strip->waits, wait.at.lanes);
      strip->waits.push_back(wait);
      strip->state.reset();
    }
  for (const Wait& wait : end.waits)
    if (Strip* strip = stripAt(wait.at))
      addColumn(*strip, Column::Stop, {.at = wait.at, .source = wait.source});
  for (auto& [key, strip] : strips_)
    stateOf(strip);
}

std::string Drawing::json() const {
  JsonList strips;
  for (const auto& [key, strip] : strips_)
    if (const auto [launch, z, y, x, warp] = key; strip.length != 0)
      strips.add(concat(R"({"launchNumber":)", launch, R"(,"launch":)", strip.launch, R"(,"block":[)", x, ',', y, ',',
                        z, R"(],"warp":)", warp, R"(,"present":)", strip.present, R"(,"lastState":)",
                        strip.state.value_or(0), R"(,"columns":)", strip.columns.json(), R"(,"marks":)",
                        strip.marks.json(), '}'));
  JsonList filters;
  for (const Selection& selection : {header_.filter, options_.selection})
    if (selection != Selection{})
      filters.add(jsonString(describe(selection)));
  return concat(R"({"title":)", jsonString(title_), R"(,"signature":)", jsonString(demangle(header_.launch.kernel)),
                R"(,"launchCount":)", launchNumber_, R"(,"filters":)", filters.json(), R"(,"stepsDrawn":)", stepsDrawn_,
                R"(,"stepsBefore":)", stepsBefore_, R"(,"stepsAfter":)", stepsAfter_, R"(,"header":)", toJson(header_),
                R"(,"end":)", toJson(end_), R"(,"files":)", files_.json(), R"(,"sources":)", sources_.json(),
                R"(,"names":)", names_.json(), R"(,"launches":)", launches_.json(), R"(,"instructions":)",
                instructions_.json(), R"(,"effects":)", effects_.json(), R"(,"states":)", states_.json(),
                R"(,"marks":)", marks_.json(), R"(,"strips":)", strips.json(), R"(,"findings":)", findingsJson_.json(),
                '}');
}

} // namespace ptxi::trace
