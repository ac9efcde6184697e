#include "launch/files/json_value.h"

#include "launch/data/values.h"
#include "support/files.h"
#include "support/text.h"

#include <nlohmann/json.hpp>

namespace ptxi::launch {
namespace {

constexpr std::size_t kDeepestJson = 256;
constexpr std::string_view kJsonSpace = " \t\n\r";

std::string_view describeKind(JsonValue::Kind kind) {
  constexpr std::string_view kNames[] = {"null", "true or false", "a number", "a string", "a list", "an object"};
  return kNames[static_cast<std::size_t>(kind)];
}

/// The length of the string that `text` begins with, quotes included.
std::size_t quotedLength(std::string_view text) {
  std::size_t end = 1;
  while (end < text.size() && text[end] != '"')
    end += text[end] == '\\' ? 2 : 1;
  return std::min(end + 1, text.size());
}

/// The length of the comment, fence or unusual space that `text` begins with, or 0.
std::size_t decorationLength(std::string_view text) {
  if (text.starts_with("//") || text.starts_with("```"))
    return std::min(text.find('\n'), text.size());
  if (text.starts_with("/*"))
    return std::min(text.find("*/", 2), text.size() - 2) + 2;
  for (const std::string_view space : {"\u00a0", "\u202f", "\u200b", "\ufeff", "\u3000"})
    if (text.starts_with(space))
      return space.size();
  return 0;
}

/// Blanks what people add to JSON, so that offsets stay as they are.
std::string strictJson(std::string_view text) {
  std::string strict(text);
  std::size_t previous = 0;
  for (std::size_t i = 0; i < text.size();) {
    if (const std::size_t length = decorationLength(text.substr(i))) {
      std::fill_n(&strict[i], length, ' ');
      i += length;
      continue;
    }
    if ((text[i] == ']' || text[i] == '}') && strict[previous] == ',')
      strict[previous] = ' ';
    if (kJsonSpace.find(text[i]) == std::string_view::npos)
      previous = i;
    i += text[i] == '"' ? quotedLength(text.substr(i)) : 1;
  }
  return strict;
}

std::string explainSyntaxError(std::string_view rest, std::string_view parserMessage) {
  if (rest.starts_with('\'') || rest.starts_with("\u201c") || rest.starts_with("\u201d"))
    return "JSON strings take straight double quotes";
  for (const std::string_view number : {"NaN", "Infinity", "-Infinity", "0x"})
    if (rest.starts_with(number))
      return "JSON has no such number; put it in double quotes";
  if (parserMessage.find("after backslash") != std::string_view::npos)
    return "a backslash in a JSON string must be doubled; in a path, write /";
  if (const std::size_t dash = parserMessage.find(" - "); dash != std::string_view::npos)
    parserMessage.remove_prefix(dash + 3);
  else if (parserMessage.find("overflow") != std::string_view::npos)
    parserMessage = "the number is too large";
  return concat("invalid JSON: ", parserMessage.substr(0, parserMessage.find("; last read")));
}

} // namespace

/// The parser reports tokens without their places, so this follows it through the text.
class JsonValue::Builder final : public nlohmann::json::json_sax_t {
public:
  explicit Builder(std::shared_ptr<const SourceFile> file) : file_(std::move(file)), text_(strictJson(file_->text())) {}

  JsonValue build() {
    if (trim(text_).empty())
      throw Error(Status::Invalid, "the file is empty; expected a JSON object", {.file = file_->name()});
    open_.emplace_back();
    nlohmann::json::sax_parse(text_, this);
    return std::move(open_.front().children_.front());
  }

  bool null() override { return addWord(Kind::Null); }
  bool boolean(bool /*value*/) override { return addWord(Kind::Boolean); }
  bool number_integer(number_integer_t /*value*/) override { return addWord(Kind::Number); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return addWord(Kind::Number); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return addWord(Kind::Number); }
  bool binary(binary_t& /*value*/) override { return false; }
  bool key(string_t& text) override { return string(text); }
  bool string(string_t& text) override { return add(take(Kind::String, quotedLength(rest()), std::move(text))); }
  bool start_object(std::size_t /*size*/) override { return open(Kind::Object); }
  bool start_array(std::size_t /*size*/) override { return open(Kind::Array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const bool afterZero = offset_ > 0 && text_[offset_ - 1] == '0' && text_[offset_] == 'x';
    offset_ -= afterZero ? 1 : 0;
    const std::string message = explainSyntaxError(rest(), error.what());
    offset_ = std::min(offset_, text_.find_last_not_of(kJsonSpace) + 1);
    throw Error(Status::Invalid, message, file_->locate({static_cast<std::uint32_t>(offset_), 1}));
  }

private:
  /// The text from the next token on.
  std::string_view rest() {
    offset_ = std::min(text_.find_first_not_of(" \t\n\r,:", offset_), text_.size());
    return std::string_view(text_).substr(offset_);
  }

  JsonValue take(Kind kind, std::size_t length, std::string text = {}) {
    JsonValue value;
    value.kind_ = kind;
    value.range_ = {static_cast<std::uint32_t>(offset_), static_cast<std::uint32_t>(length)};
    value.file_ = file_;
    value.text_ = std::move(text);
    offset_ += length;
    return value;
  }

  bool add(JsonValue value) {
    open_.back().children_.push_back(std::move(value));
    return true;
  }

  bool addWord(Kind kind) {
    const std::string_view text = rest();
    const std::string_view word =
        text.substr(0, text.find_first_not_of(kind == Kind::Number ? "0123456789+-.eE" : "truefalsn"));
    return add(take(kind, word.size(), std::string(word)));
  }

  bool open(Kind kind) {
    rest();
    open_.push_back(take(kind, 1));
    if (open_.size() - 1 > kDeepestJson)
      open_.back().refuse(concat("nested deeper than the limit of ", kDeepestJson), Status::Unsupported);
    return true;
  }

  bool close() {
    rest();
    JsonValue value = std::move(open_.back());
    open_.pop_back();
    value.range_.length = ++offset_ - value.range_.offset;
    return add(std::move(value));
  }

  std::shared_ptr<const SourceFile> file_;
  std::string text_;
  std::size_t offset_ = 0;
  std::vector<JsonValue> open_; ///< A holder for the document, then the lists and objects that have not ended.
};

JsonValue JsonValue::parse(const std::shared_ptr<const SourceFile>& file) { return Builder(file).build(); }

void JsonValue::refuse(std::string message, Status status) const {
  throw Error(status, std::move(message), location());
}

void JsonValue::expect(Kind kind) const {
  if (kind_ != kind)
    refuse(concat("expected ", describeKind(kind), ", not ", is(Kind::Boolean) ? text_ : describeKind(kind_)));
}

bool JsonValue::boolean() const {
  expect(Kind::Boolean);
  return text_ == "true";
}

const std::string& JsonValue::string() const {
  expect(Kind::String);
  return text_;
}

const std::string& JsonValue::numeral() const {
  if (!is(Kind::String) && !is(Kind::Boolean))
    expect(Kind::Number);
  return text_;
}

std::uint64_t JsonValue::count(std::uint64_t least, std::uint64_t most) const {
  return locating([&] { return parseCount(numeral(), least, most); });
}

std::int64_t JsonValue::integer(std::int64_t least, std::int64_t most) const {
  std::int64_t value = 0;
  if (llvm::StringRef(numeral()).getAsInteger(10, value) || value < least || value > most)
    refuse(concat("expected a whole number from ", least, " to ", most));
  return value;
}

std::span<const JsonValue> JsonValue::elements() const {
  expect(Kind::Array);
  return children_;
}

void JsonValue::allowKeys(std::span<const std::string_view> keys) const {
  expect(Kind::Object);
  for (std::size_t i = 0; i < children_.size(); i += 2) {
    const JsonValue& key = children_[i];
    if (std::ranges::find(keys, key.text_) == keys.end()) {
      const std::string hint = didYouMean(key.text_, keys);
      const std::vector<std::string> known(keys.begin(), keys.end());
      key.refuse(
          concat("unknown key ", quote(key.text_), hint.empty() ? "; the keys are " + listed(known, "and") : hint));
    }
    if (find(key.text_) != &children_[i + 1])
      key.refuse(concat("the key ", quote(key.text_), " is given twice"));
  }
}

const JsonValue* JsonValue::find(std::string_view key) const {
  expect(Kind::Object);
  for (std::size_t i = 0; i < children_.size(); i += 2)
    if (children_[i].text_ == key)
      return &children_[i + 1];
  return nullptr;
}

const JsonValue& JsonValue::at(std::string_view key) const {
  const JsonValue* value = find(key);
  if (value == nullptr)
    refuse(concat("the key ", quote(key), " is missing"));
  return *value;
}

JsonValue readJson(const std::string& path) {
  return JsonValue::parse(std::make_shared<SourceFile>(inputName(path), readText(path)));
}

void checkFormat(const JsonValue& document, std::string_view format) {
  if (const JsonValue* given = document.find("format"); given != nullptr && given->string() != format)
    given->refuse(concat("expected a ", quote(format), " file"));
  if (const JsonValue* version = document.find("version"); version != nullptr && version->count(1, UINT64_MAX) > 1)
    version->refuse("this ptxi reads only version 1; a newer one wrote the file", Status::Unsupported);
}

} // namespace ptxi::launch
