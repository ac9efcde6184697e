#include "grammar/syntax_messages.h"

#include "support/text.h"

#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <array>

namespace ptxi::grammar {
namespace {

// In the order of Expected.
// clang-format off
constexpr auto kExpectations = std::to_array<std::string_view>({
    "';'", "','", "':'", "'{'", "'}'", "'('", "')'", "']'", "'>'",
    "an operand", "a name", "a name that begins with a dot", "an integer", "a string in double quotes",
    "an instruction", "a parameter, such as '.param .u32 n',", "'{' or ';'", "a version, such as 8.0,",
    "'function_name'", "'inlined_at'", "an instruction, a label or a directive"});

constexpr auto kStatementDirectives = std::to_array<std::string_view>({
    ".version", ".target", ".address_size", ".entry", ".func", ".visible", ".extern", ".weak", ".common", ".reg",
    ".param", ".local", ".shared", ".global", ".const", ".align", ".pragma", ".file", ".loc", ".section", ".alias"});
// clang-format on

bool isTokenCharacter(char c) { return llvm::isAlnum(c) || c == '_' || c == '$'; }
bool isBeyondAscii(char c) { return (c & 0x80) != 0; }

std::string_view firstToken(std::string_view text) {
  if (text.empty())
    return text;
  if (isBeyondAscii(text[0]))
    return {text.begin(), std::find_if_not(text.begin(), text.end(), isBeyondAscii)};
  if (!isTokenCharacter(text[0]) && text[0] != '.' && text[0] != '%' && text[0] != '#')
    return text.substr(0, 1);
  return {text.begin(), std::find_if_not(text.begin() + 1, text.end(), isTokenCharacter)};
}

std::string describeToken(std::string_view token) {
  if (token.empty())
    return "the end of the text";
  if (token[0] == '\x1b')
    return "a terminal's colour code; save the text without colours";
  if (llvm::isPrint(token[0]))
    return quote(token);
  return concat("the byte ", hex(static_cast<unsigned char>(token[0]), 2),
                "; outside comments, PTX is printable ASCII");
}

SyntaxError malformedNumber(std::string_view before, std::string_view after) {
  const auto inNumber = [](char c) { return isTokenCharacter(c) || c == '.'; };
  const std::string_view number(std::find_if_not(before.rbegin(), before.rend(), inNumber).base(),
                                std::find_if_not(after.begin(), after.end(), inNumber));
  std::string hint;
  if (llvm::StringRef(number.substr(0, 2)).equals_insensitive("0f"))
    hint = "; 0f takes exactly 8 hex digits";
  else if (llvm::StringRef(number.substr(0, 2)).equals_insensitive("0d"))
    hint = "; 0d takes exactly 16 hex digits";
  else if (llvm::isDigit(after[0]))
    hint = "; a leading 0 makes it octal, and 0b binary";
  else if (llvm::toLower(after[0]) == 'f' && number.size() > 1)
    hint = concat("; write ", number.substr(0, number.size() - 1), mentions(number, ".") ? "" : ".0");
  else if (std::string_view("uUlLfF").find(after[0]) != std::string_view::npos)
    hint = "; PTX has one suffix, a capital U on integers";
  return {number, concat("malformed number ", quote(number), hint)};
}

SyntaxError unknownDirective(std::string_view word) {
  if (word == ".branchtargets" || word == ".calltargets" || word == ".callprototype")
    return {word, concat(word, " needs a label before it")};
  return {word, concat(quote(word), " cannot begin a statement", didYouMean(word, kStatementDirectives))};
}

} // namespace

SyntaxError unexpected(Expected expected, std::string_view before, std::string_view after) {
  const std::string_view token = firstToken(after);
  const std::string_view endOfBefore = before.substr(before.size());
  if (expected == Expected::CommentEnd) {
    SyntaxError error(after.substr(0, 2), "this comment is never closed");
    error.endsText = true;
    return error;
  }
  if (expected == Expected::StringEnd)
    return {before.substr(before.rfind('"')), "this string is not closed on its line"};
  if (expected == Expected::NumberEnd)
    return malformedNumber(before, after);
  if (token.starts_with('#'))
    return {token, concat(quote(token), " is for the C preprocessor, which is no part of PTX; run the file through "
                                        "'cpp -P' first")};
  if (expected == Expected::Statement && token.starts_with('.'))
    return unknownDirective(token);
  if (expected == Expected::Statement && token == ";")
    return {token, "stray ';'"};

  const std::string_view wanted = kExpectations[static_cast<std::size_t>(expected)];
  const bool onLaterLine = std::find(before.data() + before.size(), after.data(), '\n') != after.data();
  if (expected == Expected::Semicolon && (onLaterLine || token.empty() || token == "}"))
    return {endOfBefore, "expected ';' at the end of the statement"};
  const std::string message = concat("expected ", expected == Expected::Semicolon ? "',' or ';'" : wanted,
                                     wanted.ends_with(',') ? " but found " : ", but found ", describeToken(token));
  return {token.empty() ? endOfBefore : token, message};
}

SyntaxError nameTooLong(std::string_view name) {
  SyntaxError error(name, concat("this name is longer than the limit of ", byteSize(kMaxNameLength)));
  error.pastLimit = true;
  return error;
}

SyntaxError nestedTooDeeply(std::string_view where) {
  SyntaxError error(where, concat("nested more deeply than the limit of ", kMaxNesting, " levels"));
  error.pastLimit = true;
  return error;
}

} // namespace ptxi::grammar
