#include "api/messages.h"

#include "findings/stack.h"

namespace ptxi::api {

std::string_view cureByMember(Setting setting) {
  switch (setting) {
  case Setting::Checks: return "; leave data-race out of Launch::checks";
  case Setting::ClusterSize: return ", or set Launch::cluster";
  case Setting::Kernel: return "; choose one with Launch::kernel";
  case Setting::MaxMemory: return "; the Device's maxMemory raises the limit";
  case Setting::MaxRaceMemory: return "; Launch::maxRaceMemory raises the limit";
  case Setting::MaxSteps: return "; Launch::maxSteps raises the limit";
  case Setting::SharedBytes: return ": set Launch::sharedBytes";
  case Setting::Trace: return "; a launch writes one to the file that Launch::trace names";
  default: return "";
  }
}

std::string textOf(std::span<const Diagnostic> diagnostics) {
  std::string text;
  for (const Diagnostic& diagnostic : diagnostics)
    text += render(withCures(diagnostic, cureByMember));
  return text;
}

Finding toPublic(const findings::Finding& finding, findings::View view) {
  const std::vector<Location> stack = findings::stackOf(finding);
  const Location source = stack.empty() ? Location() : *findings::ownLine(stack);
  const Diagnostic diagnostic = withCures(toDiagnostic(finding, view), cureByMember);
  Finding result = {.kind = std::string(nameOf(finding.kind)),
                    .isError = finding.severity == Severity::Error,
                    .line = finding.location.line,
                    .message = finding.message,
                    .rule = std::string(finding.rule->id),
                    .sourceFile = source.file,
                    .sourceLine = source.line,
                    .kernel = demangle(finding.kernel),
                    .block = {finding.block.x, finding.block.y, finding.block.z},
                    .warp = finding.warp,
                    .lanes = finding.lanes,
                    .count = finding.count,
                    .text = render(diagnostic)};
  for (const Note& note : diagnostic.notes)
    result.notes.push_back({note.message, note.location.file, note.location.line});
  return result;
}

} // namespace ptxi::api
