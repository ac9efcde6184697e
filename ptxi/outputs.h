#pragma once

#include "support/files.h"

#include <deque>
#include <vector>

namespace ptxi::cli {

/// `--save NAME=FILE`
struct Save {
  std::string name;
  std::string path;
};

/// The files that a command writes. They are opened before the work begins, so that a wrong path costs no time.
class Outputs {
public:
  /// Null for an empty path. The caller commits the file. Throws Error, also if another output goes to that file.
  OutputFile* open(const std::string& path, FileKind kind = FileKind::Other);

private:
  std::deque<OutputFile> files_;
};

} // namespace ptxi::cli
