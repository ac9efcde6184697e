#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ptxi {

/// The largest source, launch or rules file.
inline constexpr std::uint64_t kMaxTextBytes = std::uint64_t{256} << 20;

/// What diagnostics call the input at `path`: "<stdin>" for "-".
std::string inputName(const std::string& path);

/// Throws the Error that errno stands for: "cannot read 'x': Is a directory".
[[noreturn]] void failOnFile(std::string_view action, const std::string& name);

/// The bytes of a file, or of standard input for "-". Throws an Error that names the file: Invalid if it cannot be
/// read, Unsupported if it holds more than `limit` bytes.
std::string readFile(const std::string& path, std::uint64_t limit);

/// `readFile`, then `decodeText`.
std::string readText(const std::string& path, std::uint64_t limit = kMaxTextBytes);

/// A file that appears whole or not at all: what is at `path` stays as it is until `commit`. A symbolic link is
/// followed, not replaced. A device, a pipe or "-" (standard output) cannot be replaced, so it is written as we go.
/// Every failure, a full disk too, throws an Error that names the file.
class OutputFile {
public:
  explicit OutputFile(std::string path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Discards the output unless it was committed.
  ~OutputFile();

  const std::string& path() const { return path_; }

  /// Buffered, so small writes are cheap.
  void write(std::string_view bytes);
  void commit();

private:
  void openDraft();
  void writeThrough(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::string path_;
  std::string target_; ///< The file that `commit` replaces; empty when writing in place.
  std::string draft_;  ///< The name of the unfinished file, while it has one.
  std::string buffer_;
  int descriptor_ = -1;
};

/// Writes one OutputFile in one go.
void writeFile(const std::string& path, std::string_view bytes);

} // namespace ptxi
