#include "trace/format/trace_file.h"

namespace ptxi::trace {

TraceFile::TraceFile(OutputFile& file) : file_(file) {
  if (file.path().ends_with(kCompressedSuffix))
    compressor_.emplace([&file](std::string_view packed) { file.write(packed); });
}

void TraceFile::write(std::string_view text) {
  if (compressor_)
    compressor_->write(text);
  else
    file_.write(text);
}

void TraceFile::commit() {
  if (compressor_)
    compressor_->finish();
  file_.commit();
}

} // namespace ptxi::trace
