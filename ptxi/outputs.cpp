#include "ptxi/outputs.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::cli {
namespace {

/// Streams and devices can be shared, so they are never the same file.
bool isSameFile(const std::string& a, const std::string& b) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (a == "-" || a.starts_with("/dev/") || fs::is_other(a, error))
    return false;
  const auto resolved = [&](const std::string& path) { return fs::weakly_canonical(fs::absolute(path, error), error); };
  return resolved(a) == resolved(b) && !error;
}

} // namespace

OutputFile* Outputs::open(const std::string& path, FileKind kind) {
  if (path.empty())
    return nullptr;
  for (const OutputFile& file : files_)
    if (isSameFile(path, file.path()))
      throw Error(Status::Invalid, concat("two outputs would go to ", quote(path)));
  return &files_.emplace_back(path, kind);
}

} // namespace ptxi::cli
