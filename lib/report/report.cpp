#include "report/report.h"

#include "report/finding_json.h"

#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

namespace ptxi::report {
namespace {

Json statisticsJson(const machine::Statistics& statistics) {
  return {{"warp_instructions", statistics.warpInstructions},
          {"thread_instructions", statistics.threadInstructions},
          {"divergent_branches", statistics.divergentBranches}};
}

Json launchJson(const runtime::LaunchRecord& launch) {
  constexpr std::string_view kEndNames[] = {"completed", "faulted", "gave-up", "interrupted"};
  return {{"kernel", launch.kernel},
          {"arch", launch.arch},
          {"schedule", schedule::kScheduleNames[static_cast<std::size_t>(launch.schedule)]},
          {"seed", launch.seed},
          {"end", kEndNames[static_cast<std::size_t>(launch.end)]},
          {"checked", launch.checked},
          {"count", launch.count},
          {"stats", statisticsJson(launch.statistics)}};
}

void addTo(Json& sum, const Json& more) { sum = sum.get<std::uint64_t>() + more.get<std::uint64_t>(); }

void addStatistics(Json& sum, const Json& more) {
  for (const auto& item : more.items())
    addTo(sum[item.key()], item.value());
}

bool areAlike(const Json& a, const Json& b, std::initializer_list<const char*> keys) {
  return std::ranges::all_of(keys, [&](const char* key) { return a.value(key, Json()) == b.value(key, Json()); });
}

/// The first element of the list that agrees with `element` in all the keys, or null.
Json* findAlike(Json& list, const Json& element, std::initializer_list<const char*> keys) {
  for (Json& each : list)
    if (areAlike(each, element, keys))
      return &each;
  return nullptr;
}

void addOnce(Json& list, const Json& element) {
  if (std::find(list.begin(), list.end(), element) == list.end())
    list.push_back(element);
}

/// Whatever leaves kernels unchecked against the user's will is a reason.
void addReason(Json& document, const std::string& reason) { addOnce(document["incomplete"], {{"reason", reason}}); }

void addRefusal(Json& document, const runtime::Ledger::Refusal& refusal, Cures cures) {
  const Diagnostic diagnostic = withCures(refusal.diagnostic, cures);
  Json object = {{"status", refusal.status == Status::Invalid ? "invalid" : "unsupported"},
                 {"message", diagnostic.message},
                 {"count", refusal.count}};
  addPlace(object, diagnostic.location);
  document["refusals"].push_back(std::move(object));
  addReason(document, diagnostic.message);
}

/// Returns the position in `into` of each launch. Those in which a new finding was met keep a record of their own.
std::vector<std::size_t> mergeLaunches(Json& into, const Json& launches, const std::set<std::size_t>& kept) {
  std::vector<std::size_t> positions;
  for (const Json& launch : launches) {
    std::vector<Json*> alike;
    for (Json& each : into)
      if (areAlike(each, launch, {"kernel", "arch", "schedule", "end", "checked"}))
        alike.push_back(&each);
    const bool keeps = alike.size() < runtime::Ledger::kMostAlike || kept.contains(positions.size());
    positions.push_back(into.size());
    if (keeps) {
      into.push_back(launch);
    } else {
      addTo(alike.back()->at("count"), launch.at("count"));
      addStatistics(alike.back()->at("stats"), launch.at("stats"));
    }
  }
  return positions;
}

/// Folds those that `into` has already, and returns the others.
Json foldFindings(Json& into, const Json& findings) {
  Json news = Json::array();
  for (const Json& finding : findings) {
    Json* known = findAlike(into, finding, {"fingerprint"});
    if (known == nullptr) {
      news.push_back(finding);
      continue;
    }
    addTo(known->at("count"), finding.at("count"));
    addTo(known->at("launches"), finding.at("launches"));
    for (const Json& suppression : finding.value("suppressions", Json::array()))
      addOnce((*known)["suppressions"], suppression);
  }
  return news;
}

std::string describeCounts(const Json& document) {
  const Json& findings = document.at("findings");
  const auto errors = static_cast<std::size_t>(
      std::count_if(findings.begin(), findings.end(), [](const Json& each) { return each.at("severity") == "error"; }));
  std::vector<std::string> parts;
  if (errors != 0)
    parts.push_back(counted(errors, "error"));
  if (findings.size() != errors)
    parts.push_back(counted(findings.size() - errors, "warning"));
  if (findings.empty())
    parts.emplace_back(document.contains("incomplete") ? "0 errors" : "no findings");
  if (const std::size_t suppressed = document.at("suppressed").size())
    parts.push_back(concat(suppressed, " suppressed"));
  return llvm::join(parts, ", ");
}

std::string describeUnchecked(const Json& launches) {
  std::uint64_t all = 0;
  std::uint64_t unchecked = 0;
  for (const Json& launch : launches) {
    all += launch.at("count").get<std::uint64_t>();
    unchecked += launch.at("checked").get<bool>() ? 0 : launch.at("count").get<std::uint64_t>();
  }
  return unchecked == 0 ? ""
                        : concat("; ", unchecked, " of ", all, all == 1 ? " launch" : " launches", " ran unchecked");
}

} // namespace

Report::Report(const runtime::Ledger& ledger, Cures cures, findings::View view)
    : document_(std::make_unique<Json>(Json{{"format", "ptxi-report"},
                                            {"version", 1},
                                            {"findings", Json::array()},
                                            {"suppressed", Json::array()},
                                            {"stats", statisticsJson({})},
                                            {"launches", Json::array()}})) {
  Json& document = *document_;
  for (const auto& [key, entry] : ledger.entries())
    document[entry.finding.suppressedBecause.empty() ? "findings" : "suppressed"].push_back(
        toJson(key, entry, cures, view));
  for (const runtime::LaunchRecord& launch : ledger.launches()) {
    document["launches"].push_back(launchJson(launch));
    addStatistics(document["stats"], statisticsJson(launch.statistics));
    if (launch.end == schedule::Outcome::End::Interrupted)
      addReason(document, "a launch was interrupted");
  }
  for (const findings::Shortfall& shortfall : ledger.shortfalls())
    addOnce(document["incomplete"],
            {{"check", nameOf(shortfall.check)}, {"reason", concat(shortfall.reason, cures(shortfall.setting))}});
  const runtime::Ledger::Schedules& schedules = ledger.schedules();
  document["schedules"] = {{"decided_launches", schedules.decidedLaunches},
                           {"undecided_launches", schedules.undecidedLaunches},
                           {"explored_executions", schedules.exploredExecutions},
                           {"differing_executions", schedules.differingExecutions}};
  for (const std::string& reason : schedules.incomplete)
    addReason(document, concat("in exploring a launch, ", reason));
  for (const runtime::Ledger::Refusal& refusal : ledger.refusals())
    addRefusal(document, refusal, cures);
}

Report::Report(std::string_view json) : document_(std::make_unique<Json>(Json::parse(json, nullptr, false))) {
  if (!document_->is_object() || !document_->contains("suppressed"))
    throw Error(Status::Invalid, "this is not a report that this release of ptxi wrote");
}

Report::Report(Report&& other) noexcept = default;
Report& Report::operator=(Report&& other) noexcept = default;
Report::~Report() = default;

std::string Report::merge(const Report& other) {
  Json& document = *document_;
  const Json& more = other.document();
  Json news;
  std::set<std::size_t> kept;
  for (const char* list : {"findings", "suppressed"}) {
    news[list] = foldFindings(document[list], more.at(list));
    for (const Json& finding : news[list])
      if (finding.contains("launch"))
        kept.insert(finding.at("launch").get<std::size_t>());
  }
  const std::vector<std::size_t> positions = mergeLaunches(document["launches"], more.at("launches"), kept);
  std::string text;
  for (const char* list : {"findings", "suppressed"})
    for (Json& finding : news[list]) {
      if (finding.contains("launch"))
        finding["launch"] = positions.at(finding["launch"].get<std::size_t>());
      text += finding.value("text", "");
      document[list].push_back(std::move(finding));
    }
  addStatistics(document["stats"], more.at("stats"));
  addStatistics(document["schedules"], more.at("schedules"));
  for (const Json& reason : more.value("incomplete", Json::array()))
    addOnce(document["incomplete"], reason);
  for (const Json& refusal : more.value("refusals", Json::array())) {
    if (Json* known = findAlike(document["refusals"], refusal, {"message", "line"}))
      addTo(known->at("count"), refusal.at("count"));
    else
      document["refusals"].push_back(refusal);
  }
  return text;
}

std::string Report::serialised() const { return toText(*document_, false); }

std::string Report::json() const {
  Json whole = *document_;
  for (Json& finding : whole["findings"])
    finding.erase("text");
  whole["summary"] = summary();
  return toText(whole);
}

std::string Report::summary() const {
  std::string line = describeCounts(*document_) + describeUnchecked(document_->at("launches"));
  if (const Json reasons = document_->value("incomplete", Json::array()); !reasons.empty())
    line += concat("; incomplete: ", reasons.front().at("reason").get<std::string>(),
                   reasons.size() > 1 ? concat(" (and ", counted(reasons.size() - 1, "more reason"), ')') : "");
  std::ranges::replace(line, '\n', ' ');
  return printable(line);
}

bool Report::isEmpty() const {
  return document_->at("launches").empty() && document_->at("findings").empty() && !document_->contains("refusals");
}

std::string toText(const Json& json, bool indented) {
  return json.dump(indented ? 2 : -1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace ptxi::report
