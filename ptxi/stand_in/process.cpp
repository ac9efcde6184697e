#include "ptxi/stand_in/process.h"

#include "cuda/memory.h"
#include "ptxi/loader/protocol.h"
#include "ptxi/options/program_options.h"
#include "ptxi/terminal/signals.h"
#include "runtime/streams/threads.h"
#include "support/text.h"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>

namespace ptxi::cli {
namespace {

// NOLINTBEGIN(performance-no-int-to-ptr): ELF has addresses as numbers.
bool needsLibrary(const dl_phdr_info& object, std::string_view library) {
  std::vector<ElfW(Addr)> names;
  ElfW(Addr) strings = 0;
  for (const auto& segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    const auto* tag = reinterpret_cast<const ElfW(Dyn)*>(object.dlpi_addr + segment.p_vaddr);
    for (; segment.p_type == PT_DYNAMIC && tag->d_tag != DT_NULL; ++tag) {
      if (tag->d_tag == DT_NEEDED)
        names.push_back(tag->d_un.d_val);
      else if (tag->d_tag == DT_STRTAB) // The loader relocates it on some processors only.
        strings = tag->d_un.d_ptr + (tag->d_un.d_ptr < object.dlpi_addr ? object.dlpi_addr : 0);
    }
  }
  return std::ranges::any_of(names,
                             [&](ElfW(Addr) name) { return library == reinterpret_cast<char*>(strings + name); });
}
// NOLINTEND(performance-no-int-to-ptr)

void explainCrash(int signal, siginfo_t* crash, void* /*context*/) {
  constexpr std::string_view kMessage = "error: the host dereferences a device pointer\n"
                                        "note: copy the data with cudaMemcpy, or allocate it with cudaMallocManaged\n";
  if (crash->si_code == SEGV_MAPERR && cuda::isSimulated(cuda::addressOfPointer(crash->si_addr))) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  }
  std::raise(signal);
}

Status unheardStatus = Status::Ok;

/// Returns false if there is such a file, but it cannot be written.
bool appendToStatusFile(char mark) {
  const std::string path = inheritedVariable(kStatusFileVariable);
  if (path.empty())
    return true;
  std::FILE* file = std::fopen(path.c_str(), "ae");
  if (file != nullptr)
    std::fputc(mark, file);
  return file != nullptr && std::fclose(file) == 0;
}

} // namespace

std::string inheritedVariable(std::string_view name) {
  using Settings = const char*();
  if (auto* settings = reinterpret_cast<Settings*>(dlsym(RTLD_DEFAULT, loader::kSettingsFunction)))
    for (const std::string_view setting : split(settings(), loader::kSettingSeparator))
      if (setting.starts_with(concat(name, '=')))
        return std::string(setting.substr(name.size() + 1));
  const char* value = std::getenv(std::string(name).c_str());
  return value != nullptr ? value : "";
}

void tellExec(Status status) {
  if (!appendToStatusFile(static_cast<char>('0' + static_cast<int>(status))) && unheardStatus == Status::Ok)
    unheardStatus = status;
}

void tellExecOfRefusal() { appendToStatusFile(loader::kRefusalMark); }

void exitIfUnheard() {
  if (unheardStatus == Status::Ok)
    return;
  std::fflush(nullptr);
  std::_Exit(static_cast<int>(unheardStatus));
}

bool isLinkedWith(std::string_view library) {
  const auto visit = [](dl_phdr_info* object, std::size_t /*size*/, void* wanted) {
    return needsLibrary(*object, *static_cast<std::string_view*>(wanted)) ? 1 : 0;
  };
  return dl_iterate_phdr(visit, &library) != 0;
}

void explainHostUseOfDevicePointers() {
  struct sigaction action = {};
  if (sigaction(SIGSEGV, nullptr, &action) != 0 || action.sa_handler != SIG_DFL)
    return;
  action.sa_sigaction = explainCrash;
  action.sa_flags = static_cast<int>(SA_SIGINFO | SA_RESETHAND);
  sigaction(SIGSEGV, &action, nullptr);
}

void finishBeforeStopping(void (*finish)()) {
  catchStopSignals();
  runtime::startServiceThread([finish] {
    awaitStopRequest();
    finish();
    endByInterrupt();
  }).detach();
}

} // namespace ptxi::cli
