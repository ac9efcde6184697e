#include "support/files.h"

#include "support/diagnostic.h"
#include "support/encoding.h"
#include "support/text.h"

#include <llvm/ADT/ScopeExit.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <fcntl.h>
#include <filesystem>
#include <fstream>
#include <map>
#include <mutex>
#include <sstream>
#include <sys/stat.h>
#include <unistd.h>
#include <utility>

namespace ptxi {
namespace {

constexpr std::size_t kChunkBytes = 1 << 16;
constexpr mode_t kNewFileMode = 0666;

std::atomic<bool> descriptorsMayClose;

std::string draftPrefix(int process) { return concat(".ptxi-", process, '-'); }

[[noreturn]] void refuseLargeFile(const std::string& name, std::uint64_t limit) {
  throw Error(Status::Unsupported, concat("the file is larger than the limit of ", byteSize(limit)), {.file = name});
}

/// Standard output or error if that is where `file` leads, else -1.
int standardStreamAt(const struct stat& file) {
  for (const int descriptor : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat stream {};
    if (fstat(descriptor, &stream) == 0 && stream.st_dev == file.st_dev && stream.st_ino == file.st_ino)
      return descriptor;
  }
  return -1;
}

bool isOpenAt(int descriptor, const std::string& path) {
  struct stat open {};
  struct stat named {};
  return fstat(descriptor, &open) == 0 && stat(path.c_str(), &named) == 0 && open.st_dev == named.st_dev &&
         open.st_ino == named.st_ino;
}

/// Unlike std::filesystem::canonical, this follows a link to a file that does not exist yet.
std::filesystem::path followLinks(std::filesystem::path path) {
  constexpr unsigned kMostLinks = 40;
  for (unsigned i = 0; i < kMostLinks; ++i) {
    std::error_code notALink;
    const std::filesystem::path next = std::filesystem::read_symlink(path, notALink);
    if (notALink)
      break;
    path = path.parent_path() / next;
  }
  return path;
}

std::filesystem::path folderOf(const std::filesystem::path& file) {
  return file.has_parent_path() ? file.parent_path() : ".";
}

/// Tries fresh names beside `target` until `create` finds one free. Empty, with errno set, on failure.
template <class Create>
std::string createBeside(const std::string& target, Create create) {
  static std::atomic<unsigned> serial;
  while (true) {
    std::string name = folderOf(target) / concat(draftPrefix(getpid()), serial++);
    if (create(name.c_str()))
      return name;
    if (errno != EEXIST)
      return {};
  }
}

/// Whether SIGPIPE has a handler. If so, a closed pipe is no error: the process winds down by itself.
bool handlesClosedPipes() {
  struct sigaction action {};
  return sigaction(SIGPIPE, nullptr, &action) == 0 && action.sa_handler != SIG_IGN && action.sa_handler != SIG_DFL;
}

std::string withStandardInput(const std::string& path) { return path == "-" ? "/dev/stdin" : path; }

/// The files that count as read. They are kept by path: an editor gives a file a new inode each time that it saves it.
class ReadFiles {
public:
  using Key = std::pair<std::filesystem::path, FileKind>;

  /// It is never destroyed, because a CUDA program's report is written after its destructors have run.
  static ReadFiles& instance() {
    static auto* const files = new ReadFiles;
    return *files;
  }

  Key add(const std::string& path, FileKind kind) {
    std::error_code noFile;
    Key key = {std::filesystem::canonical(withStandardInput(path), noFile), kind};
    const std::scoped_lock lock(mutex_);
    ++readers_[key];
    return key;
  }

  void remove(const Key& key) {
    const std::scoped_lock lock(mutex_);
    if (--readers_[key] == 0)
      readers_.erase(key);
  }

  bool forbidsWriting(const std::string& path, FileKind kind) {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(readers_, [&](const auto& entry) {
      const auto& [input, inputKind] = entry.first;
      std::error_code noFile;
      return (kind != FileKind::Data || inputKind != FileKind::Data) &&
             std::filesystem::equivalent(input, path, noFile);
    });
  }

private:
  std::mutex mutex_;
  std::map<Key, std::size_t> readers_;
};

class InputStream final : public std::ifstream {
public:
  InputStream(const std::string& path, FileKind kind) : std::ifstream(withStandardInput(path), std::ios::binary) {
    if (!is_open())
      failOnFile("read", inputName(path));
    key_ = ReadFiles::instance().add(path, kind);
  }
  ~InputStream() override { ReadFiles::instance().remove(key_); }

private:
  ReadFiles::Key key_;
};

} // namespace

std::string inputName(const std::string& path) { return path == "-" ? "<stdin>" : path; }

void failOnFile(std::string_view action, const std::string& name) {
  throw Error(Status::Invalid, concat("cannot ", action, " '", name, "': ", std::strerror(errno)));
}

void protectInput(const std::string& path, FileKind kind) { ReadFiles::instance().add(path, kind); }

std::unique_ptr<std::istream> openInput(const std::string& path, FileKind kind) {
  auto file = std::make_unique<InputStream>(path, kind);
  if (!descriptorsMayClose)
    return file;
  auto copy = std::make_unique<std::stringstream>();
  *copy << file->rdbuf();
  copy->clear();
  return copy;
}

std::string readFile(const std::string& path, std::uint64_t limit, FileKind kind) {
  const std::string name = inputName(path);
  const int descriptor = path == "-" ? dup(STDIN_FILENO) : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    failOnFile("read", name);
  const auto closer = llvm::make_scope_exit([&] { close(descriptor); });
  protectInput(path, kind);

  std::string bytes;
  if (struct stat file{}; fstat(descriptor, &file) == 0 && S_ISREG(file.st_mode)) {
    if (std::cmp_greater(file.st_size, limit))
      refuseLargeFile(name, limit);
    bytes.reserve(file.st_size);
  }
  std::string chunk(kChunkBytes, '\0');
  while (const ssize_t count = read(descriptor, chunk.data(), chunk.size())) {
    if (count < 0 && errno == EINTR)
      continue;
    if (count < 0)
      failOnFile("read", name);
    if (bytes.size() + count > limit)
      refuseLargeFile(name, limit);
    bytes.append(chunk, 0, count);
  }
  return bytes;
}

std::string readText(const std::string& path, std::uint64_t limit) { return decodeText(readFile(path, limit)); }

OutputFile::OutputFile(std::string path, FileKind kind) : path_(std::move(path)), kind_(kind) {
  struct stat file {};
  const bool exists = path_ != "-" && stat(path_.c_str(), &file) == 0;
  if (path_.empty() || (path_ != "-" && !exists && errno != ENOENT))
    fail();

  // Sharing a standard stream's descriptor keeps our place in it when it is redirected to a file.
  if (const int stream = path_ == "-" ? STDOUT_FILENO : exists ? standardStreamAt(file) : -1; stream >= 0)
    descriptor_ = fcntl(stream, F_DUPFD_CLOEXEC, 0);
  else if (exists && (!S_ISREG(file.st_mode) || path_.starts_with("/dev/fd/")))
    descriptor_ = open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  else if (!exists || access(path_.c_str(), W_OK) == 0)
    openDraft();
  if (descriptor_ < 0)
    fail();
  if (exists && !target_.empty())
    fchmod(descriptor_, file.st_mode & ACCESSPERMS);
  if (descriptorsMayClose)
    lasting_ = !draft_.empty() ? draft_ : path_ == "-" ? "/dev/stdout" : path_;
}

OutputFile::~OutputFile() {
  if (descriptor_ >= 0 && (lasting_.empty() || isOpenAt(descriptor_, lasting_)))
    close(descriptor_);
  if (!draft_.empty())
    unlink(draft_.c_str());
}

void OutputFile::refuseToReplaceInput() const {
  if (!target_.empty() && ReadFiles::instance().forbidsWriting(target_, kind_))
    throw Error(Status::Invalid, concat("writing ", quote(path_), " would replace an input; choose another name"));
}

void OutputFile::openDraft() {
  target_ = followLinks(path_);
  refuseToReplaceInput();
#ifdef O_TMPFILE
  // A draft with no name leaves nothing behind even when we are killed. Naming it later needs /proc.
  if (!descriptorsMayClose && access("/proc/self/fd", X_OK) == 0)
    descriptor_ = open(folderOf(target_).c_str(), O_TMPFILE | O_WRONLY | O_CLOEXEC, kNewFileMode);
  if (descriptor_ >= 0)
    return;
#endif
  draft_ = createBeside(target_, [&](const char* name) {
    descriptor_ = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kNewFileMode);
    return descriptor_ >= 0;
  });
}

void OutputFile::reopenIfClosed() {
  if (lasting_.empty() || isOpenAt(descriptor_, lasting_))
    return;
  descriptor_ = open(lasting_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor_ < 0)
    fail();
}

void OutputFile::write(std::string_view bytes) {
  if (buffer_.size() + bytes.size() <= kChunkBytes) {
    buffer_ += bytes;
    return;
  }
  writeThrough(buffer_);
  buffer_.clear();
  writeThrough(bytes);
}

void OutputFile::writeThrough(std::string_view bytes) {
  reopenIfClosed();
  if (target_.empty())
    std::fflush(stdout); // What was printed earlier comes first, should the two share a stream.
  std::string shown;
  if (target_.empty() && isatty(descriptor_) != 0)
    bytes = shown = printable(bytes);
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor_, bytes.data(), bytes.size());
    if (count >= 0)
      bytes.remove_prefix(count);
    else if (errno == EPIPE && handlesClosedPipes())
      return;
    else if (errno != EINTR)
      fail();
  }
}

void OutputFile::commit() {
  refuseToReplaceInput(); // The file may have been read since it was opened.
  writeThrough(std::exchange(buffer_, {}));
  if (!target_.empty() && draft_.empty()) {
    const std::string unnamed = concat("/proc/self/fd/", descriptor_);
    draft_ = createBeside(target_, [&](const char* name) {
      return linkat(AT_FDCWD, unnamed.c_str(), AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
    });
    if (draft_.empty())
      fail();
  }
  if (close(std::exchange(descriptor_, -1)) != 0 || (!target_.empty() && rename(draft_.c_str(), target_.c_str()) != 0))
    fail();
  draft_.clear();
}

void OutputFile::fail() const { failOnFile("write", path_ == "-" ? "<stdout>" : path_); }

void expectDescriptorsToBeClosed() { descriptorsMayClose = true; }

void discardDraftsOf(int process, const std::string& path) {
  std::error_code ignored;
  for (const auto& file : std::filesystem::directory_iterator(folderOf(followLinks(path)), ignored))
    if (file.path().filename().string().starts_with(draftPrefix(process)))
      std::filesystem::remove(file.path(), ignored);
}

void writeFile(const std::string& path, std::string_view bytes) {
  OutputFile file(path);
  file.write(bytes);
  file.commit();
}

} // namespace ptxi
