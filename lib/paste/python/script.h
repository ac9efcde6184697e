#pragma once

#include "paste/paste.h"
#include "paste/python/value.h"

namespace ptxi::paste {

/// Follows the statements of pasted Python as its interpreter would while it traces a kernel: far enough to know which
/// asm calls are reached, and with what text. It takes any text, since a paste may begin and end anywhere.
class PythonScript {
public:
  PythonScript(Paste& paste, Tokens tokens, const Definitions& definitions, const Lookup& variables);

  /// Calls `onCall` for each asm call that is reached, with its statement and the index of its name there.
  void run(const std::function<void(Tokens statement, std::size_t callee)>& onCall);

  /// With the values that names have now. Throws UnknownInPython.
  PythonValue evaluate(Tokens expression) const;
  std::optional<PythonValue> tryToEvaluate(Tokens expression) const;
  /// The expression that was last assigned to a name.
  Tokens assignedTo(std::string_view name) const;
  /// The type of a parameter, such as `Float32`.
  Tokens annotationOf(std::string_view name) const;

private:
  struct Line {
    Tokens tokens;
    std::size_t indent = 0;
  };
  using Lines = std::span<const Line>;

  struct Binding {
    std::optional<PythonValue> value;
    Tokens expression;
    Tokens annotation;
    bool isParameter = false;
  };

  /// Each of these returns false after a `return`, a `break` or a `continue`.
  bool runBlock(Lines lines);
  bool runCompound(Tokens head, Lines body, bool& isDecided);
  bool runStatement(Tokens tokens);

  bool runArm(Tokens head, Lines body, bool& isDecided);
  bool runLoop(Tokens head, Lines body);
  void runFunction(Tokens head, Lines body);
  void assign(std::string_view name, Tokens expression, std::optional<PythonValue> value);
  void forgetTargets(Lines lines);

  Paste& paste_;
  const Definitions& definitions_;
  const Lookup& variables_;
  std::vector<Line> lines_;
  std::map<std::string_view, Binding> bindings_;
  std::function<void(Tokens, std::size_t)> onCall_;
  unsigned depth_ = 0;
  unsigned functionDepth_ = 0;
  unsigned iterations_ = 0;
  /// Whether the innermost loop is being unrolled, and the `break` or `continue` that is leaving its body.
  bool unrolls_ = false;
  std::string_view jump_;
};

} // namespace ptxi::paste
