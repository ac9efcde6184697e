#pragma once

#include "support/diagnostic.h"

#include <span>

namespace ptxi::launch {

/// A JSON value that knows where it was written, so that a complaint about it has a line and a caret. Numbers stay
/// text, to be rounded once, to the type that they are for. Each accessor throws Error if the value is of another kind.
class JsonValue {
public:
  enum class Kind : std::uint8_t { Null, Boolean, Number, String, Array, Object };

  /// Beyond strict JSON it takes comments, trailing commas, no-break spaces and a Markdown fence.
  static JsonValue parse(const std::shared_ptr<const SourceFile>& file);

  bool is(Kind kind) const { return kind_ == kind; }
  Location location() const { return file_->locate(range_); }
  [[noreturn]] void refuse(std::string message, Status status = Status::Invalid) const;

  bool boolean() const;
  const std::string& string() const;
  /// A number as it was written, or a string that may spell one, such as "0xff" or "nan".
  const std::string& numeral() const;
  std::uint64_t count(std::uint64_t least, std::uint64_t most) const;
  std::int64_t integer(std::int64_t least, std::int64_t most) const;
  std::span<const JsonValue> elements() const;

  /// Refuses an object that has any other key, or one twice.
  void allowKeys(std::span<const std::string_view> keys) const;
  /// Null if the object lacks the key.
  const JsonValue* find(std::string_view key) const;
  const JsonValue& at(std::string_view key) const;

  /// Calls `action`, and puts an Error that has no place at this value.
  template <class Action>
  auto locating(Action action) const {
    try {
      return action();
    } catch (const Error& error) {
      if (!error.diagnostics().front().location.file.empty())
        throw;
      refuse(error.diagnostics().front().message, error.status());
    }
  }

private:
  class Builder;

  void expect(Kind kind) const;

  Kind kind_ = Kind::Null;
  SourceRange range_;
  std::shared_ptr<const SourceFile> file_;
  std::string text_;
  std::vector<JsonValue> children_; ///< An object's are a key, its value, the next key and so on.
};

/// Reads and parses a file.
JsonValue readJson(const std::string& path);

/// Checks the optional keys "format" and "version", by which a later ptxi can tell this format from its own.
void checkFormat(const JsonValue& document, std::string_view format);

} // namespace ptxi::launch
