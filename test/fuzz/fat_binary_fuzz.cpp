// Reads the input as a fat binary, and unpacks its PTX. An Error is a fine answer.

#include "cuda/images/fat_binary.h"
#include "support/diagnostic.h"

#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::span<const char> bytes(reinterpret_cast<const char*>(data), size);
  try {
    for (const std::span<const char> fatBinary : ptxi::cuda::fatBinariesIn(bytes)) {
      const std::vector<ptxi::cuda::Image> images = ptxi::cuda::imagesIn(fatBinary);
      for (const ptxi::cuda::Image& image : images)
        if (image.text().size() > image.size)
          std::abort();
      ptxi::cuda::chooseImage({100, 'a'}, images);
    }
  } catch (const ptxi::Error& error) {
    if (error.diagnostics().front().message.empty())
      std::abort();
  }
  return 0;
}
