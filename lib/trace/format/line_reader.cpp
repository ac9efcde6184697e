#include "trace/format/line_reader.h"

#include "support/diagnostic.h"
#include "support/encoding.h"
#include "support/files.h"
#include "support/text.h"

#include <cstring>
#include <utility>

namespace ptxi::trace {
namespace {

constexpr std::size_t kReadBytes = 1 << 17;
constexpr std::size_t kLongestLine = 16 << 20;

} // namespace

LineReader::LineReader(const std::string& path) : LineReader(inputName(path), openInput(path)) {}

LineReader::LineReader(std::string name, std::unique_ptr<std::istream> input)
    : name_(std::move(name)), input_(std::move(input)) {
  fill();
  if (const std::string_view start(buffer_.data(), end_); Decompressor::recognises(start)) {
    decompressor_.emplace(name_, std::string(start));
    end_ = 0;
  }
}

std::optional<std::string_view> LineReader::next() {
  const auto unread = [this] { return std::string_view(buffer_.data() + begin_, end_ - begin_); };
  for (;;) {
    std::size_t length = unread().find('\n');
    while (length == std::string_view::npos && fill())
      length = unread().find('\n');
    if (begin_ == end_)
      return std::nullopt;
    wasWhole_ = length != std::string_view::npos;
    std::string_view line = unread().substr(0, length);
    begin_ += line.size() + (wasWhole_ ? 1 : 0);
    if (++number_ == 1)
      line = withoutByteOrderMark(line);
    if (line.starts_with('{') || !trim(line).empty())
      return line;
  }
}

/// Drops the lines that were given, and appends more text. False if there is none.
bool LineReader::fill() {
  end_ -= begin_;
  std::memmove(buffer_.data(), buffer_.data() + std::exchange(begin_, 0), end_);
  if (end_ > kLongestLine)
    throw Error(Status::Invalid, concat("not a ptxi trace: a line is longer than ", byteSize(kLongestLine)),
                {.file = name_, .line = number_ + 1});
  buffer_.resize(std::max(buffer_.size(), end_ + kReadBytes));
  const std::size_t count = read({&buffer_[end_], kReadBytes});
  if (input_->bad())
    failOnFile("read", name_);
  end_ += count;
  return count != 0;
}

std::size_t LineReader::read(std::span<char> room) {
  if (decompressor_)
    return decompressor_->read(*input_, room);
  return input_->read(room.data(), static_cast<std::streamsize>(room.size())).gcount();
}

} // namespace ptxi::trace
