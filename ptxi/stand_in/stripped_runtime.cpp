// Two facts give the runtime's functions away. Each public one passes its own name to profilers. Those that nvcc's
// generated code calls follow one another in a fixed order, and the first is handed the file's fat binaries.

#include "ptxi/stand_in/stripped_runtime.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <map>
#include <optional>
#include <set>

namespace ptxi::cli {
namespace {

constexpr std::array<std::string_view, 12> kCalledByGeneratedCode = {
    "__cudaRegisterFatBinary",     "__cudaRegisterFatBinaryEnd", "__cudaUnregisterFatBinary", "__cudaRegisterVar",
    "__cudaRegisterManagedVar",    "__cudaRegisterHostVar",      "__cudaRegisterFunction",    "__cudaInitModule",
    "__cudaPushCallConfiguration", "__cudaPopCallConfiguration", "__cudaGetKernel",           "__cudaLaunchKernel"};

/// The runtime's code is less than half as long.
constexpr std::uint64_t kRuntimeBytes = 1 << 20;

constexpr unsigned char kCall = 0xe8;
constexpr unsigned char kJump = 0xe9;
constexpr unsigned char kLea = 0x8d;

/// Machine code, which is searched for a few instructions and never decoded.
class Code {
public:
  explicit Code(std::string_view file) : text_(elf::loadedSection(file, ".text")) {
    for (const std::uint64_t start : elf::unwoundFunctions(file))
      if (text_.holds(start))
        starts_.push_back(start);
    starts_.push_back(text_.address + text_.bytes.size());
  }

  std::size_t functions() const { return starts_.size() - 1; }
  std::uint64_t startOf(std::size_t function) const { return starts_[function]; }
  elf::Function named(std::string_view name, std::size_t function) const {
    return {name, starts_[function], starts_[function + 1] - starts_[function]};
  }

  /// The first function that one branches to, from the address `from` on.
  std::optional<std::size_t> firstTarget(std::size_t function, unsigned char opcode, std::uint64_t from = 0) const {
    for (std::uint64_t at = std::max(from, starts_[function]); at + 5 <= starts_[function + 1]; ++at)
      if (byteAt(at) == opcode)
        if (const auto found = std::ranges::lower_bound(starts_, targetAt(at + 1));
            found < starts_.end() - 1 && *found == targetAt(at + 1))
          return found - starts_.begin();
    return std::nullopt;
  }

  /// Calls `visit` with the address of each `lea` relative to the instruction pointer, and with its result.
  template <class Visit>
  void forEachAddressTaken(std::size_t function, Visit visit) const {
    for (std::uint64_t at = starts_[function]; at + 7 <= starts_[function + 1]; ++at)
      if (byteAt(at + 1) == kLea && (byteAt(at) & 0xfb) == 0x48 && (byteAt(at + 2) & 0xc7) == 0x05)
        visit(at, targetAt(at + 3));
  }

private:
  unsigned char byteAt(std::uint64_t address) const { return text_.bytes[address - text_.address]; }
  std::uint64_t targetAt(std::uint64_t address) const {
    std::int32_t distance = 0;
    std::memcpy(&distance, &text_.bytes[address - text_.address], sizeof distance);
    return address + sizeof distance + distance;
  }

  elf::LoadedSection text_;
  std::vector<std::uint64_t> starts_;
};

std::optional<std::size_t> findRegistration(const Code& code, const elf::LoadedSection& fatBinaries) {
  std::optional<std::size_t> found;
  for (std::size_t function = 0; function < code.functions() && !found; ++function)
    code.forEachAddressTaken(function, [&](std::uint64_t at, std::uint64_t address) {
      if (fatBinaries.holds(address) && !found)
        found = code.firstTarget(function, kCall, at);
    });
  return found;
}

/// The functions that mention each name of the form cudaName. Like `registration`, they begin by fetching the runtime's
/// state, which tells them from the program's own.
std::map<std::string_view, std::set<std::size_t>> findMentions(const Code& code, const elf::LoadedSection& constants,
                                                               std::size_t registration) {
  const std::optional<std::size_t> fetchesState = code.firstTarget(registration, kCall);
  std::map<std::string_view, std::set<std::size_t>> mentions;
  for (std::size_t function = registration + kCalledByGeneratedCode.size();
       function < code.functions() && code.startOf(function) < code.startOf(registration) + kRuntimeBytes; ++function)
    if (code.firstTarget(function, kCall) == fetchesState)
      code.forEachAddressTaken(function, [&](std::uint64_t /*at*/, std::uint64_t address) {
        const std::string_view rest =
            constants.holds(address) ? constants.bytes.substr(address - constants.address) : "";
        if (const std::size_t end = rest.starts_with("cuda") ? rest.find('\0') : rest.npos; end != rest.npos)
          mentions[rest.substr(0, end)].insert(function);
      });
  return mentions;
}

} // namespace

std::vector<elf::Function> functionsOfStrippedRuntime(std::string_view file) {
  const Code code(file);
  const std::optional<std::size_t> first = findRegistration(code, elf::loadedSection(file, ".nvFatBinSegment"));
  if (!first || *first + kCalledByGeneratedCode.size() > code.functions())
    return {};
  auto mentions = findMentions(code, elf::loadedSection(file, ".rodata"), *first);
  // The last of the row only jumps to cudaLaunchKernel, which shows that none has been added or dropped.
  const std::optional<std::size_t> launches = code.firstTarget(*first + kCalledByGeneratedCode.size() - 1, kJump);
  if (!launches || mentions["cudaLaunchKernel"] != std::set{*launches})
    return {};
  std::vector<elf::Function> functions;
  for (std::size_t index = 0; index < kCalledByGeneratedCode.size(); ++index)
    functions.push_back(code.named(kCalledByGeneratedCode[index], *first + index));
  for (const auto& [name, mentioners] : mentions)
    if (mentioners.size() == 1)
      functions.push_back(code.named(name, *mentioners.begin()));
  return functions;
}

} // namespace ptxi::cli
