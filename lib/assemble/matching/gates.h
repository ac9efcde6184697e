#pragma once

#include "ir/target.h"

#include <string>

namespace ptxi::assemble {

/// The newest PTX ISA that ptxi knows. In later ones, what it does not know may well be valid.
inline constexpr ir::Version kNewestVersion = 94;
/// The newest whose every target it knows, and that of CUDA 13.0.
inline constexpr ir::Version kNewestWholeVersion = 90;

/// What a module's header says.
struct Dialect {
  ir::Version version = kNewestWholeVersion;
  ir::Target target;
  bool independentTextures = false;
  /// A snippet has no header, so its instructions decide its version.
  bool ofSnippet = false;
};

/// What the dialect lacks, to follow the name of the thing: "needs sm_80 or later, but the target is sm_75". Empty if
/// the gate is open.
std::string whyClosed(const ir::Gate& gate, Dialect dialect);

/// Throws a Fault at `where` unless the gate is open.
void require(const ir::Gate& gate, Dialect dialect, std::string_view what, std::string_view where);

/// Judge the argument of `.version`, and the first of `.target`.
ir::Version readVersion(std::string_view text);
ir::Target readTarget(std::string_view text, ir::Version version);

} // namespace ptxi::assemble
