#include "trace/filter.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

namespace ptxi::trace {
namespace {

bool isStructural(std::string_view kind) {
  return kind == Header::kName || kind == Launch::kName || kind == Overflow::kName || kind == End::kName;
}

std::vector<std::string_view> itemsOf(std::string_view list) {
  std::vector<std::string_view> items;
  if (!list.empty())
    for (const std::string_view item : split(list, ','))
      items.push_back(trim(item));
  return items;
}

ir::Dim3 parsePosition(std::string_view item) {
  const std::vector<std::string_view> parts = split(item, ':');
  std::array<std::uint32_t, 3> position{};
  for (std::size_t axis = 0; axis < parts.size(); ++axis)
    if (axis >= position.size() || llvm::StringRef(parts[axis]).getAsInteger(10, position[axis]))
      throw Error(Status::Invalid, concat(quote(item), " is not the position of a block; write X:Y or X:Y:Z"));
  return {position[0], position[1], position[2]};
}

std::string parseKind(std::string_view item) {
  if (llvm::is_contained(eventNames(), item))
    return std::string(item);
  std::vector<std::string> choices;
  for (const std::string_view name : eventNames())
    if (!isStructural(name))
      choices.emplace_back(name);
  throw Error(Status::Invalid, concat("unknown kind of event ", quote(item), "; choose from ", listed(choices, "and")));
}

} // namespace

Filter::Filter(Selection selection) : selection_(std::move(selection)) {
  for (const std::string_view item : itemsOf(selection_.blocks)) {
    if (item.find(':') != std::string_view::npos)
      blockPositions_.push_back(parsePosition(item));
    else
      blocks_.push_back(parseRange(item, "block"));
  }
  for (const std::string_view item : itemsOf(selection_.warps))
    warps_.push_back(parseRange(item, "warp"));
  for (const std::string_view item : itemsOf(selection_.lines))
    lines_.push_back(parseRange(item, "line"));
  for (const std::string_view item : itemsOf(selection_.events))
    events_.push_back(parseKind(item));
}

Filter::Range Filter::parseRange(std::string_view item, std::string_view what) {
  const std::vector<std::string_view> ends = split(item, '-');
  Range range;
  if (ends.size() > 2 || llvm::StringRef(ends.front()).getAsInteger(10, range.first) ||
      llvm::StringRef(ends.back()).getAsInteger(10, range.last) || range.last < range.first)
    throw Error(Status::Invalid, concat(quote(item), " is not a ", what, "'s number or a range such as 4-7"));
  return range;
}

bool Filter::covers(const std::vector<Range>& ranges, std::uint64_t number) {
  return llvm::any_of(ranges, [&](Range range) { return range.first <= number && number <= range.last; });
}

bool Filter::keepsKind(std::string_view name) const {
  return events_.empty() || isStructural(name) || llvm::is_contained(events_, name);
}

bool Filter::keeps(const Site& site, ir::Dim3 grid) const {
  const bool block = selection_.blocks.empty() || covers(blocks_, grid.indexOf(site.block)) ||
                     llvm::is_contained(blockPositions_, site.block);
  const bool warp = warps_.empty() || covers(warps_, site.warp);
  const bool line = lines_.empty() || site.line == 0 || covers(lines_, site.line);
  return line && (site.lanes == 0 || (block && warp));
}

bool Filter::keeps(const Event& event, ir::Dim3 grid) const {
  const Site* site = siteOf(event);
  return keepsKind(nameOf(event)) && (!site || keeps(*site, grid));
}

void FilteredSink::write(const Event& event) {
  if (const Launch* launch = launchOf(event))
    grid_ = launch->grid;
  if (const auto* header = std::get_if<Header>(&event); header && filter_.selection() != Selection{}) {
    Header narrowed = *header;
    narrowed.filter = filter_.selection();
    next_.write(narrowed);
  } else if (filter_.keeps(event, grid_)) {
    steps_ += std::holds_alternative<Step>(event) ? 1 : 0;
    next_.write(event);
  }
}

std::string describe(const Selection& selection) {
  std::vector<std::string> parts;
  for (const auto& [name, list] : {std::pair{"blocks ", selection.blocks}, std::pair{"warps ", selection.warps},
                                   std::pair{"lines ", selection.lines}, std::pair{"events ", selection.events}})
    if (!list.empty())
      parts.push_back(name + list);
  return parts.empty() ? "everything" : listed(parts, "and");
}

} // namespace ptxi::trace
