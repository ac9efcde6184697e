// A function may be too short for a jump to anywhere, so it gets a relative jump to a trampoline nearby.

#include "ptxi/stand_in/detours.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <sys/mman.h>
#include <unistd.h>

namespace ptxi::cli {
namespace {

constexpr std::size_t kTrampolineBytes = 32;

template <class... Parts>
char* emit(char* code, Parts... parts) {
  ((std::memcpy(code, &parts, sizeof(parts)), code += sizeof(parts)), ...);
  return code;
}

std::uintptr_t numberOf(const void* pointer) { return reinterpret_cast<std::uintptr_t>(pointer); }

#if defined(__x86_64__)
constexpr std::uint64_t kJumpBytes = 5;
constexpr std::uintptr_t kJumpReach = std::uintptr_t{1} << 31;

void emitJump(char* from, const char* to) {
  emit(from, std::uint8_t{0xe9}, static_cast<std::uint32_t>(numberOf(to) - numberOf(from) - kJumpBytes)); // jmp rel32
}

void emitTrampoline(char* code, const Detour& detour) {
  if (detour.argument != nullptr)
    code = emit(code, std::uint16_t{0xbf48}, numberOf(detour.argument));        // movabs rdi, argument
  emit(code, std::uint16_t{0x25ff}, std::uint32_t{0}, numberOf(detour.target)); // jmp [rip]
}
#elif defined(__aarch64__)
constexpr std::uint64_t kJumpBytes = 4;
constexpr std::uintptr_t kJumpReach = std::uintptr_t{1} << 27;

void emitJump(char* from, const char* to) {
  emit(from, 0x14000000U | static_cast<std::uint32_t>((numberOf(to) - numberOf(from)) >> 2 & 0x3ffffff)); // b
}

void emitTrampoline(char* code, const Detour& detour) {
  constexpr std::uint32_t kNop = 0xd503201f;
  constexpr std::uint32_t kLoadArgument = 0x58000080; // ldr x0, .+16
  constexpr std::uint32_t kLoadTarget = 0x580000b0;   // ldr x16, .+20
  constexpr std::uint32_t kBranch = 0xd61f0200;       // br x16
  emit(code, detour.argument != nullptr ? kLoadArgument : kNop, kLoadTarget, kBranch, kNop, numberOf(detour.argument),
       numberOf(detour.target));
}
#else
#error "CUDA programs are for x86-64 or AArch64"
#endif

[[noreturn]] void failToPatch() {
  throw Error(Status::Unsupported,
              concat("ptxi cannot redirect the program's calls of NVIDIA's libraries: ", std::strerror(errno)));
}

/// Writable pages that a jump reaches from anywhere between `first` and `last`.
char* allocateNear(std::uintptr_t first, std::uintptr_t last, std::size_t size) {
  constexpr std::uintptr_t kStep = 1 << 20;
  for (std::uintptr_t distance = kStep; distance < kJumpReach; distance += kStep)
    for (const std::uintptr_t wish : {first - distance, last + distance}) {
      void* pages =
          // NOLINTNEXTLINE(performance-no-int-to-ptr): mmap takes the wished address as a pointer.
          mmap(reinterpret_cast<void*>(wish), size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (pages == MAP_FAILED)
        failToPatch();
      if (std::max(last, numberOf(pages) + size) - std::min(first, numberOf(pages)) < kJumpReach - kJumpBytes)
        return static_cast<char*>(pages);
      munmap(pages, size);
    }
  errno = ENOMEM;
  failToPatch();
}

void protect(char* start, std::size_t size, int access) {
  const std::size_t slack = numberOf(start) % sysconf(_SC_PAGESIZE);
  __builtin___clear_cache(start, start + size);
  if (mprotect(start - slack, size + slack, access) != 0)
    failToPatch();
}

} // namespace

void installDetours(std::span<const Detour> detours) {
  if (detours.empty())
    return;
  const auto [first, last] = std::ranges::minmax(detours, {}, &Detour::function);
  const std::size_t size = detours.size() * kTrampolineBytes;
  char* const trampolines = allocateNear(numberOf(first.function), numberOf(last.function), size);
  char* next = trampolines;
  for (const Detour& detour : detours) {
    if (detour.size < kJumpBytes)
      continue;
    emitTrampoline(next, detour);
    protect(detour.function, kJumpBytes, PROT_READ | PROT_WRITE);
    emitJump(detour.function, next);
    protect(detour.function, kJumpBytes, PROT_READ | PROT_EXEC);
    next += kTrampolineBytes;
  }
  protect(trampolines, size, PROT_READ | PROT_EXEC);
}

} // namespace ptxi::cli
