#include "report/sarif.h"

#include "findings/stack.h"
#include "findings/table.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <nlohmann/json.hpp>

#include <filesystem>

namespace ptxi::report {
namespace {

constexpr const char* kSourceRoot = "%SRCROOT%";

std::string percentEncoded(std::string_view path) {
  std::string uri;
  for (const char byte : path)
    if (llvm::isAlnum(byte) || mentions("/-._~", {&byte, 1}))
      uri += byte;
    else
      uri += concat('%', llvm::toHex(llvm::StringRef(&byte, 1)));
  return uri;
}

/// In SARIF, single braces mark a placeholder.
Json messageJson(std::string_view text) {
  std::string escaped;
  for (const char character : text)
    escaped.append(character == '{' || character == '}' ? 2 : 1, character);
  return {{"text", escaped}};
}

/// Code scanning wants paths from the root of the checkout, which is taken to be the working folder.
Json artifactJson(const std::string& file) {
  const std::string path = std::filesystem::path(findings::nearPath(file)).lexically_normal();
  if (path.starts_with('/'))
    return {{"uri", "file://" + percentEncoded(path)}};
  return {{"uri", percentEncoded(path)}, {"uriBaseId", kSourceRoot}};
}

/// For anything of a report that has a place. The user's own source line is preferred to the line of the PTX.
Json locationJson(const Json& object) {
  const Json& place = object.contains("site") ? object.at("site") : object;
  if (!place.contains("file"))
    return Json::object();
  Json region = {{"startLine", place.at("line")}};
  if (place.at("column") != 0)
    region["startColumn"] = place.at("column");
  return {{"physicalLocation", {{"artifactLocation", artifactJson(place.at("file"))}, {"region", region}}}};
}

Json ruleJson(const findings::Rule& rule) {
  const std::string_view firstSentence = rule.help.substr(0, std::min(rule.help.find(". "), rule.help.size() - 1) + 1);
  return {{"id", rule.id},
          {"shortDescription", messageJson(firstSentence)},
          {"fullDescription", messageJson(rule.help)},
          {"help", messageJson(concat(rule.help, "\nSource: ", rule.source, ".\n'ptxi explain ", rule.id,
                                      "' gives a wrong example and a right one."))},
          {"defaultConfiguration", {{"level", nameOf(rule.severity)}}},
          {"properties", {{"tags", Json::array({nameOf(rule.kind)})}}}};
}

Json resultJson(const Json& finding) {
  std::string message = finding.at("message");
  Json related = Json::array();
  for (const Json& note : finding.at("notes")) {
    Json location = locationJson(note);
    if (location.empty()) {
      message += concat('\n', note.at("message").get<std::string>());
      continue;
    }
    location["id"] = related.size();
    location["message"] = messageJson(note.at("message").get<std::string>());
    related.push_back(std::move(location));
  }
  Json location = locationJson(finding);
  if (!finding.at("kernel").get<std::string>().empty())
    location["logicalLocations"].push_back({{"fullyQualifiedName", finding.at("kernel_name")},
                                            {"decoratedName", finding.at("kernel")},
                                            {"kind", "function"}});
  Json result = {
      {"ruleId", finding.at("rule")},    {"level", finding.at("severity")},
      {"message", messageJson(message)}, {"locations", location.empty() ? Json::array() : Json::array({location})},
      {"relatedLocations", related},     {"occurrenceCount", finding.at("count")}};
  for (const Json& line : finding.value("stack", Json::array()))
    result["stacks"][0]["frames"].push_back({{"location", locationJson(line)}});
  return result;
}

Json invocationJson(const Json& document) {
  Json notifications = Json::array();
  for (const Json& reason : document.value("incomplete", Json::array()))
    notifications.push_back(
        {{"level", "warning"}, {"message", messageJson("incomplete: " + reason.at("reason").get<std::string>())}});
  return {{"executionSuccessful", !document.contains("refusals")}, {"toolExecutionNotifications", notifications}};
}

} // namespace

std::string sarifText(const Report& report) {
  Json rules = Json::array();
  Json results = Json::array();
  std::set<const findings::Rule*> described;
  for (const Json& finding : report.document().at("findings")) {
    results.push_back(resultJson(finding));
    const findings::Rule* rule = findings::ruleNamed(finding.at("rule").get<std::string>());
    if (rule != nullptr && described.insert(rule).second)
      rules.push_back(ruleJson(*rule));
  }
  Json run = {{"tool", {{"driver", {{"name", "ptxi"}, {"version", PTXI_VERSION}, {"rules", rules}}}}},
              {"invocations", Json::array({invocationJson(report.document())})},
              {"results", results}};
  std::error_code error;
  if (const std::filesystem::path root = std::filesystem::current_path(error) / ""; !error)
    run["originalUriBaseIds"][kSourceRoot] = {{"uri", "file://" + percentEncoded(root.string())}};
  return toText({{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                 {"version", "2.1.0"},
                 {"runs", Json::array({run})}});
}

} // namespace ptxi::report
