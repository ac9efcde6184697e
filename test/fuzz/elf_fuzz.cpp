// Reads the input as an ELF file and as an archive. Whatever comes back must lie within the input.

#include "elf/elf_file.h"

#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer chooses the name.
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  const auto requireWithin = [&](std::string_view part) {
    if (!part.empty() && (part.data() < bytes.data() || part.data() + part.size() > bytes.data() + size))
      std::abort();
  };
  std::vector<std::string_view> files = ptxi::elf::archiveMembers(bytes);
  files.push_back(bytes);
  for (const std::string_view file : files) {
    requireWithin(file);
    requireWithin(ptxi::elf::sectionNamed(file, ".text"));
    if (ptxi::elf::unwoundFunctions(file).size() > size)
      std::abort();
    ptxi::elf::forEachFunction(file, [&](const ptxi::elf::Function& function) {
      requireWithin(function.name);
      if (function.size > size)
        std::abort();
    });
  }
  return 0;
}
