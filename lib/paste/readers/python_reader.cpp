#include "paste/python/script.h"
#include "paste/readers/dialect_reader.h"
#include "paste/readers/language.h"
#include "paste/readers/readers.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>

namespace ptxi::paste {
namespace {

/// For `tl.uint32`, `Float32` or `cutlass.BFloat16`.
std::optional<ir::Type> pythonTypeIn(Tokens dtype) {
  if (dtype.empty() || opensBracket(dtype[0]))
    return std::nullopt;
  const std::string name = llvm::StringRef(dtype.back().text).lower();
  const std::string bits = name.substr(std::min(name.find_first_of("0123456789"), name.size()));
  const std::string kind = name.substr(0, name.size() - bits.size());
  if (kind == "boolean")
    return ir::Type::Pred;
  return ir::typeNamed(concat(kind == "int" ? "s" : kind == "bfloat" ? "bf" : kind.substr(0, 1), bits));
}

/// The `a` and `b` of `a, b = ...`.
std::vector<Tokens> targetsIn(Tokens line) {
  const std::size_t equals = findOnTop(line, {"="});
  if (equals == line.size() || equals == 0 || line[0].is("return"))
    return {};
  line = line.first(std::min(equals, findOnTop(line, {":"})));
  return splitAtCommas(line.size() > 2 && opensBracket(line[0]) ? line.subspan(1, line.size() - 2) : line);
}

/// What a CuTe DSL value stands for, and the type that it is given on the way: `a` in `Float32(a).ir_value(loc=loc)`.
std::pair<Tokens, std::optional<ir::Type>> unwrapped(Tokens value) {
  std::optional<ir::Type> type;
  while (value.size() > 2) {
    std::size_t opening = value.size();
    for (std::size_t i = 1; i < value.size(); i = opensBracket(value[i]) ? closingOf(value, i) + 1 : i + 1)
      opening = value[i].is("(") && closingOf(value, i) + 1 == value.size() ? i : opening;
    const std::string_view callee = value[opening - 1].text;
    const std::optional<ir::Type> named =
        llvm::toUpper(callee[0]) == callee[0] ? pythonTypeIn(value.first(opening)) : std::nullopt;
    if (opening > 2 && value[opening - 2].is(".") && isAnyOf(callee, {"ir_value", "toint", "llvm_ptr"})) {
      value = value.first(opening - 2);
    } else if (named && opening + 2 < value.size()) {
      type = type ? type : named;
      value = value.subspan(opening + 1, value.size() - opening - 2);
    } else {
      break;
    }
  }
  return {value, type};
}

/// The type of an operand that only its instruction tells. `at` is where the template names it.
ir::Type typeFromTemplate(std::string_view text, std::size_t at) {
  const std::string_view before = text.substr(0, std::min(at, text.size()));
  std::string_view instruction = trim(before.substr(before.find_last_of(";\n") + 1));
  if (instruction == "@" || instruction == "@!")
    return ir::Type::Pred;
  if (instruction.ends_with('['))
    return mentions(instruction, "shared") ? ir::Type::B32 : ir::Type::B64;
  ir::Type type = ir::Type::B32;
  for (const Token& word : tokenize(instruction, Language::C))
    if (const std::optional<ir::Type> named = ir::typeNamed(word.text);
        named && instruction.substr(0, word.offset).ends_with('.'))
      type = *named;
  return type;
}

class PythonReader final : DialectReader {
public:
  PythonReader(Paste& paste, const Definitions& definitions, const Lookup& variables)
      : DialectReader(paste, Language::Python), script_(paste, tokens_, definitions, variables) {}

  void run() {
    script_.run([&](Tokens line, std::size_t callee) {
      try {
        Statement statement =
            line[callee].text.starts_with("inline_ptx") ? inlinePtx(line[callee]) : inlineAsm(line[callee]);
        if (!line[callee].is("InlineAsm"))
          distribute(outputsOf(statement), targetsIn(line.first(callee)));
        paste_.statements.push_back(std::move(statement));
      } catch (const UnknownInPython& unknown) {
        paste_.refuse(unknown.range.length != 0 ? unknown.range : line[callee].range(), unknown.problem);
      }
    });
  }

private:
  /// The parts of a call, wherever the library puts them.
  struct Parts {
    Tokens text;
    Tokens constraints;
    Tokens inputs;
    Tokens dtype;
  };

  Tokens assignedTo(std::string_view name, const Token& /*before*/) const override { return script_.assignedTo(name); }

  /// A list, or what was assigned to its name.
  Tokens listIn(Tokens value) const {
    const Tokens assigned = value.size() == 1 ? script_.assignedTo(value[0].text) : value;
    return opensBracket(tokenAt(assigned, 0)) && closingOf(assigned, 0) + 1 == assigned.size() ? assigned : Tokens();
  }

  std::vector<Tokens> itemsOf(Tokens list) const {
    return list.empty() || findOnTop(list.subspan(1), {"for"}) + 1 < list.size()
               ? std::vector<Tokens>()
               : splitAtCommas(list.subspan(1, list.size() - 2));
  }

  Parts partsOf(const Token& callee) const {
    Parts parts;
    Tokens previous;
    for (const auto& [keyword, value] : argumentsAt((&callee)[1])) {
      const std::optional<PythonValue> known = script_.tryToEvaluate(value);
      const bool looksLikeConstraints =
          known && known->kind == PythonValue::Kind::String && isConstraintString(known->text.text());
      if (keyword.starts_with("constraint") ||
          (keyword.empty() && !previous.empty() && parts.constraints.empty() && looksLikeConstraints)) {
        parts.constraints = value;
        parts.text = parts.text.empty() ? previous : parts.text;
      } else if (isAnyOf(keyword, {"asm", "asm_string"})) {
        parts.text = value;
      } else if (keyword == "dtype" ||
                 (keyword.empty() && !parts.inputs.empty() && !parts.constraints.empty() && parts.dtype.empty())) {
        parts.dtype = value;
      } else if (isAnyOf(keyword, {"", "args", "operands_", "operands"}) && !listIn(value).empty() &&
                 (parts.inputs.empty() || parts.constraints.empty())) {
        parts.inputs = listIn(value);
      }
      previous = keyword.empty() ? value : previous;
    }
    // Numba makes the asm first, and then calls it.
    const std::size_t end = closingOf(tokens_, &callee - tokens_.data() + 1);
    for (std::size_t i = end; callee.is("InlineAsm") && parts.inputs.empty() && i < tokens_.size(); ++i)
      if (tokens_[i].is("call") && at(i + 3).is(",") && opensBracket(at(i + 4)) &&
          closingOf(tokens_, i + 4) < tokens_.size())
        parts.inputs = Tokens(tokens_).subspan(i + 4, closingOf(tokens_, i + 4) - i - 3);
    return parts;
  }

  /// Triton's, Numba's and MLIR's call, with `$0` and a constraint string.
  Statement inlineAsm(const Token& callee) {
    const Parts parts = partsOf(callee);
    if (parts.text.empty() || parts.constraints.empty())
      paste_.refuse(callee.range(),
                    "this call needs its PTX and its constraints as strings; paste their definitions too");
    Statement statement{.syntax = Statement::Syntax::Dollar,
                        .text = script_.evaluate(parts.text).text,
                        .operands =
                            operandsOf(script_.evaluate(parts.constraints).text.text(), rangeOf(parts.constraints)),
                        .range = callee.range()};
    std::vector<Tokens> inputs = itemsOf(parts.inputs);
    const std::vector<Tokens> written = inputs;
    for (Tokens& input : inputs)
      input = unwrapped(input).first;
    if (!distribute(inputsOf(statement), inputs) && !inputsOf(statement).empty())
      paste_.remark(Severity::Note, statement.range,
                    "the arguments do not pair up with the constraints; the inputs are named $N");
    else if (inputs.size() == inputsOf(statement).size())
      for (std::size_t i = 0; i < inputs.size(); ++i)
        finishInput(inputsOf(statement)[i], inputs[i], written[i]);
    for (Operand& output : outputsOf(statement))
      output.declared = pythonTypeIn(parts.dtype);
    return statement;
  }

  void finishInput(Operand& input, Tokens value, Tokens written) const {
    if (value.size() != written.size())
      input.expression = textOf(written);
    if (const std::optional<PythonValue> known = input.constraint == 'n' ? script_.tryToEvaluate(value) : std::nullopt)
      input.constant = Scalar::ofInteger(ir::Type::S64, known->number);
  }

  /// CuTe DSL's call, with `{$w0}`, `{$r0}` and `{$rw0}`, and no constraints.
  Statement inlinePtx(const Token& callee) {
    std::map<std::string_view, Tokens> arguments;
    for (const auto& [keyword, value] : argumentsAt((&callee)[1]))
      arguments.emplace(keyword.empty() ? "ptx_code" : keyword, value);
    Statement statement{.syntax = Statement::Syntax::Labelled, .range = callee.range()};
    const Tokens predicate = arguments["predicate"];
    const bool isGuarded = !predicate.empty() && !predicate[0].is("None");
    const MappedText text = script_.evaluate(arguments["ptx_code"]).text;
    statement.text.append(isGuarded ? "@{$p} " : "", rangeOf(predicate));
    statement.text.append(text, {0, text.size()});

    const auto add = [&](const std::string& label, Operand::Access access, Tokens written) {
      const auto [value, wrapper] = unwrapped(written);
      Operand operand{.access = access, .name = '$' + label, .label = label, .range = rangeOf(written)};
      operand.declared = access == Operand::Access::Out ? pythonTypeIn(value)
                         : wrapper                      ? wrapper
                                                        : pythonTypeIn(script_.annotationOf(textOf(value)));
      const std::string_view whole = statement.text.text();
      operand.constraint = constraintFor(
          label == "p" ? ir::Type::Pred
                       : operand.declared.value_or(typeFromTemplate(whole, whole.find(concat("{$", label, '}')))));
      if (access != Operand::Access::Out)
        bind(operand, value);
      if (operand.constant && !wrapper && operand.constraint != 'b' && !ir::isFloat(operand.constant->type) &&
          !ir::isFloat(registerTypeOf(operand.constraint)))
        operand.constraint = 'n';
      statement.operands.push_back(std::move(operand));
    };
    for (const auto& [keyword, prefix, access] : {std::tuple{"write_only_types", "w", Operand::Access::Out},
                                                  {"read_write_args", "rw", Operand::Access::InOut},
                                                  {"read_only_args", "r", Operand::Access::In}})
      for (std::size_t number = 0; const Tokens item : itemsOf(listIn(arguments[keyword])))
        add(concat(prefix, number++), access, item);
    if (isGuarded)
      add("p", Operand::Access::In, predicate);
    return statement;
  }

  PythonScript script_;
};

} // namespace

void readPython(Paste& paste, const Definitions& definitions, const Lookup& variables) {
  PythonReader(paste, definitions, variables).run();
}

} // namespace ptxi::paste
