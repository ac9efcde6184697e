#include "trace/format/json_cursor.h"

#include "support/text.h"
#include "trace/format/json_string.h"

#include <algorithm>
#include <charconv>

namespace ptxi::trace {

std::string_view JsonCursor::rawString() {
  expect('"');
  const std::size_t start = at_;
  std::size_t end = start;
  while (end < text_.size() && text_[end] != '"')
    end += text_[end] == '\\' ? 2 : 1;
  if (end >= text_.size())
    throw Malformed("a string has no closing quote");
  at_ = end + 1;
  return {text_.data() + start, end - start};
}

void JsonCursor::string(std::string& text) {
  const std::string_view raw = rawString();
  if (!needsEscapes(raw)) {
    text = raw;
    return;
  }
  auto decoded = parseJsonString(concat('"', raw, '"'));
  if (!decoded)
    throw Malformed("a string has an invalid escape or character");
  text = std::move(*decoded);
}

std::uint64_t JsonCursor::number() {
  peek();
  std::uint64_t value = 0;
  const auto [end, error] = std::from_chars(text_.data() + at_, text_.data() + text_.size(), value);
  if (error != std::errc{})
    throw Malformed("expected a whole number");
  at_ = end - text_.data();
  return value;
}

bool JsonCursor::boolean() {
  if (acceptWord("true"))
    return true;
  if (acceptWord("false"))
    return false;
  throw Malformed("expected true or false");
}

void JsonCursor::skipValue(unsigned depth) {
  constexpr unsigned kDeepest = 64;
  if (depth > kDeepest)
    throw Malformed("the JSON is nested too deeply");
  switch (peek()) {
  case '{': return object([&](std::string_view /*key*/) { skipValue(depth + 1); });
  case '[': return array([&] { skipValue(depth + 1); });
  case '"': rawString(); return;
  default: break;
  }
  if (null() || acceptWord("true") || acceptWord("false"))
    return;
  const std::size_t end = std::min(text_.find_first_not_of("+-.0123456789Ee", at_), text_.size());
  if (end == at_)
    throw Malformed("expected a JSON value");
  at_ = end;
}

void JsonCursor::expectEnd() {
  peek();
  if (at_ != text_.size())
    throw Malformed("expected the end of the line: a trace has one event on each");
}

bool JsonCursor::acceptWord(std::string_view word) {
  peek();
  if (!text_.substr(at_).starts_with(word))
    return false;
  at_ += word.size();
  return true;
}

void JsonCursor::unexpected(char wanted) { throw Malformed(concat("expected '", wanted, '\'')); }

} // namespace ptxi::trace
