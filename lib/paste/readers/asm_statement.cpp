#include "paste/readers/readers.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

Operand readOperand(Paste& paste, Tokens tokens, const grammar::host::AsmOperand& syntax, bool isOutput) {
  const std::string_view expression = paste.source->text(syntax.expression);
  Operand operand{.name = variableName(expression),
                  .expression = std::string(expression),
                  .label = std::string(paste.source->text(syntax.label)),
                  .range = syntax.expression};
  const std::uint32_t start = syntax.constraint.front().offset;
  readConstraint(paste, operand, tokensIn(tokens, {start, syntax.constraint.back().end() - start}), isOutput);
  if (isOutput && evaluate(expression, {}).value)
    paste.refuse(operand.range, "an output must be a variable");
  return operand;
}

void checkClobber(const Paste& paste, Tokens literal) {
  const std::string name = literalText(literal, Language::C);
  if (name == "cc")
    paste.refuse(rangeOf(literal), "nvcc refuses the \"cc\" clobber; to keep a carry chain together, make it volatile");
  if (name != "memory")
    paste.refuse(rangeOf(literal), concat("unknown clobber ", quote(name), "; CUDA has only \"memory\""));
}

} // namespace

void readConstraint(Paste& paste, Operand& operand, Tokens literals, bool isOutput) {
  const std::string whole = literalText(literals, Language::C);
  const SourceRange range = rangeOf(literals);
  const std::size_t start = std::min(whole.find_first_not_of("=+&% "), whole.size());
  const std::string_view letters = trim(std::string_view(whole).substr(start));
  const bool assigns = whole.find('=') < start;
  if (assigns || whole.find('+') < start)
    operand.access = assigns ? Operand::Access::Out : Operand::Access::InOut;
  if (operand.isWritten() != isOutput)
    paste.refuse(range, isOutput ? "an output's constraint begins with '=' or '+'; inputs come after the second colon"
                                 : "an input's constraint has no '=' or '+'; outputs come after the first colon");

  if (!isOutput && !letters.empty() && letters.size() < 4 &&
      letters.find_first_not_of("0123456789") == std::string::npos) {
    operand.tiedTo = std::stoul(std::string(letters));
    paste.remark(Severity::Note, range, "nvcc refuses a matching constraint, though clang takes it; \"+\" is portable");
    return;
  }
  if (letters.size() > 1)
    paste.refuse(range, "a constraint has one letter in CUDA");
  operand.constraint = letters.empty() ? '\0' : letters[0];
  if (operand.constraint == 'i') {
    operand.constraint = 'n';
    paste.remark(Severity::Note, range, "nvcc refuses \"i\", though clang takes it; \"n\" is portable");
  }
  if (operand.constraint == 'm')
    paste.refuse(range, "CUDA has no memory constraint; pass the address with \"l\" and write [%0]");
  if (operand.constraint == 'b')
    paste.refuse(range, "CUDA has no predicate constraint; pass (int)x with \"r\" and make the predicate with setp");
  if (operand.isRegister() && registerTypeOf(operand.constraint) == ir::Type::None)
    paste.refuse(range, concat("unknown constraint ", quote(whole), "; CUDA has h, r, l, q, f, d, n and C"));
  if (!operand.isRegister() && isOutput)
    paste.refuse(range, "an output must be a register");
}

Statement readAsmStatement(Paste& paste, Tokens tokens, std::size_t& index) {
  const Token& keyword = tokens[index];
  const grammar::host::AsmStatement syntax = grammar::host::parseAsmStatement(*paste.source, keyword.offset);
  index += tokensIn(tokens, syntax.range).size();
  if (syntax.isGoto)
    paste.refuse(keyword.range(), "CUDA has no asm goto");

  Statement statement{.syntax = syntax.hasColon ? Statement::Syntax::Percent : Statement::Syntax::Basic,
                      .isVolatile = syntax.isVolatile || syntax.outputs.empty(),
                      .range = keyword.range()};
  for (const SourceRange range : syntax.literals) {
    const std::string_view text = paste.source->text(range);
    if (text.starts_with('"') && text.find('\n') != std::string_view::npos)
      paste.remark(Severity::Note, range, "this string runs over the end of its line, which C does not allow");
    appendLiteral(statement.text, {Token::Kind::String, false, range.offset, text}, Language::C);
    statement.literalEnds.push_back(statement.text.size());
  }
  for (const grammar::host::AsmOperand& output : syntax.outputs)
    statement.operands.push_back(readOperand(paste, tokens, output, true));
  for (const grammar::host::AsmOperand& input : syntax.inputs)
    statement.operands.push_back(readOperand(paste, tokens, input, false));
  for (const SourceRange clobber : syntax.clobbers)
    checkClobber(paste, tokensIn(tokens, clobber));

  for (const auto* list : {&syntax.outputs, &syntax.inputs})
    for (std::size_t i = 1; i < list->size(); ++i) {
      const std::uint32_t end = (*list)[i - 1].expression.end();
      const SourceRange next = (*list)[i].constraint.front();
      if (std::ranges::count(tokensIn(tokens, {end, next.offset - end}), ",", &Token::text) == 0)
        paste.remark(Severity::Note, next, "nvcc takes an operand with no comma before it, but clang does not");
    }

  const auto labelled =
      std::ranges::find_if(statement.operands, [](const Operand& operand) { return !operand.label.empty(); });
  if (labelled != statement.operands.end())
    paste.remark(Severity::Note, labelled->range,
                 "nvcc refuses named operands, though clang takes them; numbers are portable");
  return statement;
}

} // namespace ptxi::paste
