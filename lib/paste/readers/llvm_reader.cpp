#include "paste/readers/dialect_reader.h"
#include "paste/readers/language.h"
#include "paste/readers/readers.h"
#include "support/text.h"

namespace ptxi::paste {
namespace {

class LlvmReader : DialectReader {
public:
  explicit LlvmReader(Paste& paste) : DialectReader(paste, Language::Llvm) {}

  void run() {
    std::size_t line = 0;
    for (std::size_t i = 0; i < tokens_.size(); ++i) {
      line = tokens_[i].startsLine ? i : line;
      std::size_t text = i + 1;
      while (isAnyOf(at(text).text, {"sideeffect", "alignstack", "inteldialect", "unwind"}))
        ++text;
      if (tokens_[i].is("asm") && at(text).is(Token::Kind::String) && !at(i - 1).is("module"))
        call(line, i, text);
      else if (isMlirAsm(tokens_, i))
        operation(line, i);
    }
  }

private:
  std::vector<Operand> constraintsAt(std::size_t index) const {
    return operandsOf(literalText(Tokens(tokens_).subspan(index, 1), language_), tokens_[index].range());
  }

  /// MLIR's `%r = llvm.inline_asm "...", "=r,r" %x : (i32) -> i32`, or Triton's, with the constraints as an attribute.
  void operation(std::size_t line, std::size_t keyword) {
    std::vector<std::size_t> strings;
    std::vector<Tokens> inputs;
    int depth = 0;
    for (std::size_t i = keyword + 1; i < tokens_.size() && (depth > 0 || !tokens_[i].is(":")); ++i) {
      depth += int{opensBracket(tokens_[i])} - int{closesBracket(tokens_[i])};
      if (tokens_[i].is(Token::Kind::String))
        strings.push_back(i);
      else if (tokens_[i].text.starts_with('%'))
        inputs.push_back(Tokens(tokens_).subspan(i, at(i + 1).is("#") && i + 2 < tokens_.size() ? 3 : 1));
    }
    if (strings.size() < 2)
      paste_.refuse(tokens_[keyword].range(), "expected the PTX and a constraint string after this");
    Statement statement{
        .syntax = Statement::Syntax::Dollar, .operands = constraintsAt(strings[1]), .range = tokens_[keyword].range()};
    appendLiteral(statement.text, tokens_[strings[0]], language_);
    if (!distribute(inputsOf(statement), inputs) && !inputsOf(statement).empty())
      paste_.refuse(tokens_[strings[1]].range(),
                    concat("the constraints name ", counted(inputsOf(statement).size(), "input"),
                           ", but the operation has ", counted(inputs.size(), "operand")));
    if (tokens_[line].text.starts_with('%')) {
      distribute(outputsOf(statement), {Tokens(tokens_).subspan(line, 1)});
      nameExtracted(outputsOf(statement), line);
    }
    paste_.statements.push_back(std::move(statement));
  }

  void call(std::size_t line, std::size_t keyword, std::size_t text) {
    if (!at(text + 1).is(",") || !at(text + 2).is(Token::Kind::String) || !at(text + 3).is("("))
      paste_.refuse(tokens_[text].range(), "expected a constraint string and the arguments after this");
    Statement statement{
        .syntax = Statement::Syntax::Dollar, .operands = constraintsAt(text + 2), .range = tokens_[keyword].range()};
    appendLiteral(statement.text, tokens_[text], language_);

    const std::vector<CallArgument> arguments = argumentsAt(tokens_[text + 3]);
    const std::span<Operand> inputs = inputsOf(statement);
    if (arguments.size() != inputs.size())
      paste_.refuse(tokens_[text + 2].range(), concat("the constraints name ", counted(inputs.size(), "input"),
                                                      ", but the call has ", counted(arguments.size(), "argument")));
    for (std::size_t i = 0; i < inputs.size(); ++i)
      bindTyped(inputs[i], arguments[i].value);
    if (at(line + 1).is("=")) {
      distribute(outputsOf(statement), {Tokens(tokens_).subspan(line, 1)});
      nameExtracted(outputsOf(statement), line);
    }
    paste_.statements.push_back(std::move(statement));
  }

  /// `i32 noundef %x`, `i32 -1`, `float 1.5e+00` or `half 0xH3C00`.
  void bindTyped(Operand& operand, Tokens argument) const {
    const Tokens value = argument.last(tokenAt(argument, argument.size() - 2).is("-") ? 2 : 1);
    bind(operand, value);
    const std::string_view text = value.back().text;
    if (text.starts_with("0xH") || text.starts_with("0xR"))
      operand.constant = parseLiteral(concat("0x", text.substr(3)));
    else if (operand.constant && text.starts_with("0x"))
      operand.constant->type = ir::Type::F64; // LLVM spells a float's bits as those of the equal double.
    operand.declared = argument[0].is("half") ? ir::Type::F16 : scalarTypeNamed(argument[0].text);
    if (operand.constant && operand.declared && operand.declared != ir::Type::F16)
      operand.constant = operand.constant->to(*operand.declared);
  }

  /// `%a = extractvalue { i32, i32 } %result, 0` gives an output its name, and so does `llvm.extractvalue %result[0]`.
  void nameExtracted(std::span<Operand> outputs, std::size_t result) const {
    for (std::size_t i = result + 1; i < tokens_.size(); ++i) {
      const std::size_t equals = at(i - 1).is(".") ? i - 3 : i - 1;
      if (!tokens_[i].is("extractvalue") || !at(equals).is("="))
        continue;
      const std::size_t source = opensBracket(at(i + 1)) ? closingOf(tokens_, i + 1) + 1 : i + 1;
      const std::optional<Scalar> index = parseLiteral(at(source + 2).text);
      if (at(source).is(tokens_[result].text) && index && index->bits < outputs.size())
        outputs[index->bits].name = at(equals - 1).text;
    }
  }
};

} // namespace

void readLlvm(Paste& paste) { LlvmReader(paste).run(); }

} // namespace ptxi::paste
