#pragma once

#include <cstdint>
#include <iosfwd>
#include <memory>
#include <string>
#include <string_view>

namespace ptxi {

/// The largest source, launch or rules file.
inline constexpr std::uint64_t kMaxTextBytes = std::uint64_t{256} << 20;

/// What diagnostics call the input at `path`: "<stdin>" for "-".
std::string inputName(const std::string& path);

/// Throws the Error that errno stands for: "cannot read 'x': Is a directory".
[[noreturn]] void failOnFile(std::string_view action, const std::string& name);

/// No output may replace a file that this process has read, under any of its names. The one exception is that data may
/// replace data, so that a buffer can be saved to the file that it came from.
enum class FileKind : std::uint8_t { Other, Data };

/// Counts a file as read. The functions below do that themselves; call it for what another program reads for us.
void protectInput(const std::string& path, FileKind kind = FileKind::Other);

/// A stream of a file, or of standard input for "-". The file counts as read only while the stream lives, so a program
/// may compare a trace and then record it anew. Throws Error.
std::unique_ptr<std::istream> openInput(const std::string& path, FileKind kind = FileKind::Other);

/// The bytes of a file, or of standard input for "-". Throws an Error that names the file: Invalid if it cannot be
/// read, Unsupported if it holds more than `limit` bytes.
std::string readFile(const std::string& path, std::uint64_t limit, FileKind kind = FileKind::Other);

/// `readFile`, then `decodeText`.
std::string readText(const std::string& path, std::uint64_t limit = kMaxTextBytes);

/// A file that appears whole or not at all: what is at `path` stays as it is until `commit`. A symbolic link is
/// followed, not replaced. A device, a pipe or "-" (standard output) cannot be replaced, so it is written as we go.
/// Every failure throws an Error that names the file: a full disk, for one, or a path that leads to an input.
class OutputFile {
public:
  explicit OutputFile(std::string path, FileKind kind = FileKind::Other);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  /// Discards the output unless it was committed.
  ~OutputFile();

  const std::string& path() const { return path_; }

  /// Buffered, so small writes are cheap.
  void write(std::string_view bytes);
  void commit();

private:
  void refuseToReplaceInput() const;
  void openDraft();
  void reopenIfClosed();
  void writeThrough(std::string_view bytes);
  [[noreturn]] void fail() const;

  std::string path_;
  FileKind kind_;
  std::string target_; ///< The file that `commit` replaces; empty when writing in place.
  std::string draft_;  ///< The name of the unfinished file, while it has one.
  std::string buffer_;
  int descriptor_ = -1;
  std::string lasting_; ///< Where to open the file again, if others may close its descriptor.
};

/// For code in another program's process, which may close any descriptor and then get its number for a file of its own.
/// From now on an input is read whole when it is opened, and an output has a named draft that it can open again.
void expectDescriptorsToBeClosed();
/// Removes the named drafts of the file at `path` that a process left behind when it died.
void discardDraftsOf(int process, const std::string& path);

/// Writes one OutputFile in one go.
void writeFile(const std::string& path, std::string_view bytes);

} // namespace ptxi
