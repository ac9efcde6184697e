#pragma once

// Errors and findings, as the public interface hands them out.

#include "findings/finding.h"
#include "support/setting.h"
#include "support/text.h"

#include <ptxi/ptxi.h>

namespace ptxi::api {

/// Says which member of the interface changes a setting.
std::string_view cureByMember(Setting setting);
std::string textOf(std::span<const Diagnostic> diagnostics);
Finding toPublic(const findings::Finding& finding, findings::View view);

/// Error is ours to change, so it must not reach the user.
template <class Action>
auto translatingErrors(Action action) {
  try {
    return action();
  } catch (const Error& error) {
    throw Exception(textOf(error.diagnostics()), error.status() == Status::Unsupported);
  }
}

/// A handle has no state if it was made by its default constructor or moved from.
template <class State>
State& stateOf(const std::shared_ptr<State>& state, std::string_view handle) {
  if (!state)
    throw Exception(concat("error: the ", handle, " is empty\n"), false);
  return *state;
}

} // namespace ptxi::api
