#include "paste/readers/dialect_reader.h"
#include "paste/readers/readers.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::paste {
namespace {

class RustReader : DialectReader {
public:
  explicit RustReader(Paste& paste) : DialectReader(paste, Language::Rust) {}

  void run() {
    for (std::size_t i = 0; i < tokens_.size(); ++i)
      if (isAnyOf(tokens_[i].text, {"asm", "ptx_asm"}) && at(i + 1).is("!") && opensBracket(at(i + 2)))
        macro(i);
  }

private:
  void macro(std::size_t keyword) {
    const bool isLikeC = tokens_[keyword].is("ptx_asm");
    Statement statement{.syntax = isLikeC ? Statement::Syntax::Percent : Statement::Syntax::Braces,
                        .range = tokens_[keyword].range()};
    // The inputs of `a => b` have no number of their own, so they come last.
    std::vector<Operand> tied;
    for (const auto& [label, value] : argumentsAt(tokens_[keyword + 2])) {
      if (value[0].is(Token::Kind::String) || value[0].is("concat")) {
        for (const Token& literal : value)
          if (literal.is(Token::Kind::String))
            appendLiteral(statement.text, literal, language_);
        statement.text.pad("\n");
      } else if (!isAnyOf(value[0].text, {"options", "clobber", "clobber_abi"})) {
        statement.operands.push_back(operand(value, statement.operands.size(), tied));
        statement.operands.back().label = label;
      }
    }
    statement.operands.insert(statement.operands.end(), tied.begin(), tied.end());
    paste_.statements.push_back(std::move(statement));
  }

  Operand operand(Tokens syntax, std::size_t number, std::vector<Operand>& tied) const {
    Operand result{.constraint = 'n'};
    if (syntax[0].is("const") && syntax.size() > 1) {
      bind(result, syntax.subspan(1));
      return result;
    }
    const std::string_view direction = syntax[0].text;
    if (syntax.size() < 5 || !isAnyOf(direction, {"in", "out", "lateout", "inout", "inlateout"}))
      paste_.refuse(rangeOf(syntax), "expected an operand such as in(reg32) x");
    if (syntax[2].is(Token::Kind::String))
      readConstraint(paste_, result, syntax.subspan(2, 1), direction != "in");
    else if (isAnyOf(syntax[2].text, {"reg16", "reg32", "reg64"}))
      result.constraint = syntax[2].is("reg16") ? 'h' : syntax[2].is("reg32") ? 'r' : 'l';
    else
      paste_.refuse(syntax[2].range(),
                    concat("unknown register class ", quote(syntax[2].text), "; NVPTX has reg16, reg32 and reg64"));
    Tokens value = syntax.subspan(4);
    if (const auto arrow = std::ranges::find(value, "=>", &Token::text); arrow != value.end()) {
      Operand& input = tied.emplace_back(result);
      input.access = Operand::Access::In;
      input.tiedTo = number;
      bind(input, Tokens(value.begin(), arrow));
      value = Tokens(arrow + 1, value.end());
      result.access = Operand::Access::Out;
    } else if (direction != "in") {
      result.access = direction.starts_with("in") ? Operand::Access::InOut : Operand::Access::Out;
    }
    bind(result, value);
    if (result.name == "_")
      result.name.clear();
    return result;
  }
};

} // namespace

void readRust(Paste& paste) { RustReader(paste).run(); }

} // namespace ptxi::paste
