#include "support/setting.h"

namespace ptxi {
namespace {

void addCure(std::string& message, Setting& setting, Cures cures) {
  const std::string_view cure = cures(setting);
  message += cure;
  if (!cure.empty())
    setting = Setting::None;
}

} // namespace

void addCures(std::vector<Note>& notes, Cures cures) {
  for (Note& note : notes)
    addCure(note.message, note.setting, cures);
}

Diagnostic withCures(Diagnostic diagnostic, Cures cures) {
  addCure(diagnostic.message, diagnostic.setting, cures);
  addCures(diagnostic.notes, cures);
  return diagnostic;
}

} // namespace ptxi
