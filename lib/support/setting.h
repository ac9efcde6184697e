#pragma once

#include "support/diagnostic.h"

namespace ptxi {

/// What a user can change to get past an error. A library names the setting, because only the front end knows whether
/// it is an option, a command or a member of a struct.
enum class Setting : std::uint8_t {
  None,
  Checks,
  ClusterSize,
  Device,
  GpuLogSize,
  Kernel,
  KernelOfProgram,
  LaunchFile,
  MaxCallDepth,
  MaxMemory,
  MaxRaceMemory,
  MaxSteps,
  SharedBytes,
  Trace,
};

/// A front end's words for changing a setting. They continue a message, so they begin with their own punctuation:
/// "; --max-steps raises the limit". They are empty for a setting that this front end does not word.
using Cures = std::string_view (*)(Setting);

/// The diagnostic with the cure added to each message whose setting `cures` words.
Diagnostic withCures(Diagnostic diagnostic, Cures cures);
void addCures(std::vector<Note>& notes, Cures cures);

} // namespace ptxi
