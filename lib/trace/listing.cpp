#include "trace/listing.h"

#include "support/text.h"

#include <algorithm>

namespace ptxi::trace {
namespace {

using ir::Operand;

std::string_view withoutFolder(std::string_view path) { return path.substr(path.find_last_of("/\\") + 1); }

/// The innermost place in the file of the function itself, rather than in a header that was inlined into it.
std::string sourcePlaceOf(const ir::Module& module, const ir::Function& function, const ir::Instruction& instruction) {
  std::vector<ir::DebugLocation> chain = {instruction.debug};
  while (chain.back().inlinedAt != 0 && chain.size() <= function.inlinedAt.size())
    chain.push_back(function.inlinedAt[chain.back().inlinedAt - 1]);
  const ir::DebugLocation place = *std::ranges::find(chain, chain.back().file, &ir::DebugLocation::file);
  const auto file = module.files.find(place.file);
  return place.line == 0 || file == module.files.end() ? "" : concat(withoutFolder(file->second), ':', place.line);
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
    listing.push_back({module.source->lineOf(instruction.range.offset), oneLine(module.source->text(instruction.range)),
                       sourcePlaceOf(module, function, instruction)});
    if (instruction.effects->isCall()) // Its step comes before the callee's, when there are no results yet.
      continue;
    for (const Operand* written : instruction.registersWritten())
      listing.back().destinations.push_back({written->index,
                                             shownType(written->type, function.registers[written->index].type),
                                             unstable[written->index]});
  }
  return listing;
}

std::string fileNameOf(const ir::Module& module) { return std::string(withoutFolder(module.source->name())); }

void writeSource(Sink& sink, const ir::Module& module, const ir::Function& function) {
  constexpr std::size_t kLinesPerEvent = 256;
  constexpr std::size_t kLongestLine = 240;
  if (function.body.empty())
    return;
  const SourceFile& file = *module.source;
  const unsigned last = file.lineOf(function.body.back().range.end() - 1);
  unsigned line = module.isSnippet ? 1 : file.lineOf(function.range.offset);
  while (line <= last) {
    Source source{line};
    for (; line <= last && source.lines.size() < kLinesPerEvent; ++line)
      source.lines.emplace_back(file.lineText(line).substr(0, kLongestLine));
    sink.write(source);
  }
}

} // namespace ptxi::trace
