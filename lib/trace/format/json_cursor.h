#pragma once

#include <cstdint>
#include <cstring>
#include <stdexcept>
#include <string>
#include <string_view>

namespace ptxi::trace {

/// A line of a trace is not what it should be.
struct Malformed : std::runtime_error {
  using runtime_error::runtime_error;
};

/// Walks over a line of JSON without building anything: a document for each step would take ten times as long.
/// Whatever it does not expect throws Malformed.
class JsonCursor {
public:
  explicit JsonCursor(std::string_view text) : text_(text) {}

  /// The number of bytes read so far.
  std::size_t position() const { return at_; }

  /// What is left to read, and a way past some of it.
  std::string_view rest() const { return {text_.data() + at_, text_.size() - at_}; }
  void skip(std::size_t bytes) { at_ += bytes; }

  /// Calls `member(key)` with the cursor at each member's value, which it must read or skip. Before that, `foreseen`
  /// may read the members that it expects, which is quicker: it gets a function that takes a key if that comes next.
  void object(auto member, auto foreseen) {
    expect('{');
    bool any = false;
    foreseen([&](std::string_view key) __attribute__((always_inline)) {
      const bool found = acceptKey(key, any);
      any |= found;
      return found;
    });
    for (; any ? accept(',') : peek() != '}'; any = true) {
      const std::string_view key = rawString();
      expect(':');
      member(key);
    }
    expect('}');
  }
  void object(auto member) {
    object(member, [](auto /*acceptKey*/) {});
  }
  void array(auto element) {
    expect('[');
    if (accept(']'))
      return;
    do
      element();
    while (accept(','));
    expect(']');
  }

  /// A string with its escapes as they stand; for keys, names and hex numbers, which have none.
  std::string_view rawString();
  void string(std::string& text);
  std::uint64_t number();
  bool boolean();
  /// Reads a null if one comes next.
  bool null() { return peek() == 'n' && acceptWord("null"); }
  /// Reads exactly that text if it comes next.
  bool acceptWord(std::string_view word);
  void skipValue(unsigned depth = 0);
  void expectEnd();

private:
  /// Reads `"key":` if it comes next with no spaces, after a comma if that is asked for.
  [[gnu::always_inline]] bool acceptKey(std::string_view key, bool afterComma) {
    const std::size_t start = at_ + (afterComma ? 1 : 0);
    const std::size_t end = start + key.size() + 3;
    if (end > text_.size() || (afterComma && text_[at_] != ',') || text_[start] != '"' ||
        std::memcmp(&text_[start + 1], key.data(), key.size()) != 0 || std::memcmp(&text_[end - 2], "\":", 2) != 0)
      return false;
    at_ = end;
    return true;
  }

  /// The next character that is not a space; 0 at the end.
  char peek() {
    while (at_ < text_.size() && (text_[at_] == ' ' || text_[at_] == '\t' || text_[at_] == '\r'))
      ++at_;
    return at_ < text_.size() ? text_[at_] : '\0';
  }
  bool accept(char wanted) {
    const bool found = peek() == wanted;
    at_ += found ? 1 : 0;
    return found;
  }
  void expect(char wanted) {
    if (!accept(wanted))
      unexpected(wanted);
  }
  [[noreturn]] static void unexpected(char wanted);

  std::string_view text_;
  std::size_t at_ = 0;
};

} // namespace ptxi::trace
