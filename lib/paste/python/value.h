#pragma once

#include "paste/tokens.h"

#include <functional>
#include <optional>

namespace ptxi::paste {

/// A value of the part of Python with which people build a template: numbers, strings and lists of them.
struct PythonValue {
  enum class Kind : std::uint8_t { None, Bool, Integer, Float, String, List };

  Kind kind = Kind::None;
  /// A float has its text, and here only whether it is not zero.
  std::int64_t number = 0;
  MappedText text;
  std::vector<PythonValue> items;

  static PythonValue ofInteger(std::int64_t number) { return {Kind::Integer, number}; }
  static PythonValue ofString(std::string_view text, SourceRange origin);
  bool isTrue() const { return number != 0 || (kind == Kind::String && text.size() != 0) || !items.empty(); }
};

/// Thrown for an expression that cannot be worked out.
struct UnknownInPython {
  std::string problem;
  SourceRange range;
};

/// Gives a name's value, if it has one.
using PythonNames = std::function<std::optional<PythonValue>(std::string_view name)>;

/// Works out literals, f-strings, operators, conditionals, comprehensions, and the usual functions and methods of
/// strings.
PythonValue evaluatePython(Tokens expression, const PythonNames& names);

/// `left OP right`, for an arithmetic operator. `place` is where the operation stands.
PythonValue applyInPython(std::string_view op, const PythonValue& left, const PythonValue& right, SourceRange place);

} // namespace ptxi::paste
