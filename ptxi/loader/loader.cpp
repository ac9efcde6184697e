// Looks at each file that the process loads, before that file's constructors run, and hands those with NVIDIA's code to
// the stand-in. A process without any never loads the stand-in. Under `ptxi build` it adjusts the compiler's flags.

#include "elf/elf_file.h"
#include "ptxi/loader/journal.h"
#include "ptxi/loader/libraries.h"
#include "toolchain/build_flags.h"

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>
#include <unistd.h>

namespace ptxi::loader {
namespace {

[[noreturn]] void giveUp(const char* what, const char* why) {
  constexpr int kUnsupported = 3;
  std::fprintf(stderr, "error: ptxi cannot %s: %s\n", what, why);
  std::_Exit(kUnsupported);
}

/// Null unless this is `ptxi exec`.
const char* standInPath() {
  static const char* const kPath = [] {
    const char* path = std::getenv(kStandInVariable);
    return path != nullptr ? strdup(path) : nullptr;
  }();
  return kPath;
}

/// It has kernels, but neither defines nor imports the function that registers them.
bool hasStrippedRuntime(std::string_view path, std::string_view file) {
  return !isClosedLibrary(path.substr(path.rfind('/') + 1)) && !elf::sectionNamed(file, ".nvFatBinSegment").empty() &&
         elf::sectionNamed(file, ".dynstr").find("__cudaRegisterFatBinary") == std::string_view::npos;
}

/// A stripped runtime is searched for only in a library. That may have come in a package, whereas a program is built by
/// its user, who is told how to keep the symbols.
void inspect(const char* path, ElfW(Addr) bias, bool isLibrary) {
  const elf::MappedFile file(path);
  bool isStandIn = false;
  bool isNvidias = false;
  elf::forEachFunction(file.bytes(), [&](const elf::Function& function) {
    isStandIn = isStandIn || function.name == kRedirectFunction;
    isNvidias = isNvidias || libraryMarkedBy(function.name) != nullptr;
  });
  if (isStandIn)
    return record(Record::Event::LoadedStandIn, getpid(), program_invocation_short_name);
  if (!isNvidias && !(isLibrary && hasStrippedRuntime(path, file.bytes())))
    return;
  void* standIn = dlopen(standInPath(), RTLD_NOW);
  void* redirect = standIn != nullptr ? dlsym(standIn, kRedirectFunction) : nullptr;
  if (redirect == nullptr)
    giveUp("load its CUDA library", dlerror());
  reinterpret_cast<RedirectFunction*>(redirect)(path, reinterpret_cast<char*>(bias)); // NOLINT(*-no-int-to-ptr)
}

void inspectExecutable() {
  ElfW(Addr) bias = 0;
  const auto takeFirst = [](dl_phdr_info* object, std::size_t /*size*/, void* result) {
    *static_cast<ElfW(Addr)*>(result) = object->dlpi_addr;
    return 1;
  };
  dl_iterate_phdr(takeFirst, &bias);
  // After `ld.so PROGRAM` there is no interpreter's address, and /proc/self/exe is ld.so.
  inspect(getauxval(AT_BASE) != 0 ? "/proc/self/exe" : program_invocation_name, bias, false);
}

/// Starts the process again if its arguments must change. The second time they are as they should be.
void adjustBuildTool(int count, char** arguments) {
  const toolchain::BuildTool tool = toolchain::buildToolNamed(program_invocation_short_name);
  if (tool == toolchain::BuildTool::Nvcc)
    record(Record::Event::RanNvcc, getpid());
  const std::vector<std::string> given(arguments + 1, arguments + count);
  std::vector<std::string> adjusted = toolchain::adjustedForPtxi(tool, given);
  if (adjusted == given)
    return;
  std::vector<char*> words = {arguments[0]};
  for (std::string& word : adjusted)
    words.push_back(word.data());
  words.push_back(nullptr);
  execv(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), words.data()); // NOLINT(*-no-int-to-ptr)
  giveUp("restart the compiler", std::strerror(errno));
}

/// The C library passes a constructor what it passes `main`.
[[gnu::constructor]] void start(int count, char** arguments) {
  record(Record::Event::Watched, getpid());
  if (count > 0 && std::getenv(kBuildVariable) != nullptr)
    adjustBuildTool(count, arguments);
  if (standInPath() != nullptr)
    inspectExecutable();
}

} // namespace
} // namespace ptxi::loader

/// The start-up code of every shared library calls this function if the process has one, just before the library's
/// constructors, which register its kernels. It is meant for gprof. It may be called before the loader's own
/// constructors.
// NOLINTNEXTLINE(bugprone-reserved-identifier, readability-identifier-naming)
extern "C" [[gnu::visibility("default")]] void __gmon_start__() {
  const int error = errno;
  Dl_info symbol{};
  link_map* caller = nullptr;
  if (ptxi::loader::standInPath() != nullptr &&
      dladdr1(__builtin_return_address(0), &symbol, reinterpret_cast<void**>(&caller), RTLD_DL_LINKMAP) != 0 &&
      caller->l_name[0] != '\0')
    ptxi::loader::inspect(caller->l_name, caller->l_addr, true);
  errno = error;
}
