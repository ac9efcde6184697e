#include "machine/memory/region.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>
#include <sys/mman.h>

namespace ptxi::machine {
namespace {

/// From here up, memory comes straight from the system, which zeroes each page when it is first touched.
constexpr std::size_t kMappedSize = 64 << 10;
/// Managed memory is handed to CUDA programs, which expect this of it.
constexpr std::size_t kHostAlignment = 256;

std::uint8_t* allocateZeroed(std::size_t size) {
  if (size < kMappedSize) {
    const std::size_t padded = alignUp(size + 1, kHostAlignment);
    void* bytes = std::aligned_alloc(kHostAlignment, padded);
    return static_cast<std::uint8_t*>(bytes != nullptr ? std::memset(bytes, 0, padded) : nullptr);
  }
  void* bytes = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (bytes == MAP_FAILED) // NOLINT(performance-no-int-to-ptr)
    return nullptr;
#ifdef MADV_HUGEPAGE
  madvise(bytes, size, MADV_HUGEPAGE);
#endif
  return static_cast<std::uint8_t*>(bytes);
}

/// A function's variable bears its whole signature. Where that is long, only the variable's own name is kept.
std::string shortened(const std::string& name) {
  constexpr std::size_t kLongest = 48;
  const std::size_t end = name.rfind(")::");
  return name.size() > kLongest && end != std::string::npos ? name.substr(end + std::string_view(")::").size()) : name;
}

} // namespace

ZeroedBytes::ZeroedBytes(std::size_t size) : bytes_(allocateZeroed(size), Release{size}) {
  if (!bytes_)
    throw Error(Status::Unsupported, concat("this machine cannot give ptxi ", byteSize(size), " more of memory"));
}

void ZeroedBytes::Release::operator()(std::uint8_t* bytes) const {
  if (size < kMappedSize)
    std::free(bytes);
  else
    munmap(bytes, size);
}

void fillUndefined(std::span<std::uint8_t> bytes, arch::UndefinedFill fill, std::uint64_t salt) {
  if (fill != arch::UndefinedFill::Random) {
    std::fill(bytes.begin(), bytes.end(), fill == arch::UndefinedFill::Ones ? 0xff : 0);
    return;
  }
  // Knuth's 64-bit linear congruential generator: seeding one of the library's costs more than most fills.
  std::uint64_t state = (salt + 1) * 0x9e3779b97f4a7c15;
  for (std::uint8_t& byte : bytes) {
    state = state * 6364136223846793005 + 1442695040888963407;
    byte = state >> 56;
  }
}

std::string Region::describe() const {
  switch (kind) {
  case Kind::Buffer: return concat("buffer ", quote(name));
  case Kind::Heap: return "a heap allocation";
  case Kind::Condition: return "the condition of a graph's node";
  case Kind::Variable: break;
  }
  if (name.empty())
    return space == ir::Space::Param ? "the kernel's parameters" : "memory from alloca";
  // nvcc splits a struct into variables named "..._$_0", "..._$_1".
  const std::size_t part = name.starts_with("_Z") ? std::min(name.find("_$_"), name.size()) : name.size();
  return concat(ir::nameOf(space), " variable ", quote(shortened(demangle(name.substr(0, part))) + name.substr(part)));
}

} // namespace ptxi::machine
