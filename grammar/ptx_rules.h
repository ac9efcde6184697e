#pragma once

// The grammar of PTX. Only parser.cpp and its test include this: PEGTL is slow to compile.

#include "grammar/syntax.h"

#include <tao/pegtl.hpp>

namespace ptxi::grammar::ptx {

using namespace tao::pegtl;

/// What `Rules` match becomes a node of the tree.
template <Kind K, class... Rules>
struct Tree : seq<Rules...> {};

/// `Rule`, counted against the limit on nesting.
template <class Rule>
struct Nested : seq<Rule> {};

// Gaps. Every token takes the gap that follows it.

struct LineComment : seq<two<'/'>, star<not_one<'\n'>>> {};
struct BlockComment : seq<string<'/', '*'>, until<string<'*', '/'>>> {};
struct NoOpenComment : not_at<string<'/', '*'>> {};
struct Gap : seq<star<space>, star<sor<LineComment, BlockComment>, star<space>>, must<NoOpenComment>> {};

template <char C>
struct Mark : seq<one<C>, Gap> {};
template <Kind K, class... Rules>
struct Token : seq<Tree<K, Rules...>, Gap> {};

struct Comma : Mark<','> {};
struct Semicolon : Mark<';'> {};
struct Colon : Mark<':'> {};
struct OpenBrace : Mark<'{'> {};
struct CloseBrace : Mark<'}'> {};
struct OpenParenthesis : Mark<'('> {};
struct CloseParenthesis : Mark<')'> {};
struct CloseBracket : Mark<']'> {};
struct CloseAngle : Mark<'>'> {};

template <class Item>
struct Items : list_must<Item, Comma> {};

// Names and literals

struct NameCharacter : ranges<'a', 'z', '0', '9', 'A', 'Z', '_', '_', '$'> {};
struct Identifier
    : sor<seq<one<'%', '$'>, plus<NameCharacter>>, seq<ranges<'a', 'z', 'A', 'Z', '_'>, star<NameCharacter>>> {};
struct Modifier : seq<one<'.'>, plus<identifier_other>, star<two<':'>, plus<identifier_other>>> {};
struct Name : Token<Kind::Name, Identifier> {};
struct Word : Token<Kind::Word, Modifier> {};

/// The Word with one of these spellings.
template <class... Spellings>
struct Keyword : Token<Kind::Word, one<'.'>, sor<seq<Spellings, not_at<identifier_other>>...>> {};

struct NumberEnd : not_at<NameCharacter> {};
struct Digits : sor<seq<one<'0'>, one<'x', 'X'>, plus<xdigit>>, seq<one<'0'>, one<'b', 'B'>, plus<one<'0', '1'>>>,
                    seq<one<'0'>, star<odigit>>, plus<digit>> {};
struct Exponent : seq<one<'e', 'E'>, opt<one<'+', '-'>>, plus<digit>> {};
struct Decimal : sor<seq<plus<digit>, sor<seq<one<'.'>, star<digit>, opt<Exponent>>, Exponent>>,
                     seq<one<'.'>, plus<digit>, opt<Exponent>>> {};
struct FloatBits : seq<one<'0'>, sor<seq<one<'f', 'F'>, rep<8, xdigit>>, seq<one<'d', 'D'>, rep<16, xdigit>>>> {};
struct Integer : Token<Kind::Integer, Digits, opt<one<'U'>>, must<NumberEnd>> {};
struct Float : Token<Kind::Float, Decimal, must<NumberEnd>> {};
struct HexFloat : Token<Kind::HexFloat, FloatBits, must<NumberEnd>> {};
struct StringEnd : until<one<'"'>, not_one<'\n'>> {};
struct String : Token<Kind::String, one<'"'>, must<StringEnd>> {};

/// Where the grammar wants a plain number, WARP_SZ will do.
struct Count : sor<Integer, Token<Kind::Name, TAO_PEGTL_KEYWORD("WARP_SZ")>> {};

// Expressions. Operands and initialisers are expressions too.

struct Expression;
struct Operand;

template <Kind K, char Open, class Close>
struct Enclosed : seq<at<one<Open>>, Nested<Tree<K, Mark<Open>, opt<Items<Expression>>, must<Close>>>> {};
struct Parentheses : Enclosed<Kind::Parentheses, '(', CloseParenthesis> {};
struct Braces : Enclosed<Kind::Braces, '{', CloseBrace> {};
struct Brackets : Enclosed<Kind::Brackets, '[', CloseBracket> {};

/// `First`; if `Rest` follows, both become the children of one node.
template <Kind K, class First, class Rest>
struct Extended : seq<First, opt<Rest>> {};

struct Suffix : seq<at<one<'.', '[', '('>>, sor<Word, Brackets, Parentheses>> {};
struct Cast : seq<OpenParenthesis, Token<Kind::Operator, one<'.'>, alpha, star<alnum>>, must<CloseParenthesis>> {};
struct Prefix : sor<Token<Kind::Operator, one<'-', '+', '!', '~'>>, Cast> {};
struct Unary : Tree<Kind::Unary, Prefix, Nested<must<Operand>>> {};
struct Number : seq<at<ranges<'0', '9', '.'>>, sor<HexFloat, Float, Extended<Kind::Suffixed, Integer, Parentheses>>> {};
struct Operand : sor<Extended<Kind::Suffixed, Name, Suffix>, Number, Brackets, Braces, Unary, Parentheses> {};

// `7%3` is 7 and the name %3.
struct Infix : sor<two<'<'>, two<'>'>, two<'&'>, two<'|'>, seq<one<'<', '>', '=', '!'>, one<'='>>,
                   one<'+', '-', '*', '/', '&', '|', '^', '<', '>'>, seq<one<'%'>, not_at<NameCharacter>>> {};
struct Choice : Tree<Kind::Operator, Mark<'?'>, Nested<must<Expression>>, must<Colon>> {};
struct Operation : seq<not_at<one<',', ';'>>, sor<Token<Kind::Operator, Infix>, Choice>, must<Operand>> {};
struct Expression : Extended<Kind::Chain, Operand, plus<Operation>> {};

// Instructions

struct Guard : Tree<Kind::Guard, Mark<'@'>, opt<Token<Kind::Operator, one<'!'>>>, must<Name>> {};
struct SpacedModifier : seq<Gap, not_at<one<'.'>, digit>, Modifier> {};
struct Mnemonic : Token<Kind::Mnemonic, Identifier, star<sor<Modifier, SpacedModifier>>> {};
struct Instruction
    : Tree<Kind::Instruction, sor<Mnemonic, if_must<Guard, Mnemonic>>, opt<Items<Expression>>, must<Semicolon>> {};

// Declarations

struct Linkage : Keyword<TAO_PEGTL_STRING("visible"), TAO_PEGTL_STRING("extern"), TAO_PEGTL_STRING("weak"),
                         TAO_PEGTL_STRING("common")> {};
struct Space
    : Keyword<TAO_PEGTL_STRING("reg"), TAO_PEGTL_STRING("param"), TAO_PEGTL_STRING("local"), TAO_PEGTL_STRING("shared"),
              TAO_PEGTL_STRING("global"), TAO_PEGTL_STRING("const"), TAO_PEGTL_STRING("tex")> {};
struct Alignment : if_must<Keyword<TAO_PEGTL_STRING("align")>, Count> {};
struct Property : Tree<Kind::Qualifier, Word, opt<Parentheses>> {};
struct Attributes
    : if_must<Keyword<TAO_PEGTL_STRING("attribute")>, OpenParenthesis, Items<Property>, CloseParenthesis> {};
struct Qualifier : Tree<Kind::Qualifier, sor<Alignment, Attributes, Word>> {};

struct Range : Tree<Kind::Range, Mark<'<'>, must<Count, CloseAngle>> {};
struct Dimension : Tree<Kind::Dimension, Mark<'['>, opt<Count>, must<CloseBracket>> {};
/// The initialiser of a texture, sampler or surface: `{ width = 8 }`.
struct Field : seq<Name, Mark<'='>, not_at<one<'='>>, must<Operand>> {};
struct Fields : seq<at<OpenBrace, Name, one<'='>>, Tree<Kind::Braces, OpenBrace, Items<Field>, must<CloseBrace>>> {};
struct InitialValue : sor<Fields, Expression> {};
struct Initializer : Tree<Kind::Initializer, Mark<'='>, must<InitialValue>> {};
struct Declarator : Tree<Kind::Declarator, Name, opt<Range>, star<Dimension>, opt<Initializer>> {};
struct Declaration
    : seq<at<sor<Space, Linkage, Alignment, Attributes>>,
          Tree<Kind::Declaration, plus<Qualifier>, must<Declarator>, star_must<Comma, Declarator>, must<Semicolon>>> {};

// Functions

template <class Head, class... Arguments>
struct Directive : Tree<Kind::Directive, Head, must<Arguments...>> {};

struct Pragma : Directive<Keyword<TAO_PEGTL_STRING("pragma")>, String, star_must<Comma, String>, Semicolon> {};
struct FuncKey : Keyword<TAO_PEGTL_STRING("func")> {};
struct FunctionKey : sor<Keyword<TAO_PEGTL_STRING("entry")>, FuncKey> {};
/// Begins the next item of the module.
struct NextItem : at<sor<Linkage, Space, FunctionKey, Keyword<TAO_PEGTL_STRING("file"), TAO_PEGTL_STRING("section")>>> {
};
struct Language : Directive<Keyword<TAO_PEGTL_STRING("language")>, opt<Items<sor<String, Count>>>> {};
struct Tuning : sor<Pragma, Language, seq<not_at<NextItem>, Tree<Kind::Directive, Word, opt<Items<Count>>>>> {};
struct Parameter : Tree<Kind::Declaration, plus<Qualifier>, must<Declarator>> {};
template <Kind K>
struct ParameterList : Tree<K, OpenParenthesis, opt<Items<Parameter>>, must<CloseParenthesis>> {};
struct Signature
    : seq<opt<ParameterList<Kind::Results>>, must<Name>, opt<ParameterList<Kind::Parameters>>, star<Tuning>> {};
struct BodyOrEnd : sor<Token<Kind::Body, one<'{'>>, Semicolon> {};
template <class Key>
struct Header : seq<Tree<Kind::Qualifier, Key>, opt<Tree<Kind::Qualifier, Attributes>>, Signature> {};
/// Old compilers left out the semicolon after the prototype of a .func.
struct Function
    : Tree<Kind::Function, star<Tree<Kind::Qualifier, Linkage>>,
           sor<seq<Header<FuncKey>, sor<NextItem, must<BodyOrEnd>>>, if_must<Header<FunctionKey>, BodyOrEnd>>> {};

// Labels

struct Prototype : Tree<Kind::Function, Tree<Kind::Qualifier, Keyword<TAO_PEGTL_STRING("callprototype")>>, Signature,
                        must<Semicolon>> {};
struct Target : Tree<Kind::Declarator, Name, opt<Range>> {};
struct Targets : Directive<Keyword<TAO_PEGTL_STRING("branchtargets"), TAO_PEGTL_STRING("calltargets")>, Target,
                           star_must<Comma, Target>, Semicolon> {};
struct Label : seq<at<Identifier, Gap, one<':'>>, Tree<Kind::Label, Name, Colon, opt<sor<Prototype, Targets>>>> {};

// The module's directives, and debug information

struct VersionNumber : Token<Kind::Float, plus<digit>, one<'.'>, plus<digit>, NumberEnd> {};
struct Version : Directive<Keyword<TAO_PEGTL_STRING("version")>, VersionNumber> {};
struct TargetList : Directive<Keyword<TAO_PEGTL_STRING("target")>, Name, star_must<Comma, Name>> {};
struct AddressSize : Directive<Keyword<TAO_PEGTL_STRING("address_size")>, Count> {};
struct Alias : Directive<Keyword<TAO_PEGTL_STRING("alias")>, Name, Comma, Name, Semicolon> {};
struct File
    : Directive<Keyword<TAO_PEGTL_STRING("file")>, Count, String, opt_must<Comma, Count, opt_must<Comma, Count>>> {};

struct FunctionNameKey : seq<TAO_PEGTL_KEYWORD("function_name"), Gap> {};
struct InlinedAtKey : seq<TAO_PEGTL_KEYWORD("inlined_at"), Gap> {};
struct DebugSymbol : sor<Name, Word> {};
struct Inlining : if_must<Comma, FunctionNameKey,
                          Extended<Kind::Chain, DebugSymbol, if_must<Token<Kind::Operator, one<'+'>>, Count>>, Comma,
                          InlinedAtKey, Count, Count, Count> {};
struct Loc : Directive<Keyword<TAO_PEGTL_STRING("loc")>, Count, Count, Count, opt<Inlining>> {};

struct IntermediateLoc : Directive<Keyword<TAO_PEGTL_STRING("loc_intermediate")>, Count, Count, Count> {};
/// Holds the text of another language, which nothing reads.
struct IntermediateText : seq<TAO_PEGTL_STRING(".source_begin"), until<TAO_PEGTL_STRING(".source_end")>> {};
template <class Inner>
struct Braced : seq<one<'{'>, until<one<'}'>, sor<IntermediateText, Inner, any>>> {};
struct IntermediateSection
    : Tree<Kind::Directive, Keyword<TAO_PEGTL_STRING("nv_intermediate_source_section")>, Braced<Braced<failure>>, Gap> {
};

struct SignedInteger : sor<Integer, Tree<Kind::Unary, Token<Kind::Operator, one<'-'>>, Integer>> {};
struct DatumTerm : sor<SignedInteger, DebugSymbol> {};
struct Datum : Extended<Kind::Chain, DatumTerm, if_must<Token<Kind::Operator, one<'+', '-'>>, DatumTerm>> {};
struct Data : Directive<Word, Datum, star_must<Comma, Datum>> {};
struct SectionBody : star<sor<Data, Tree<Kind::Label, Name, must<Colon>>>> {};
struct Section : Directive<Keyword<TAO_PEGTL_STRING("section")>, Word, OpenBrace, SectionBody, CloseBrace> {};
struct Dwarf : Tree<Kind::Directive, Token<Kind::Word, TAO_PEGTL_STRING("@@DWARF"), star<not_one<'\n'>>>> {};

struct Dotted : seq<at<one<'.'>>, sor<Loc, Function, Declaration, Pragma, File, Section, Version, TargetList,
                                      AddressSize, Alias, IntermediateLoc, IntermediateSection>> {};
struct Statement
    : sor<Label, Dotted, Dwarf, Instruction, Token<Kind::OpenScope, one<'{'>>, Token<Kind::CloseScope, one<'}'>>> {};

/// One statement, or the end of the text.
struct Next : seq<Gap, sor<eof, must<Statement>>> {};

} // namespace ptxi::grammar::ptx
