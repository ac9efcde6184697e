#include "report/suppression_file.h"

#include "findings/names.h"
#include "findings/table.h"
#include "launch/files/json_value.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

namespace ptxi::report {
namespace {

using launch::JsonValue;

constexpr std::string_view kSuppressionsFormat = "ptxi-suppressions";

/// An empty pattern would match nothing or everything, and neither is likely to be meant.
std::string textAt(const JsonValue& value) {
  const std::string_view text = trim(value.string());
  if (text.empty())
    value.refuse("this may not be empty");
  return std::string(text);
}

std::string readRulePattern(const JsonValue& value) {
  std::string pattern = textAt(value);
  std::vector<std::string_view> names;
  for (const findings::Rule* rule : findings::allRules())
    names.push_back(rule->id);
  if (findings::findingKindNamed(pattern) ||
      std::ranges::any_of(names, [&](std::string_view id) { return findings::matchesPattern(pattern, id); }))
    return pattern;
  names.insert(names.end(), findings::findingKindNames().begin(), findings::findingKindNames().end());
  value.refuse(concat(quote(pattern), " matches no rule and no kind", didYouMean(pattern, names)));
}

findings::LinePattern readLinePattern(const JsonValue& object) {
  findings::LinePattern pattern;
  if (const JsonValue* file = object.find("file"))
    pattern.file = textAt(*file);
  if (const JsonValue* line = object.find("line"))
    pattern.line = line->count(1, UINT32_MAX);
  if (const JsonValue* code = object.find("code"))
    pattern.code = textAt(*code);
  return pattern;
}

findings::Suppression readSuppression(const JsonValue& object) {
  constexpr std::string_view kKeys[] = {"rule", "kernel", "other", "reason", "file", "line", "code"};
  object.allowKeys(kKeys);
  findings::Suppression suppression = {.rule = readRulePattern(object.at("rule")),
                                       .place = readLinePattern(object),
                                       .reason = textAt(object.at("reason"))};
  if (const JsonValue* kernel = object.find("kernel"))
    suppression.kernel = textAt(*kernel);
  if (const JsonValue* other = object.find("other")) {
    other->allowKeys(std::span(kKeys).last(3));
    suppression.other = readLinePattern(*other);
  }
  return suppression;
}

void addLinePattern(Json& object, const findings::LinePattern& pattern) {
  if (!pattern.file.empty())
    object["file"] = pattern.file;
  if (pattern.line != 0)
    object["line"] = pattern.line;
  if (!pattern.code.empty())
    object["code"] = pattern.code;
}

} // namespace

std::vector<findings::Suppression> readSuppressions(const std::string& path) {
  constexpr std::string_view kKeys[] = {"$schema", "format", "version", "suppressions"};
  const JsonValue document = launch::readJson(path);
  launch::checkFormat(document, kSuppressionsFormat);
  document.allowKeys(kKeys);
  std::vector<findings::Suppression> suppressions;
  for (const JsonValue& element : document.at("suppressions").elements())
    suppressions.push_back(readSuppression(element));
  return suppressions;
}

std::string suppressionsText(std::span<const findings::Suppression> known, const Report& report) {
  Json list = Json::array();
  std::set<std::string> written;
  const auto add = [&](const Json& suppression) {
    Json conditions = suppression;
    conditions.erase("reason");
    if (written.insert(toText(conditions)).second)
      list.push_back(suppression);
  };
  for (const findings::Suppression& suppression : known)
    add(toJson(suppression));
  for (const Json& finding : report.document().at("findings"))
    for (const Json& suppression : finding.at("suppressions"))
      add(suppression);
  return toText({{"format", kSuppressionsFormat}, {"version", 1}, {"suppressions", list}});
}

Json toJson(const findings::Suppression& suppression) {
  Json object = {{"rule", suppression.rule}, {"kernel", suppression.kernel}};
  addLinePattern(object, suppression.place);
  if (suppression.other != findings::LinePattern())
    addLinePattern(object["other"], suppression.other);
  object["reason"] = suppression.reason;
  return object;
}

} // namespace ptxi::report
