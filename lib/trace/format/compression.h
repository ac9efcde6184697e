#pragma once

// Zstandard, as a stream.

#include <functional>
#include <istream>
#include <memory>
#include <span>
#include <string>

struct ZSTD_CCtx_s;
struct ZSTD_DCtx_s;

namespace ptxi::trace {

class Compressor {
public:
  using Output = std::function<void(std::string_view)>;

  explicit Compressor(Output output);

  void write(std::string_view bytes) { compress(bytes, false); }
  void finish() { compress({}, true); }

private:
  void compress(std::string_view bytes, bool ends);

  Output output_;
  std::shared_ptr<ZSTD_CCtx_s> context_;
  std::string packed_;
};

class Decompressor {
public:
  /// Whether a file that begins with these bytes is in Zstandard's format.
  static bool recognises(std::string_view start);

  /// `start` is what has been read of the file already. Errors call the file `name`.
  Decompressor(std::string name, std::string start);

  /// Fills some of `room` from the rest of the file, and says how much; 0 at its end. Throws Error.
  std::size_t read(std::istream& input, std::span<char> room);

private:
  std::string name_;
  std::shared_ptr<ZSTD_DCtx_s> context_;
  std::string packed_;
  std::size_t unpacked_ = 0; ///< How much of `packed_` has been used.
  bool inFrame_ = true;
};

} // namespace ptxi::trace
