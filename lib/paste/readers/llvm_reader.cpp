#include "paste/readers/dialect_reader.h"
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
    }
  }

private:
  void call(std::size_t line, std::size_t keyword, std::size_t text) {
    if (!at(text + 1).is(",") || !at(text + 2).is(Token::Kind::String) || !at(text + 3).is("("))
      paste_.refuse(tokens_[text].range(), "expected a constraint string and the arguments after this");
    Statement statement{.syntax = Statement::Syntax::Dollar,
                        .operands = operandsOf(Tokens(tokens_).subspan(text + 2, 1)),
                        .range = tokens_[keyword].range()};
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

  /// `%a = extractvalue { i32, i32 } %result, 0` gives an output its name.
  void nameExtracted(std::span<Operand> outputs, std::size_t result) const {
    for (std::size_t i = result + 1; i < tokens_.size(); ++i) {
      if (!tokens_[i].is("extractvalue") || !at(i - 1).is("=") || !opensBracket(at(i + 1)))
        continue;
      const std::size_t source = closingOf(tokens_, i + 1) + 1;
      const std::optional<Scalar> index = parseLiteral(at(source + 2).text);
      if (at(source).is(tokens_[result].text) && index && index->bits < outputs.size())
        outputs[index->bits].name = at(i - 2).text;
    }
  }
};

} // namespace

void readLlvm(Paste& paste) { LlvmReader(paste).run(); }

} // namespace ptxi::paste
