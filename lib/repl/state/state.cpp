#include "repl/state/state.h"

#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

const Value* valueIn(const Values& values, std::string_view name) {
  const auto found = values.find(name);
  return found == values.end() ? nullptr : &found->second;
}

} // namespace

bool Declared::covers(std::string_view registerName) const {
  registerName = registerName.substr(0, registerName.find('.'));
  if (!isRange || !registerName.starts_with(name))
    return registerName == name;
  return registerName.size() > name.size() &&
         registerName.find_first_not_of("0123456789", name.size()) == std::string::npos;
}

bool Scope::declares(std::string_view registerName) const {
  return std::ranges::any_of(declarations, [&](const Declared& declared) { return declared.covers(registerName); });
}

const Value* State::findRegister(std::string_view name) const {
  for (std::size_t depth = scopes.size(); depth-- > 0;)
    if (const Value* value = valueIn(scopes[depth].registers, name))
      return value;
  return valueIn(temporaries, name);
}

const Value* State::find(std::string_view name) const {
  if (const Value* variable = valueIn(variables, name))
    return variable;
  if (const Value* value = findRegister(name))
    return value;
  return name == kCarryName && carry ? &*carry : nullptr;
}

const Buffer* State::findBuffer(std::string_view name) const {
  const auto found = std::ranges::find(buffers, name, &Buffer::name);
  return found == buffers.end() || name.empty() ? nullptr : &*found;
}

void State::retireBuffer(std::string_view name) {
  if (!name.empty() && findBuffer(name) == nullptr)
    return;
  for (const Buffer& each : buffers) {
    if (each.name != name || name.empty())
      continue;
    Buffer& buffer = buffers.edit(each);
    buffer.name.clear();
    buffer.isOfModule = false;
    buffer.isFreed = buffer.isOnDevice();
    if (buffer.isFreed)
      buffer.contents.reset();
    else
      buffer.symbol += concat('$', buffer.address);
  }
  // A stale pointer into one of the latest is explained; older ones only cost time.
  constexpr std::ptrdiff_t kMostRemembered = 64;
  const auto isRetired = [](const Buffer& buffer) { return buffer.isFreed && buffer.name.empty(); };
  auto extra = std::ranges::count_if(buffers, isRetired) - kMostRemembered;
  // Those at the end of shared or local memory hold no other in place.
  std::set<const Buffer*> trailing;
  for (const ir::Space space : {ir::Space::Shared, ir::Space::Local})
    for (std::size_t i = buffers.size(); i-- > 0 && (buffers[i].space != space || buffers[i].name.empty());)
      if (buffers[i].space == space)
        trailing.insert(&buffers[i]);
  if (extra > 0 || !trailing.empty())
    buffers.eraseIf(
        [&](const Buffer& buffer) { return (isRetired(buffer) && extra-- > 0) || trailing.contains(&buffer); });
}

std::vector<std::string> State::names() const {
  std::vector<std::string> all;
  std::set<std::string> seen;
  const auto add = [&](const std::string& name) {
    if (!name.empty() && seen.insert(name).second)
      all.push_back(name);
  };
  for (const auto& [name, value] : variables)
    add(name);
  for (const Scope& scope : scopes)
    for (const auto& [name, value] : scope.registers)
      add(name);
  for (const auto& [name, value] : temporaries)
    add(name);
  add(carry ? std::string(kCarryName) : "");
  for (const Buffer& buffer : buffers)
    add(buffer.name);
  return all;
}

} // namespace ptxi::repl
