#include "report/finding_json.h"

#include "findings/names.h"
#include "findings/stack.h"
#include "report/suppression_file.h"
#include "support/text.h"

#include <llvm/Support/xxhash.h>
#include <nlohmann/json.hpp>

namespace ptxi::report {
namespace {

using namespace findings;

Json stackJson(std::span<const Location> stack) {
  Json lines = Json::array();
  for (const Location& line : stack)
    addPlace(lines.emplace_back(), line);
  return lines;
}

Json placeJson(const Location& instruction, std::span<const Location> sources) {
  Json object = Json::object();
  addPlace(object, instruction);
  if (const Location* own = ownLine(sources)) {
    addPlace(object["site"], *own);
    object["stack"] = stackJson(sources);
  }
  return object;
}

Json notesJson(std::vector<Note> notes, Cures cures) {
  addCures(notes, cures);
  Json list = Json::array();
  for (Note& note : notes) {
    if (!note.sources.empty())
      note.message += concat(" (", note.sources.back().file, ':', note.sources.back().line, ')');
    list.push_back({{"message", note.message}});
    list.back().update(placeJson(note.location, note.sources));
  }
  return list;
}

Json memoryJson(const Memory& memory) {
  Json object = {{"space", ir::nameOf(memory.space)}, {"name", memory.name}, {"size", memory.size}};
  if (memory.parameter)
    object["parameter"] = *memory.parameter;
  if (memory.allocatedAt.line != 0)
    addPlace(object["allocated_at"], memory.allocatedAt);
  return object;
}

struct DetailsOf {
  static std::string_view nameOf(Operation operation) {
    constexpr std::string_view kNames[] = {"load", "store", "atomic"};
    return kNames[static_cast<std::size_t>(operation)];
  }

  Json operator()(std::monostate /*none*/) const { return nullptr; }
  Json operator()(const BadAccess& access) const {
    Json object = {{"operation", nameOf(access.operation)}, {"size", access.size}};
    if (access.offset)
      object["offset"] = *access.offset;
    return object;
  }
  Json operator()(const UndefinedUse& use) const {
    constexpr std::string_view kOrigins[] = {"register", "memory", "shuffle", "instruction", "earlier-launch"};
    return {{"origin", kOrigins[static_cast<std::size_t>(use.origin)]}};
  }
  Json operator()(const RacingAccesses& race) const {
    constexpr std::string_view kDistances[] = {"same-thread", "same-warp", "same-block", "same-cluster", "other-block"};
    return {{"operation", nameOf(race.operation)},
            {"earlier_operation", nameOf(race.earlierOperation)},
            {"distance", kDistances[static_cast<std::size_t>(race.distance)]},
            {"offset", race.offset}};
  }
  Json operator()(const LaneMismatch& lanes) const {
    return {{"expected_lanes", hex(lanes.expected, 8)}, {"culprit_lanes", hex(lanes.culprits, 8)}};
  }
};

void addFacts(Json& object, const Finding& finding) {
  for (const Call& call : finding.calls) {
    object["calls"].push_back({{"callee", call.callee}});
    object["calls"].back().update(placeJson(call.place.instruction, call.place.sources));
  }
  if (finding.other)
    object["other"] = placeJson(finding.other->instruction, finding.other->sources);
  if (finding.memory)
    object["memory"] = memoryJson(*finding.memory);
  if (Json details = std::visit(DetailsOf(), finding.payload); !details.is_null())
    object["details"] = std::move(details);
}

} // namespace

void addPlace(Json& object, const Location& place) {
  if (place.line == 0)
    return;
  object["file"] = place.file;
  object["line"] = place.line;
  object["column"] = place.column;
}

Json toJson(std::string_view key, const runtime::Ledger::Entry& entry, Cures cures, View view) {
  const Finding& finding = entry.finding;
  const bool suppressed = !finding.suppressedBecause.empty();
  Json object = suppressed ? Json{{"reason", finding.suppressedBecause}}
                           : Json{{"kind", nameOf(finding.kind)}, {"severity", nameOf(finding.severity)}};
  object["rule"] = finding.rule->id;
  object["line"] = finding.location.line;
  object["message"] = finding.message;
  object.update(placeJson(finding.location, stackOf(finding)));
  if (!finding.sources.empty())
    addPlace(object["source"], finding.sources.back());
  object["kernel"] = finding.kernel;
  object["kernel_name"] = KernelName(finding.kernel).readable();
  object["count"] = finding.count;
  object["launches"] = entry.launches;
  if (entry.firstLaunch)
    object["launch"] = *entry.firstLaunch;
  object["fingerprint"] = hex(llvm::xxHash64(llvm::StringRef(key.data(), key.size())), 16);
  if (suppressed)
    return object;

  if (finding.launch != 0)
    object["launch_number"] = finding.launch;
  object["block"] = {finding.block.x, finding.block.y, finding.block.z};
  object["warp"] = finding.warp;
  object["lanes"] = hex(finding.lanes, 8);
  object["notes"] = notesJson(finding.notes, cures);
  addFacts(object, finding);
  object["text"] = render(withCures(toDiagnostic(finding, view), cures));
  Json& suppressions = object["suppressions"] = Json::array();
  for (const std::string& kernel : entry.kernels)
    if (const Json suppression = toJson(suppressionFor(finding, kernel));
        !finding.endedLaunch && std::find(suppressions.begin(), suppressions.end(), suppression) == suppressions.end())
      suppressions.push_back(suppression);
  return object;
}

} // namespace ptxi::report
