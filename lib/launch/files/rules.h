#pragma once

#include "arch/arch.h"
#include "launch/files/json_value.h"

namespace ptxi::launch {

/// What `--arch` names: a preset, or a file of rules over one.
class ArchChoice {
public:
  /// Throws Error.
  explicit ArchChoice(const std::string& nameOrPath);
  explicit ArchChoice(JsonValue rules);

  /// `base` is for rules that name none of their own.
  arch::Arch resolve(const arch::Arch& base = arch::archFor({})) const;

private:
  std::optional<arch::Arch> base_;
  std::optional<JsonValue> rules_;
};

/// Every rule, as a rules file.
std::string rulesJson(const arch::Arch& arch);

/// The keys of `rulesJson`, in order.
std::vector<std::string_view> ruleKeys();
/// One rule's value as in `rulesJson`, without quotes.
std::string ruleText(const arch::Arch& arch, std::string_view key);

} // namespace ptxi::launch
