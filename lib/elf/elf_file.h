#pragma once

// Reading the host's executables, libraries, objects and archives. What is damaged reads as absent.

#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

namespace ptxi::elf {

struct Function {
  std::string_view name; ///< A NUL follows it.
  std::uint64_t address = 0;
  std::uint64_t size = 0;
};

bool isElf(std::string_view bytes);

/// The contents of the section of that name in a 64-bit ELF file.
std::string_view sectionNamed(std::string_view file, std::string_view name);

struct LoadedSection {
  std::uint64_t address = 0;
  std::string_view bytes;

  bool holds(std::uint64_t other) const { return other - address < bytes.size(); }
};

LoadedSection loadedSection(std::string_view file, std::string_view name);

/// Where the functions start, in ascending order, by the table for unwinding. A stripped file keeps that.
std::vector<std::uint64_t> unwoundFunctions(std::string_view file);

/// Visits the functions that the file defines, local ones too unless it is stripped. Each lies within the file's code.
/// One that is exported may come twice.
void forEachFunction(std::string_view file, const std::function<void(const Function&)>& visit);

/// The files in an `ar` archive.
std::vector<std::string_view> archiveMembers(std::string_view archive);

/// A file's bytes, which are read only as they are used. It is empty if it cannot be opened.
class MappedFile {
public:
  explicit MappedFile(const char* path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {static_cast<const char*>(start_), size_}; }

private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

} // namespace ptxi::elf
