#pragma once

#include "grammar/host_syntax.h"

#include <tao/pegtl.hpp>
#include <tao/pegtl/contrib/analyze_traits.hpp>

/// The PEGTL rules behind host_syntax.h.
namespace ptxi::grammar::host::rules {

using namespace tao::pegtl;

/// Matches nothing, and only in one of these languages.
template <Language... Languages>
struct In {
  using rule_t = In;
  using subs_t = empty_list;

  template <apply_mode, rewind_mode, template <class...> class, template <class...> class, class Input, class State>
  static bool match(Input& /*input*/, State& state) {
    return ((state.language == Languages) || ...);
  }
};

/// Reports `Rule::kExpected` if the rule does not match.
template <class Rule>
struct Expect : sor<Rule, raise<Rule>> {};

// clang-format off

// Space and comments.
struct LineComment : seq<sor<seq<two<'/'>, In<Language::C, Language::Rust>>,
                             seq<one<'#'>, In<Language::Python>>,
                             seq<one<';'>, In<Language::Llvm>>>, star<not_one<'\n'>>> {};
struct CommentOpening : seq<string<'/', '*'>, In<Language::C, Language::Rust>> {};
struct BlockComment : seq<CommentOpening, until<string<'*', '/'>>> {};
struct Newline : one<'\n'> {};
struct Gap : star<sor<Newline, space, LineComment, BlockComment>> {};

// Strings. One may run over a line's end, because mail and forums wrap long lines.
struct Escaped : sor<seq<one<'\\'>, In<Language::C, Language::Python, Language::Rust>, any>, any> {};
template <class Quote>
struct Quoted : seq<Quote, until<Quote, Escaped>> {};
struct TripleQuote : seq<sor<three<'"'>, three<'\''>>, In<Language::Python>> {};
struct PythonString : seq<In<Language::Python>, rep_opt<2, one<'r', 'f', 'b', 'u', 'R', 'F'>>,
                          sor<Quoted<three<'"'>>, Quoted<three<'\''>>,
                              seq<not_at<TripleQuote>, Quoted<one<'"'>>>,
                              seq<one<'\''>, until<one<'\''>, not_at<Newline>, Escaped>>>> {};
struct RawDelimiter : star<identifier_other> {};
struct CRawString : seq<string<'R', '"'>, RawDelimiter, one<'('>, until<seq<one<')'>, RawDelimiter, one<'"'>>>> {};
struct RustRawString : seq<one<'r'>, In<Language::Rust>,
                           sor<seq<plus<one<'#'>>, one<'"'>, until<seq<one<'"'>, plus<one<'#'>>>>>,
                               seq<one<'"'>, until<one<'"'>>>>> {};
struct String : sor<PythonString, CRawString, RustRawString, seq<not_at<TripleQuote>, Quoted<one<'"'>>>> {};

// The other tokens. An apostrophe in prose, or a Rust lifetime, is no character literal.
struct Character : seq<one<'\''>, sor<seq<one<'\\'>, any, star<alnum>>, not_one<'\'', '\n'>>, one<'\''>> {};
struct Number : seq<opt<one<'.'>>, digit, star<sor<seq<one<'e', 'E', 'p', 'P'>, one<'+', '-'>>, identifier_other,
                                                   one<'.'>, seq<one<'\''>, xdigit>>>> {};
struct NamePart : sor<identifier_other, one<'$'>> {};
struct LlvmName : seq<one<'%', '@'>, In<Language::Llvm>, sor<Quoted<one<'"'>>, plus<sor<NamePart, one<'.', '-'>>>>> {};
struct Name : sor<LlvmName, plus<NamePart>> {};
struct Punctuator : sor<three<'.'>, string<'<', '<', '='>, string<'>', '>', '='>, string<'-', '>'>, string<'=', '>'>,
                        two<':'>, two<'#'>, two<'<'>, two<'>'>, two<'&'>, two<'|'>, two<'+'>, two<'-'>,
                        seq<one<'=', '!', '<', '>', '+', '-', '*', '/', '%', '&', '|', '^'>, one<'='>>, any> {};
struct Unfinished : seq<sor<TripleQuote, one<'"'>, CommentOpening>, star<any>> {};

template <Token::Kind Kind, class Rule>
struct Emit : seq<Rule> {};
struct Tokens : seq<Gap, star<sor<Emit<Token::Kind::String, String>, Emit<Token::Kind::Unfinished, Unfinished>,
                                  Emit<Token::Kind::Character, Character>, Emit<Token::Kind::Number, Number>,
                                  Emit<Token::Kind::Name, Name>, Emit<Token::Kind::Punctuator, Punctuator>>, Gap>> {};

// Expressions are opaque: any tokens, with their brackets balanced.
struct Group;
struct Term : sor<String, Character, Number, Name, Group, not_one<'(', ')', '[', ']', '{', '}', '"'>> {};
struct Opening : one<'(', '[', '{'> {};
struct Closing : one<')', ']', '}'> {};
struct GroupOpening : Opening {};
struct GroupClosing : Closing { static constexpr const char* kExpected = "a closing bracket"; };
struct Group : seq<GroupOpening, Gap, star<Term, Gap>, Expect<GroupClosing>> {};

// asm volatile("template" : outputs : inputs : clobbers)
template <char... Text>
struct Word : seq<opt<two<'_'>>, string<Text...>, opt<two<'_'>>, not_at<NamePart>> {};
struct Volatile : Word<'v', 'o', 'l', 'a', 't', 'i', 'l', 'e'> {};
struct Goto : Word<'g', 'o', 't', 'o'> {};
struct Qualifier : sor<Volatile, Goto, Word<'i', 'n', 'l', 'i', 'n', 'e'>, Word<'c', 'o', 'n', 's', 't'>> {};
struct Open : one<'('> { static constexpr const char* kExpected = "'('"; };
struct Literal : seq<String> {};
struct Template : plus<Literal, Gap> { static constexpr const char* kExpected = "a string literal with the PTX"; };

struct Label : identifier {};
struct ConstraintLiteral : seq<String> {};
struct Expression : seq<Term, star<Gap, Term>> { static constexpr const char* kExpected = "an expression"; };
struct ExpressionEnd : one<')'> { static constexpr const char* kExpected = "')' after the operand's expression"; };
struct Operand : seq<opt<one<'['>, Gap, Label, Gap, one<']'>, Gap>, plus<ConstraintLiteral, Gap>, Expect<Open>, Gap,
                     Expect<Expression>, Gap, Expect<ExpressionEnd>, Gap> {
  static constexpr const char* kExpected = "an operand such as \"r\"(x)";
};
struct Operands : opt<Operand, star<sor<seq<one<','>, Gap, Expect<Operand>>, seq<at<one<'"'>>, Operand>>>> {};
struct Clobber : seq<String> {};
struct Clobbers : opt<list<seq<Clobber, Gap>, seq<one<','>, Gap>>> {};
struct GotoLabels : opt<list<seq<identifier, Gap>, seq<one<','>, Gap>>> {};
struct Colon : seq<one<':'>, Gap> {};
struct StatementEnd : one<')'> { static constexpr const char* kExpected = "':' or the ')' that ends the statement"; };
struct Statement : seq<Word<'a', 's', 'm'>, Gap, star<Qualifier, Gap>, Expect<Open>, Gap, Expect<Template>,
                       opt<Colon, Operands, opt<Colon, Operands, opt<Colon, Clobbers, opt<Colon, GotoLabels>>>>,
                       Expect<StatementEnd>> {};

// (value, keyword = value), as the other languages pass the same things.
struct Keyword : identifier {};
struct Equals : seq<Gap, one<'='>, not_at<one<'=', '>'>>, Gap> {};
struct Value : list<seq<not_at<one<','>>, Term>, Gap> {};
struct Argument : seq<opt<at<identifier, Equals>, Keyword, Equals>, Value, Gap> {};
struct ArgumentsEnd : Closing { static constexpr const char* kExpected = "',' or a closing bracket"; };
struct Arguments : seq<Opening, Gap, star<Argument, opt<one<','>, Gap>>, Expect<ArgumentsEnd>> {};

// clang-format on

} // namespace ptxi::grammar::host::rules

template <class Name, ptxi::grammar::host::Language... Languages>
struct tao::pegtl::analyze_traits<Name, ptxi::grammar::host::rules::In<Languages...>> : analyze_opt_traits<> {};
