#include "elf/elf_file.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace ptxi::elf {
namespace {

/// Empty unless all of it is there.
std::string_view slice(std::string_view bytes, std::uint64_t offset, std::uint64_t size) {
  return offset <= bytes.size() && size <= bytes.size() - offset ? bytes.substr(offset, size) : std::string_view();
}

/// All zeros past the end of the table.
template <class Entry>
Entry entryOf(std::string_view table, std::uint64_t index) {
  Entry entry{};
  if (index < table.size() / sizeof(Entry))
    std::memcpy(&entry, table.data() + index * sizeof(Entry), sizeof(Entry));
  return entry;
}

class StringTable {
public:
  explicit StringTable(std::string_view bytes) : bytes_(bytes.ends_with('\0') ? bytes : std::string_view()) {}
  std::string_view operator[](std::uint64_t offset) const { return offset < bytes_.size() ? &bytes_[offset] : ""; }

private:
  std::string_view bytes_;
};

class Sections {
public:
  explicit Sections(std::string_view file) : file_(file), header_(entryOf<Elf64_Ehdr>(file, 0)) {
    if (!isElf(file) || header_.e_ident[EI_CLASS] != ELFCLASS64 || header_.e_shentsize != sizeof(Elf64_Shdr))
      return;
    // With 65,280 sections or more, the numbers that do not fit in the header are in the first section's.
    table_ = slice(file, header_.e_shoff, sizeof(Elf64_Shdr));
    const std::uint64_t count = header_.e_shnum != 0 ? header_.e_shnum : at(0).sh_size;
    table_ = slice(file, header_.e_shoff, std::min<std::uint64_t>(count, UINT32_MAX) * sizeof(Elf64_Shdr));
  }

  std::size_t size() const { return table_.size() / sizeof(Elf64_Shdr); }
  Elf64_Shdr at(std::uint64_t index) const { return entryOf<Elf64_Shdr>(table_, index); }

  std::string_view contents(std::uint64_t index) const {
    const Elf64_Shdr section = at(index);
    return section.sh_type == SHT_NOBITS ? std::string_view() : slice(file_, section.sh_offset, section.sh_size);
  }

  StringTable names() const {
    return StringTable(contents(header_.e_shstrndx == SHN_XINDEX ? at(0).sh_link : header_.e_shstrndx));
  }

  bool holdCodeOf(const Elf64_Sym& symbol) const {
    const Elf64_Shdr section = at(symbol.st_shndx);
    const std::uint64_t offset = symbol.st_value - section.sh_addr;
    return (section.sh_flags & SHF_EXECINSTR) != 0 && !slice(contents(symbol.st_shndx), offset, symbol.st_size).empty();
  }

private:
  std::string_view file_;
  Elf64_Ehdr header_;
  std::string_view table_;
};

} // namespace

bool isElf(std::string_view bytes) { return bytes.starts_with(ELFMAG); }

std::string_view sectionNamed(std::string_view file, std::string_view name) { return loadedSection(file, name).bytes; }

LoadedSection loadedSection(std::string_view file, std::string_view name) {
  const Sections sections(file);
  const StringTable names = sections.names();
  for (std::size_t index = 0; index < sections.size(); ++index)
    if (names[sections.at(index).sh_name] == name)
      return {sections.at(index).sh_addr, sections.contents(index)};
  return {};
}

std::vector<std::uint64_t> unwoundFunctions(std::string_view file) {
  // Version 1, with the encodings that every linker uses: a count, then pairs of offsets from the section's start.
  constexpr std::string_view kHeader = "\x01\x1b\x03\x3b";
  const LoadedSection index = loadedSection(file, ".eh_frame_hdr");
  const std::string_view table = slice(index.bytes, 12, std::uint64_t{entryOf<std::uint32_t>(index.bytes, 2)} * 8);
  std::vector<std::uint64_t> starts;
  for (std::size_t pair = 0; index.bytes.starts_with(kHeader) && pair < table.size() / 8; ++pair)
    starts.push_back(index.address + entryOf<std::int32_t>(table, 2 * pair));
  std::ranges::sort(starts);
  return starts;
}

void forEachFunction(std::string_view file, const std::function<void(const Function&)>& visit) {
  const Sections sections(file);
  for (const std::uint32_t type : {SHT_SYMTAB, SHT_DYNSYM}) {
    std::size_t table = 0;
    while (table < sections.size() && sections.at(table).sh_type != type)
      ++table;
    const std::string_view symbols = sections.contents(table);
    const StringTable names(sections.contents(sections.at(table).sh_link));
    for (std::size_t index = 0; index < symbols.size() / sizeof(Elf64_Sym); ++index)
      if (const auto symbol = entryOf<Elf64_Sym>(symbols, index);
          ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && sections.holdCodeOf(symbol))
        visit({names[symbol.st_name], symbol.st_value, symbol.st_size});
  }
}

std::vector<std::string_view> archiveMembers(std::string_view archive) {
  constexpr std::string_view kMagic = "!<arch>\n";
  constexpr std::size_t kHeaderBytes = 60;
  constexpr std::size_t kSizeOffset = 48;
  constexpr std::size_t kSizeDigits = 10;
  std::vector<std::string_view> members;
  for (std::uint64_t at = kMagic.size(); archive.starts_with(kMagic) && at + kHeaderBytes <= archive.size();) {
    const char* digits = &archive[at + kSizeOffset];
    std::uint64_t size = 0;
    std::from_chars(digits, digits + kSizeDigits, size);
    members.push_back(slice(archive, at + kHeaderBytes, size));
    at += kHeaderBytes + size + size % 2;
  }
  return members;
}

MappedFile::MappedFile(const char* path) {
  const int descriptor = open(path, O_RDONLY | O_CLOEXEC);
  if (descriptor < 0)
    return;
  if (struct stat file{}; fstat(descriptor, &file) == 0)
    if (void* start = mmap(nullptr, file.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0); start != MAP_FAILED) {
      start_ = start;
      size_ = file.st_size;
    }
  close(descriptor);
}

MappedFile::~MappedFile() {
  if (start_ != nullptr)
    munmap(start_, size_);
}

} // namespace ptxi::elf
