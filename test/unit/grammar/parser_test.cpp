#include "grammar/parser.h"
#include "grammar/ptx_rules.h"

#include <gtest/gtest.h>
#include <tao/pegtl/contrib/analyze.hpp>

namespace ptxi::grammar {
namespace {

/// Leaves as their text, other nodes as their children in parentheses.
std::string outline(const Node& node) {
  if (node.empty())
    return std::string(node.text);
  std::string text;
  for (const Node& child : node)
    text += (text.empty() ? "(" : " ") + outline(child);
  return text + ')';
}

std::string outlineOf(std::string_view text) {
  Parser parser(text);
  std::string all;
  try {
    while (const Node* statement = parser.next())
      all += outline(*statement);
  } catch (const SyntaxError& error) {
    all += std::to_string(error.where.data() - text.data()) + ": " + error.message;
  }
  return all;
}

TEST(Grammar, HasNoCycleThatConsumesNothing) { EXPECT_EQ(tao::pegtl::analyze<ptx::Next>(), 0U); }

TEST(Grammar, BuildsTreesAndLocatesErrors) {
  const std::pair<std::string_view, std::string_view> cases[] = {
      {"@!p any.op::a d|q, [a+-4], {x, _}; // c", "((! p) any.op::a (d | q) ((a + (- 4))) (x _))"},
      {"L: mov/**/.u32 r, v.x;", "(L)(mov/**/.u32 r (v .x))"},
      {"f a ? 1 : 2;", "(f (a (1) 2))"},
      {".reg .b32 %r<4>, t[2] = {1};", "((.reg) (.b32) (%r (4)) (t (2) ((1))))"},
      {".func f(.reg .u32 a) { }", "((.func) f (((.reg) (.u32) (a))) {)}"},
      {"ret\n}", "3: expected ';' at the end of the statement"},
      {"add a, b c;", "9: expected ',' or ';', but found 'c'"},
      {"mov a, 1.0f;", "7: malformed number '1.0f'; write 1.0"},
      {"ret; /* open", "5: this comment is never closed"},
      {".rge .b32 a;", "0: '.rge' cannot begin a statement; did you mean '.reg'?"},
  };
  for (const auto& [text, expected] : cases)
    EXPECT_EQ(outlineOf(text), expected) << text;
}

TEST(Grammar, StopsAtItsLimitsAndNoSooner) {
  const auto nested = [](unsigned depth) {
    return "f " + std::string(depth, '(') + '1' + std::string(depth, ')') + ';';
  };
  EXPECT_NO_THROW(Parser(nested(kMaxNesting)).next());
  EXPECT_THROW(Parser(nested(kMaxNesting + 1)).next(), SyntaxError);
  EXPECT_NO_THROW(Parser("f " + std::string(kMaxNameLength, 'a') + ';').next());
  EXPECT_THROW(Parser("f " + std::string(kMaxNameLength + 1, 'a') + ';').next(), SyntaxError);
}

} // namespace
} // namespace ptxi::grammar
