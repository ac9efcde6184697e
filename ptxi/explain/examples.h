#pragma once

#include "findings/rule.h"

namespace ptxi::cli {

/// A program that breaks a rule and its mended twin. The files in examples/ have one for each rule:
///
///     == RULE-ID [cu]
///       a line of both
///     - a line of the wrong program
///     + a line of the right program
struct Example {
  /// The lines, with their marks.
  std::string_view difference;
  /// It is a CUDA program instead of PTX.
  bool isCuda = false;

  std::string wrong() const { return side('-'); }
  std::string right() const { return side('+'); }

private:
  std::string side(char mark) const;
};

std::optional<Example> exampleOf(const findings::Rule& rule);

} // namespace ptxi::cli
