// Stands in for libFuzzer in other builds: it hands a fuzzer each file of a folder once.

#include "support/files.h"

#include <cstdio>
#include <filesystem>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size);

int main(int argc, char** argv) {
  unsigned replayed = 0;
  for (int i = 1; i < argc; ++i) {
    for (const auto& seed : std::filesystem::directory_iterator(argv[i])) {
      std::fprintf(stderr, "%s\n", seed.path().c_str());
      const std::string bytes = ptxi::readFile(seed.path(), ptxi::kMaxTextBytes);
      LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
      ++replayed;
    }
  }
  return replayed != 0 ? 0 : 1;
}
