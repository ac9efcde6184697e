#include "trace/format/compression.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <llvm/Support/Endian.h>

#include <zstd.h>

namespace ptxi::trace {

Compressor::Compressor(Output output)
    : output_(std::move(output)), context_(ZSTD_createCCtx(), ZSTD_freeCCtx), packed_(ZSTD_CStreamOutSize(), '\0') {
  if (!context_)
    throw std::bad_alloc();
  ZSTD_CCtx_setParameter(context_.get(), ZSTD_c_checksumFlag, 1);
}

void Compressor::compress(std::string_view bytes, bool ends) {
  ZSTD_inBuffer in{bytes.data(), bytes.size(), 0};
  for (bool done = false; !done;) {
    ZSTD_outBuffer out{packed_.data(), packed_.size(), 0};
    const std::size_t held = ZSTD_compressStream2(context_.get(), &out, &in, ends ? ZSTD_e_end : ZSTD_e_continue);
    if (ZSTD_isError(held) != 0)
      throw Error(Status::Invalid, concat("cannot compress the trace: ", ZSTD_getErrorName(held)));
    output_({packed_.data(), out.pos});
    done = ends ? held == 0 : in.pos == in.size;
  }
}

bool Decompressor::recognises(std::string_view start) {
  const std::uint32_t magic = start.size() < sizeof magic ? 0 : llvm::support::endian::read32le(start.data());
  return magic == ZSTD_MAGICNUMBER || (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START;
}

Decompressor::Decompressor(std::string name, std::string start)
    : name_(std::move(name)), context_(ZSTD_createDCtx(), ZSTD_freeDCtx), packed_(std::move(start)) {
  if (!context_)
    throw std::bad_alloc();
}

std::size_t Decompressor::read(std::istream& input, std::span<char> room) {
  ZSTD_outBuffer out{room.data(), room.size(), 0};
  while (out.pos == 0) {
    if (unpacked_ == packed_.size()) {
      packed_.resize(ZSTD_DStreamInSize());
      packed_.resize(input.read(packed_.data(), static_cast<std::streamsize>(packed_.size())).gcount());
      unpacked_ = 0;
    }
    if (input.bad() || (packed_.empty() && !inFrame_))
      break;
    ZSTD_inBuffer in{packed_.data(), packed_.size(), unpacked_};
    const std::size_t wanted = ZSTD_decompressStream(context_.get(), &out, &in);
    if (ZSTD_isError(wanted) != 0)
      throw Error(Status::Invalid, concat("damaged trace: Zstandard cannot unpack it: ", ZSTD_getErrorName(wanted)),
                  {.file = name_});
    unpacked_ = in.pos;
    inFrame_ = wanted != 0;
    if (packed_.empty() && out.pos == 0 && inFrame_)
      throw Error(Status::Invalid, "truncated trace: its compressed data breaks off", {.file = name_});
  }
  return out.pos;
}

} // namespace ptxi::trace
