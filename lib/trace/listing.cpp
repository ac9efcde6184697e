#include "trace/listing.h"

#include "findings/stack.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::trace {
namespace {

using ir::Operand;

std::string_view withoutFolder(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

/// A line of a file that was compiled to PTX.
struct CompiledLine {
  const std::string* path = nullptr; ///< Null if the instruction has none.
  unsigned line = 0;
};

/// The innermost place in the file of the function itself, rather than in a header that was inlined into it.
CompiledLine compiledLineOf(const ir::Module& module, const ir::Function& function,
                            const ir::Instruction& instruction) {
  std::vector<ir::DebugLocation> chain = {instruction.debug};
  while (chain.back().inlinedAt != 0 && chain.size() <= function.inlinedAt.size())
    chain.push_back(function.inlinedAt[chain.back().inlinedAt - 1]);
  const ir::DebugLocation place = *std::ranges::find(chain, chain.back().file, &ir::DebugLocation::file);
  const auto file = module.files.find(place.file);
  return place.line == 0 || file == module.files.end() ? CompiledLine{} : CompiledLine{&file->second, place.line};
}

constexpr std::size_t kLinesPerEvent = 256;
constexpr std::size_t kLongestListedLine = 240;

/// The lines that the function was compiled from, with a few around each and with small gaps filled.
std::map<std::string, std::set<unsigned>> linesBehind(const ir::Module& module, const ir::Function& function) {
  constexpr unsigned kAround = 4;
  constexpr unsigned kWidestGap = 24;
  std::map<std::string, std::set<unsigned>> files;
  for (const ir::Instruction& instruction : function.body)
    if (const CompiledLine place = compiledLineOf(module, function, instruction); place.path != nullptr)
      files[*place.path].insert(place.line);
  for (auto& [path, lines] : files) {
    std::uint64_t next = 0;
    for (const std::uint64_t used : std::exchange(lines, {})) {
      if (next == 0 || next + kWidestGap < used)
        next = used - std::min<std::uint64_t>(used - 1, kAround);
      for (; next <= used + kAround; ++next)
        lines.insert(next);
    }
  }
  return files;
}

/// Writes nothing if the file cannot be read.
void writeOrigin(Sink& sink, unsigned ptxLine, const std::string& path, const std::set<unsigned>& lines) {
  Source source{.line = ptxLine, .origin = {.file = std::string(withoutFolder(path))}};
  Source::Origin& origin = source.origin;
  const auto flush = [&] {
    while (!origin.lines.empty() && origin.lines.back().empty()) // They may lie past the file's end.
      origin.lines.pop_back();
    if (!origin.lines.empty())
      sink.write(source);
    origin.lines.clear();
  };
  for (const unsigned line : lines) {
    const std::optional<std::string_view> text = findings::textOfLine({.file = path, .line = line});
    if (!text)
      return;
    if (line != origin.line + origin.lines.size() ||
        (origin.lines.size() >= kLinesPerEvent && !origin.lines.back().empty())) {
      flush();
      origin.line = line;
    }
    origin.lines.emplace_back(text->substr(0, kLongestListedLine));
  }
  flush();
}

bool variesBetweenRuns(ir::Special special) {
  using ir::Special;
  constexpr std::array kVarying = {Special::WarpId,        Special::NWarpId,
                                   Special::SmId,          Special::NSmId,
                                   Special::GridId,        Special::Clock,
                                   Special::ClockHi,       Special::Clock64,
                                   Special::GlobalTimer,   Special::GlobalTimerLo,
                                   Special::GlobalTimerHi, Special::PerformanceCounter,
                                   Special::EnvReg,        Special::PerformanceCounter64};
  return std::ranges::find(kVarying, special) != kVarying.end();
}

/// Which registers can hold something computed from a clock or the like.
std::vector<bool> unstableRegisters(const ir::Function& function) {
  std::vector<std::vector<const ir::Instruction*>> readers(function.registers.size());
  std::vector<const ir::Instruction*> tainted;
  for (const ir::Instruction& instruction : function.body)
    forEachOperand(instruction.operands, [&](const Operand& operand) {
      if (operand.is(Operand::Kind::Register) && operand.read)
        readers[operand.index].push_back(&instruction);
      if (operand.is(Operand::Kind::Special) && variesBetweenRuns(static_cast<ir::Special>(operand.index)))
        tainted.push_back(&instruction);
    });

  std::vector<bool> unstable(function.registers.size());
  while (!tainted.empty()) {
    const ir::Instruction* instruction = tainted.back();
    tainted.pop_back();
    for (const Operand* written : instruction->registersWritten()) {
      if (!unstable[written->index])
        tainted.insert(tainted.end(), readers[written->index].begin(), readers[written->index].end());
      unstable[written->index] = true;
    }
  }
  return unstable;
}

/// The instruction's view of the register, unless that is narrower or says less.
ir::Type shownType(ir::Type operand, ir::Type declared) {
  return ir::bitsOf(operand) == ir::bitsOf(declared) && ir::kindOf(operand) != ir::TypeKind::Bits ? operand : declared;
}

} // namespace

std::vector<ListedInstruction> listInstructions(const ir::Module& module, const ir::Function& function) {
  const std::vector<bool> unstable = unstableRegisters(function);
  std::vector<ListedInstruction> listing;
  listing.reserve(function.body.size());
  for (const ir::Instruction& instruction : function.body) {
    const CompiledLine compiled = compiledLineOf(module, function, instruction);
    listing.push_back({module.source->lineOf(instruction.range.offset), oneLine(module.source->text(instruction.range)),
                       compiled.path != nullptr ? sourcePlace(*compiled.path, compiled.line) : ""});
    if (instruction.effects->isCall()) // Its step comes before the callee's, when there are no results yet.
      continue;
    for (const Operand* written : instruction.registersWritten())
      listing.back().destinations.push_back({written->index,
                                             shownType(written->type, function.registers[written->index].type),
                                             unstable[written->index]});
  }
  return listing;
}

std::string sourcePlace(std::string_view path, unsigned line) { return concat(withoutFolder(path), ':', line); }

std::string fileNameOf(const ir::Module& module) { return std::string(withoutFolder(module.source->name())); }

void writeSource(Sink& sink, const ir::Module& module, const ir::Function& function) {
  if (function.body.empty())
    return;
  const SourceFile& file = *module.source;
  const unsigned last = file.lineOf(function.body.back().range.end() - 1);
  const unsigned first = module.isSnippet ? 1 : file.lineOf(function.range.offset);
  for (unsigned line = first; line <= last;) {
    Source source{line};
    for (; line <= last && source.lines.size() < kLinesPerEvent; ++line)
      source.lines.emplace_back(file.lineText(line).substr(0, kLongestListedLine));
    sink.write(source);
  }
  for (const auto& [path, lines] : linesBehind(module, function))
    writeOrigin(sink, first, path, lines);
}

} // namespace ptxi::trace
