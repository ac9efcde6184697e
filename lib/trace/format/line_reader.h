#pragma once

#include "trace/format/compression.h"

#include <optional>

namespace ptxi::trace {

/// Gives the lines of a trace, plain or compressed, in constant memory. It does not look at what they say.
class LineReader {
public:
  /// Opens the file, or standard input for "-". Throws Error.
  explicit LineReader(const std::string& path);
  LineReader(std::string name, std::unique_ptr<std::istream> input);

  /// The next line that is not blank, valid until the next call; nothing at the end. Throws Error.
  std::optional<std::string_view> next();

  const std::string& name() const { return name_; }
  /// Of the last line, from 1.
  unsigned number() const { return number_; }
  /// Whether the last line had its newline.
  bool wasWhole() const { return wasWhole_; }

private:
  bool fill();
  std::size_t read(std::span<char> room);

  std::string name_;
  std::unique_ptr<std::istream> input_;
  std::optional<Decompressor> decompressor_;
  std::string buffer_;
  std::size_t begin_ = 0; ///< From here to `end_`, `buffer_` has the text that is yet to be given.
  std::size_t end_ = 0;
  unsigned number_ = 0;
  bool wasWhole_ = true;
};

} // namespace ptxi::trace
