#pragma once

#include "support/files.h"
#include "trace/format/compression.h"

#include <optional>

namespace ptxi::trace {

inline constexpr std::string_view kCompressedSuffix = ".zst";

/// Takes the text of a trace to a file, and compresses it if the file's name asks for that.
class TraceFile {
public:
  explicit TraceFile(OutputFile& file);

  void write(std::string_view text);
  void commit();

private:
  OutputFile& file_;
  std::optional<Compressor> compressor_;
};

} // namespace ptxi::trace
