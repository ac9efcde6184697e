#include "trace/diff/verdict.h"

#include "support/diagnostic.h"
#include "support/style.h"
#include "support/text.h"
#include "trace/describe.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace ptxi::trace {
namespace {

std::string placeOf(const Moment& moment) {
  if (moment.line == 0)
    return {};
  return concat(moment.file.empty() ? "line " : moment.file + ':', moment.line,
                moment.source.empty() ? "" : concat(" (", moment.source, ')'));
}

std::string renderThread(const Thread& thread) {
  return concat("thread ", describe(thread.position), " of block ", describe(thread.block), ", lane ", thread.lane,
                " of warp ", thread.warp);
}

std::string renderHistory(const std::vector<Moment>& history) {
  constexpr std::size_t kWidestColumn = 48;
  std::size_t placeWidth = 0;
  std::size_t textWidth = 0;
  for (const Moment& moment : history) {
    placeWidth = std::max(placeWidth, placeOf(moment).size());
    textWidth = std::max(textWidth, std::min(moment.instruction.size(), kWidestColumn));
  }
  std::string text;
  for (const Moment& moment : history) {
    const std::string line = concat(leftAligned(placeOf(moment), placeWidth + 2),
                                    leftAligned(moment.instruction, textWidth), "  ", moment.effects);
    text += concat("    ", trim(line), '\n');
  }
  return text;
}

std::string renderSide(const Side& side, bool colour) {
  std::string text = concat(styled(printable(side.trace) + ':', "1", colour),
                            side.thread ? ' ' + renderThread(*side.thread) : "", '\n');
  if (const std::string place = placeOf(side.at); !place.empty())
    text += concat("    ", printable(trim(concat(place, "  ", side.at.instruction))), '\n');
  if (!side.at.effects.empty())
    text += concat("    ", styled(printable(side.at.effects), "33", colour), '\n');
  if (!side.history.empty())
    text += concat("  the steps that led there:\n", printable(renderHistory(side.history)));
  return text;
}

using Json = nlohmann::ordered_json;

void addText(Json& object, const char* key, const std::string& text) {
  if (!text.empty())
    object[key] = text;
}

void addMoment(Json& object, const Moment& moment) {
  if (moment.line != 0) {
    addText(object, "file", moment.file);
    object["line"] = moment.line;
  }
  addText(object, "source", moment.source);
  addText(object, "text", moment.instruction);
  addText(object, "effects", moment.effects);
}

Json sideJson(const Side& side) {
  Json object = {{"trace", side.trace}};
  if (const auto& thread = side.thread) {
    object["block"] = {thread->block.x, thread->block.y, thread->block.z};
    object["thread"] = {thread->position.x, thread->position.y, thread->position.z};
    object["warp"] = thread->warp;
    object["lane"] = thread->lane;
  }
  addMoment(object, side.at);
  addText(object, "value", side.value);
  Json& history = object["history"] = Json::array();
  for (const Moment& moment : side.history)
    addMoment(history.emplace_back(Json::object()), moment);
  return object;
}

} // namespace

Thread Thread::of(const Launch& launch, const Site& site, unsigned lane) {
  return {site.block, launch.block.positionOf(std::uint64_t{site.warp} * kWarpSize + lane), site.warp, lane};
}

std::string render(const Verdict& verdict, bool colour) {
  std::string text;
  if (const auto& difference = verdict.difference) {
    text = concat(styled(concat("different by ", nameOf(verdict.by), ':'), "1;31", colour), ' ',
                  printable(difference->message), '\n');
    for (const Side& side : difference->sides)
      text += renderSide(side, colour);
  } else {
    text = concat(styled(concat("the same by ", nameOf(verdict.by), ':'), "1;32", colour), ' ', verdict.compared, '\n');
  }
  for (const std::string& note : verdict.notes)
    text += render(Diagnostic{.severity = Severity::Note, .message = note}, colour);
  return text;
}

std::string toJson(const Verdict& verdict) {
  Json object = {{"format", "ptxi-diff"},        {"version", 1},
                 {"by", nameOf(verdict.by)},     {"same", !verdict.difference},
                 {"compared", verdict.compared}, {"notes", verdict.notes}};
  if (const auto& difference = verdict.difference)
    object["difference"] = {{"kind", difference->kind},
                            {"message", difference->message},
                            {"a", sideJson(difference->sides[0])},
                            {"b", sideJson(difference->sides[1])}};
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace ptxi::trace
