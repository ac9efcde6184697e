#include "support/call_site.h"

#include "support/text.h"

#include <llvm/Support/FileUtilities.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/Program.h>

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>
#include <unwind.h>

#include <bit>
#include <map>
#include <mutex>
#include <span>

namespace ptxi {
namespace {

/// The executable or shared library that holds the code; null if none does.
const link_map* objectHolding(const void* code) {
  Dl_info symbol{};
  link_map* object = nullptr;
  return dladdr1(code, &symbol, reinterpret_cast<void**>(&object), RTLD_DL_LINKMAP) != 0 ? object : nullptr;
}

/// A line with a function and a line with FILE:LINE, for the address and for each call that was inlined there.
std::string askAddr2line(const link_map& object, std::uintptr_t address) {
  const llvm::ErrorOr<std::string> program = llvm::sys::findProgramByName("addr2line");
  llvm::SmallString<64> output;
  if (!program || llvm::sys::fs::createTemporaryFile("ptxi", "lines", output))
    return "";
  const llvm::FileRemover remover(output);
  const std::string path = *object.l_name != '\0' ? object.l_name : concat("/proc/", getpid(), "/exe");
  const std::string offset = hex(address - object.l_addr);
  // An empty environment keeps the stand-in out of the child.
  llvm::sys::ExecuteAndWait(*program, {*program, "-f", "-i", "-e", path, offset}, llvm::ArrayRef<llvm::StringRef>(),
                            {llvm::StringRef(), output.str(), llvm::StringRef()});
  const auto text = llvm::MemoryBuffer::getFile(output);
  return text ? (*text)->getBuffer().str() : "";
}

/// The functions are still mangled.
std::vector<CallSite::Place> placesOfInstruction(const link_map& object, const void* address) {
  static std::mutex& lock = *new std::mutex; // Findings can come after static objects have been destroyed.
  static auto& known = *new std::map<const void*, std::vector<CallSite::Place>>;
  const std::lock_guard guard(lock);
  const auto [entry, isNew] = known.try_emplace(address);
  if (!isNew)
    return entry->second;
  const std::string answer = askAddr2line(object, reinterpret_cast<std::uintptr_t>(address));
  const std::vector<std::string_view> lines = split(answer, '\n');
  for (std::size_t i = 0; i + 1 < lines.size(); i += 2) {
    CallSite::Place& place = entry->second.emplace_back();
    place.function = lines[i] == "??" ? "" : lines[i];
    auto [file, line] = llvm::StringRef(lines[i + 1]).rsplit(':');
    if (!line.consumeInteger(10, place.location.line) && place.location.line != 0)
      place.location.file = file.str();
  }
  return entry->second;
}

bool isGeneratedByCuda(const CallSite::Place& place) {
  const std::string function = demangle(place.function);
  const llvm::StringRef name = function;
  const bool wrapsEntryPoint = function.starts_with("cudaError cuda") && name.contains('<');
  return wrapsEntryPoint || name.contains("__device_stub") || name.contains("__cudaLaunch") ||
         place.location.file.ends_with("/cuda_runtime.h");
}

/// In a program with ASan, `backtrace` would add a frame of the sanitizer's own.
void unwindInto(std::span<void*> addresses) {
  _Unwind_Backtrace(
      [](_Unwind_Context* frame, void* state) {
        auto& room = *static_cast<std::span<void*>*>(state);
        room.front() = std::bit_cast<void*>(_Unwind_GetIP(frame));
        room = room.subspan(1);
        return room.empty() ? _URC_END_OF_STACK : _URC_NO_REASON;
      },
      &addresses);
}

} // namespace

std::shared_ptr<const CallSite> CallSite::here() {
  auto site = std::make_shared<CallSite>();
  unwindInto(site->returnAddresses_);
  return site;
}

CallSite CallSite::ofSignal() {
  CallSite site;
  site.isOfSignal_ = true;
  unwindInto(site.returnAddresses_);
  return site;
}

CallSite::Place CallSite::place(std::string_view kernel) const {
  const link_map* own = objectHolding(reinterpret_cast<const void*>(&objectHolding));
  const link_map* cLibrary = objectHolding(reinterpret_cast<const void*>(&getpid));
  unsigned framesOutside = 0;
  for (const void* address : returnAddresses_) {
    const link_map* object = objectHolding(address);
    framesOutside += object != own ? 1 : 0;
    if (object == nullptr || object == own || object == cLibrary || (isOfSignal_ && framesOutside == 1))
      continue;
    // After a handler's frames come the system's trampoline, and then the very instruction that was interrupted.
    const bool isExact = isOfSignal_ && framesOutside == 2;
    for (const Place& place : placesOfInstruction(*object, static_cast<const char*>(address) - (isExact ? 0 : 1)))
      if (!isGeneratedByCuda(place) && (kernel.empty() || place.function != kernel))
        return {place.location, demangle(place.function)};
  }
  return {};
}

} // namespace ptxi
