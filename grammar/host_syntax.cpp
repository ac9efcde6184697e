#include "grammar/host_syntax.h"

#include "grammar/host_rules.h"
#include "support/diagnostic.h"
#include "support/text.h"

namespace ptxi::grammar::host {
namespace {

namespace pegtl = tao::pegtl;
using HostInput = pegtl::memory_input<pegtl::tracking_mode::lazy, pegtl::eol::lf, const char*>;

/// What the rules have found so far. One type serves every entry point, so that they share their instantiations.
struct Findings {
  static constexpr unsigned kMaxNesting = 256;

  std::string_view text;
  Language language = Language::C;
  const SourceFile* source = nullptr;
  unsigned nesting = 0;

  std::vector<Token> tokens;
  bool atLineStart = true;

  AsmStatement statement;
  AsmOperand operand;
  unsigned colons = 0;

  std::vector<Argument> arguments;
  SourceRange keyword;

  SourceRange rangeOf(std::string_view part) const { return rangeWithin(text, part); }

  template <Token::Kind Kind, class Rule>
  void take(rules::Emit<Kind, Rule> /*rule*/, SourceRange range) {
    tokens.push_back({Kind, std::exchange(atLineStart, false), range.offset, text.substr(range.offset, range.length)});
  }
  void take(rules::Newline /*rule*/, SourceRange /*range*/) { atLineStart = true; }

  void take(rules::GroupOpening /*rule*/, SourceRange range) {
    if (++nesting > kMaxNesting)
      throw Error(Status::Unsupported, concat("brackets nest deeper than ", kMaxNesting), source->locate(range));
  }
  void take(rules::GroupClosing /*rule*/, SourceRange /*range*/) { --nesting; }

  void take(rules::Volatile /*rule*/, SourceRange /*range*/) { statement.isVolatile = true; }
  void take(rules::Goto /*rule*/, SourceRange /*range*/) { statement.isGoto = true; }
  void take(rules::Literal /*rule*/, SourceRange range) { statement.literals.push_back(range); }
  void take(rules::Colon /*rule*/, SourceRange /*range*/) { statement.hasColon = ++colons != 0; }
  void take(rules::Label /*rule*/, SourceRange range) { operand.label = range; }
  void take(rules::ConstraintLiteral /*rule*/, SourceRange range) { operand.constraint.push_back(range); }
  void take(rules::Expression /*rule*/, SourceRange range) { operand.expression = range; }
  void take(rules::Operand /*rule*/, SourceRange /*range*/) {
    (colons == 1 ? statement.outputs : statement.inputs).push_back(std::exchange(operand, {}));
  }
  void take(rules::Clobber /*rule*/, SourceRange range) { statement.clobbers.push_back(range); }
  void take(rules::Statement /*rule*/, SourceRange range) { statement.range = range; }

  void take(rules::Keyword /*rule*/, SourceRange range) { keyword = range; }
  void take(rules::Value /*rule*/, SourceRange range) { arguments.push_back({std::exchange(keyword, {}), range}); }

  [[noreturn]] void fail(std::string_view expected, const char* at) const {
    const std::string_view rest = text.substr(at - text.data());
    const std::vector<Token> next = tokenize(rest.substr(0, 200), language);
    if (next.empty())
      throw Error(Status::Invalid, concat("expected ", expected, ", but the text ends"),
                  source->locate({static_cast<std::uint32_t>(text.find_last_not_of(" \t\n")), 1}));
    std::string message = concat("expected ", expected, ", found ", quote(next[0].text));
    if (next[0].is(Token::Kind::Unfinished))
      message = "this string or comment never ends";
    else if (next[0].is(Token::Kind::Name) && colons == 0 && language == Language::C)
      message += "; if that is a macro, paste its #define too";
    throw Error(Status::Invalid, message, source->locate(rangeOf(next[0].text)));
  }
};

template <class Rule>
struct Collect : pegtl::nothing<Rule> {};

template <class Rule>
requires requires(Findings& findings) { findings.take(std::declval<Rule>(), SourceRange{}); }
struct Collect<Rule> {
  template <class Match>
  static void apply(const Match& match, Findings& findings) {
    findings.take(Rule{}, findings.rangeOf(match.string_view()));
  }
};

template <class Rule>
struct ReportExpected : pegtl::normal<Rule> {
  [[noreturn]] static void raise(const HostInput& input, Findings& findings) {
    findings.fail(Rule::kExpected, input.current());
  }
};

template <class Rule>
Findings parseHost(Findings findings, std::uint32_t offset) {
  HostInput input(findings.text.data() + offset, findings.text.data() + findings.text.size(), "");
  pegtl::parse<Rule, Collect, ReportExpected>(input, findings);
  return findings;
}

} // namespace

std::vector<Token> tokenize(std::string_view text, Language language) {
  return parseHost<rules::Tokens>({.text = text, .language = language}, 0).tokens;
}

AsmStatement parseAsmStatement(const SourceFile& source, std::uint32_t offset) {
  return parseHost<rules::Statement>({.text = source.text(), .source = &source}, offset).statement;
}

std::vector<Argument> parseArguments(const SourceFile& source, std::uint32_t offset, Language language) {
  return parseHost<rules::Arguments>({.text = source.text(), .language = language, .source = &source}, offset)
      .arguments;
}

} // namespace ptxi::grammar::host
