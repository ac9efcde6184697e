#include "repl/console.h"

#include "support/setting.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

namespace ptxi::repl {
namespace {

using Json = nlohmann::ordered_json;

std::string jsonLine(const Json& object) { return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n'; }

Json jsonBits(ir::Type type, std::span<const Held> values) {
  Json list = Json::array();
  for (const Held& held : values) {
    if (!held.isDefined())
      list.push_back(nullptr);
    else
      list.push_back(wideHex(held.high, held.bits, ir::digitsOf(type)));
  }
  return list;
}

/// Bits with no other meaning are unsigned, as they are in C.
std::string_view jsonTypeName(ir::Type type) {
  const bool isBits = ir::kindOf(type) == ir::TypeKind::Bits && type != ir::Type::B128;
  return ir::nameOf(isBits ? ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type)) : type);
}

/// The other settings are options of the program around the dialogue, which words them.
std::string_view cureByCommand(Setting setting) {
  return setting == Setting::Kernel ? "; choose one with :launch NAME" : "";
}

} // namespace

void Console::text(std::string_view lines) {
  if (!lines.empty())
    host_.print(json_ ? jsonLine({{"event", "text"}, {"text", lines}}) : printable(lines));
}

void Console::printed(std::string_view text) {
  if (!text.empty())
    host_.printKernelText(json_ ? jsonLine({{"event", "printf"}, {"text", text}})
                                : concat(text, text.ends_with('\n') ? "" : "\n"));
}

void Console::value(std::string_view event, std::string_view name, ir::Type type, std::span<const Held> lanes,
                    std::string_view lines) {
  host_.print(
      json_
          ? jsonLine({{"event", event}, {"name", name}, {"type", jsonTypeName(type)}, {"lanes", jsonBits(type, lanes)}})
          : printable(lines));
}

void Console::memory(std::string_view name, ir::Type type, std::uint64_t first, std::span<const Held> elements,
                     std::string_view lines) {
  host_.print(json_ ? jsonLine({{"event", "memory"},
                                {"name", name},
                                {"type", jsonTypeName(type)},
                                {"first", first},
                                {"elements", jsonBits(type, elements)}})
                    : printable(lines));
}

void Console::show(Diagnostic diagnostic) {
  if (strict_ && diagnostic.severity == Severity::Warning) {
    diagnostic.severity = Severity::Error;
    status = std::max(status, Status::Finding);
  }
  if (rewording) {
    diagnostic.message = rewording(diagnostic.message);
    for (Note& note : diagnostic.notes)
      note.message = rewording(note.message);
  }
  host_.show(withCures(std::move(diagnostic), cureByCommand));
}

void Console::finding(findings::Finding finding) {
  if (finding.severity == Severity::Error)
    status = std::max(status, Status::Finding);
  show(toDiagnostic(finding));
  if (json_)
    host_.print(jsonLine({{"event", "finding"},
                          {"kind", nameOf(finding.kind)},
                          {"severity", nameOf(finding.severity)},
                          {"line", finding.location.line},
                          {"message", rewording ? rewording(finding.message) : finding.message}}));
}

} // namespace ptxi::repl
