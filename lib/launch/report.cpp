#include "launch/report.h"

#include "support/text.h"

#include <nlohmann/json.hpp>

namespace ptxi::launch {
namespace {

using Json = nlohmann::ordered_json;

void addPlace(Json& object, const Location& location) {
  if (location.line == 0)
    return;
  object["file"] = location.file;
  object["line"] = location.line;
  object["column"] = location.column;
}

Json findingJson(const findings::Finding& finding) {
  Json object = {{"kind", nameOf(finding.kind)},
                 {"severity", nameOf(finding.severity)},
                 {"line", finding.location.line},
                 {"message", finding.message}};
  addPlace(object, finding.location);
  if (finding.source.line != 0)
    addPlace(object["source"], finding.source);
  object["kernel"] = finding.kernel;
  object["block"] = {finding.block.x, finding.block.y, finding.block.z};
  object["warp"] = finding.warp;
  object["lanes"] = hex(finding.lanes, 8);
  object["count"] = finding.count;
  object["notes"] = Json::array();
  for (const Note& note : finding.notes) {
    object["notes"].push_back({{"message", note.message}});
    addPlace(object["notes"].back(), note.location);
  }
  return object;
}

Json statisticsJson(const machine::Statistics& statistics) {
  return {{"warp_instructions", statistics.warpInstructions},
          {"thread_instructions", statistics.threadInstructions},
          {"divergent_branches", statistics.divergentBranches}};
}

} // namespace

void Report::add(const schedule::Outcome& outcome, std::string_view kernel, std::string_view arch,
                 const schedule::RunOptions& options) {
  entries_.push_back({{.end = outcome.end, .findings = outcome.findings, .statistics = outcome.statistics},
                      std::string(kernel),
                      std::string(arch),
                      options.schedule,
                      options.seed});
}

std::string Report::json() const {
  constexpr std::string_view kEndNames[] = {"completed", "faulted", "gave-up", "interrupted"};
  Json findings = Json::array();
  Json launches = Json::array();
  machine::Statistics total;
  for (const Entry& entry : entries_) {
    for (const findings::Finding& finding : entry.outcome.findings) {
      findings.push_back(findingJson(finding));
      findings.back()["launch"] = launches.size();
    }
    const machine::Statistics& statistics = entry.outcome.statistics;
    total.warpInstructions += statistics.warpInstructions;
    total.threadInstructions += statistics.threadInstructions;
    total.divergentBranches += statistics.divergentBranches;
    launches.push_back({{"kernel", entry.kernel},
                        {"arch", entry.arch},
                        {"schedule", schedule::kScheduleNames[static_cast<std::size_t>(entry.schedule)]},
                        {"seed", entry.seed},
                        {"end", kEndNames[static_cast<std::size_t>(entry.outcome.end)]},
                        {"stats", statisticsJson(statistics)}});
  }
  for (const findings::Finding& finding : hostFindings_)
    findings.push_back(findingJson(finding));
  const Json report = {{"format", "ptxi-report"},
                       {"version", 1},
                       {"findings", findings},
                       {"stats", statisticsJson(total)},
                       {"launches", launches}};
  return report.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace ptxi::launch
