#include "trace/view/page.h"

#include "support/text.h"
#include "trace/format/reader.h"
#include "trace/view/drawing.h"
#include "trace/view/template.h"

#include <filesystem>
#include <set>

namespace ptxi::trace {
namespace {

std::string pageHolding(std::string_view json) {
  constexpr std::string_view kPlaceholder = "TRACE_DATA";
  const std::string_view page = pageTemplate();
  const std::size_t place = page.find(kPlaceholder);
  std::string html(page.substr(0, place));
  html.reserve(page.size() + json.size());
  for (const char character : json) {
    if (character == '<') // Within a script element, nothing else can begin what the HTML parser acts on.
      html += "\\u003c";
    else
      html += character;
  }
  return html.append(page.substr(place + kPlaceholder.size()));
}

bool canBeReadAgain(const std::string& path) {
  std::error_code ignored;
  return path != "-" && std::filesystem::is_regular_file(path, ignored);
}

Drawing drawingOf(const std::string& path, const PageOptions& options, const std::string& title = {}) {
  Drawing drawing(options, title);
  Reader(path).copyTo(drawing);
  return drawing;
}

/// Begins later than the trace does, if that is what it takes to have the step on the page.
Drawing drawingAround(const std::string& path, PageOptions options, std::uint64_t step, const std::string& title = {}) {
  if (Drawing drawing = drawingOf(path, options, title); drawing.reaches(step))
    return drawing;
  options.firstStep = step - std::min(step, options.stepLimit / 2);
  return drawingOf(path, options, title);
}

/// As a Selection names them.
std::string blocksOf(const std::vector<Site>& sites) {
  std::set<std::string> blocks;
  for (const Site& site : sites)
    if (site.lanes != 0)
      blocks.insert(concat(site.block.x, ':', site.block.y, ':', site.block.z));
  std::string list;
  for (const std::string& block : blocks)
    list += concat(list.empty() ? "" : ",", block);
  return list;
}

} // namespace

Page drawTrace(const std::string& path, const PageOptions& options) {
  Drawing drawing = drawingOf(path, options);
  std::vector<Site> sites;
  for (const Finding& finding : drawing.findings())
    sites.insert(sites.end(), {finding.at, finding.other});
  const bool narrows = options.selection == Selection{} && options.firstStep == 0 && canBeReadAgain(path) &&
                       !std::ranges::all_of(sites, [&](const Site& site) { return drawing.reaches(site.step); });
  if (narrows)
    drawing = drawingAround(path, {{.blocks = blocksOf(sites)}, options.stepLimit}, sites.front().step);
  return {pageHolding(concat(R"({"traces":[)", drawing.json(), "]}")), drawing.stepsLeftOut(), narrows};
}

Page drawDifference(const Verdict& verdict, const std::array<std::string, 2>& paths) {
  const std::array<Side, 2>& sides = verdict.difference->sides;
  std::vector<Site> sites;
  for (const Side& side : sides)
    if (side.thread)
      sites.push_back({.block = side.thread->block, .lanes = laneBit(side.thread->lane)});
  PageOptions options{{.blocks = blocksOf(sites)}};
  options.stepLimit /= paths.size();

  Page page;
  JsonList traces;
  JsonList steps;
  for (std::size_t side = 0; side < paths.size(); ++side) {
    if (!canBeReadAgain(paths[side]))
      throw Error(Status::Invalid, "to draw a difference, ptxi must read the trace again; save it to a file first",
                  {.file = sides[side].trace});
    const Drawing drawing = drawingAround(paths[side], options, sides[side].step, sides[side].trace);
    traces.add(drawing.json());
    steps.add(concat(sides[side].step));
    page.stepsLeftOut += drawing.stepsLeftOut();
  }
  page.html = pageHolding(
      concat(R"({"traces":)", traces.json(), R"(,"verdict":)", toJson(verdict), R"(,"steps":)", steps.json(), '}'));
  return page;
}

} // namespace ptxi::trace
