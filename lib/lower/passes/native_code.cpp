#include "lower/passes/native_code.h"

#include "analysis/flow_graph.h"
#include "lower/passes/native_entry.h"
#include "lower/passes/parameter_moves.h"
#include "native/assembler.h"
#include "native/run.h"

#include <llvm/ADT/DenseSet.h>

namespace ptxi::lower {
namespace {

using machine::Op;

/// It bounds the stack that a run can take for its spills.
constexpr std::ptrdiff_t kLongestRun = 256;

struct Entry {
  std::span<Op> ops;
  NativeRun run;
  /// Places in the assembler.
  std::size_t handler = 0;
  std::size_t inBasicBlock = 0;
  std::size_t ifDefined = 0;
};

struct NativeCode {
  std::unique_ptr<native::Assembler> assembler;
  std::deque<Entry> entries;
};

/// The ops at which lanes may come in from elsewhere, or stop to wait for others.
llvm::DenseSet<const Op*> meetingPlacesOf(const machine::Routine& routine) {
  llvm::DenseSet<const Op*> places;
  for (const machine::OpDetail& detail : routine.details) {
    places.insert(detail.targets.begin(), detail.targets.end());
    if (detail.rejoin != nullptr)
      places.insert(detail.rejoin);
  }
  return places;
}

bool isVariable(const machine::Slot& slot) { return slot.bank == machine::Bank::Locals; }

class RoutineGenerator {
public:
  RoutineGenerator(machine::Routine& routine, const std::uint8_t* constants)
      : routine_(routine), constants_(constants), readFromRow_(routine.registerOfRow.size()) {}

  void generate(NativeCode& code, bool instrumented) {
    for (const machine::Slot& slot : routine_.readBeforeWritten)
      mayBeUnwritten_.insert(slot.row);
    findRuns();
    for (const machine::Slot& slot : analysis::slotsOf(routine_, routine_.function->results))
      readFromRow_[slot.row] = true;
    for (const Found& each : runs_)
      assemble(each, code, instrumented);
  }

private:
  struct Found {
    std::span<Op> ops;
    std::unique_ptr<native::Run> run;
  };

  void findRuns() {
    const llvm::DenseSet<const Op*> meetingPlaces = meetingPlacesOf(routine_);
    for (Op* first = routine_.ops.data(); first != routine_.ops.data() + routine_.ops.size();) {
      auto run = std::make_unique<native::Run>(constants_, processorLevel());
      Op* end = first;
      while (end->basicBlockEnd != nullptr && end - first < kLongestRun &&
             (end == first || !meetingPlaces.contains(end)) && (end->detail->hoisted || append(*run, *end)))
        ++end;
      if (end == first) {
        noteReads(*first++);
        continue;
      }
      for (const machine::Slot& slot : run->inputs())
        if (!isVariable(slot))
          readFromRow_[slot.row] = true;
      runs_.push_back({{first, end}, std::move(run)});
      first = end;
    }
  }

  bool append(native::Run& run, const Op& op) const {
    const std::optional<ParameterMove> move = parameterMoveOf(routine_, op);
    if (!move)
      return run.append(op);
    // Such a register is undefined even in an untainted frame, and only the handler sees to that.
    if (mayBeUnwritten_.contains(move->from.row) || mayBeUnwritten_.contains(move->to.row))
      return false;
    run.appendMove(op, move->from, move->to);
    return true;
  }

  void noteReads(const Op& op) {
    for (const machine::Slot& slot : op.sources())
      readFromRow_[slot.row] = true;
    if (op.guarded)
      readFromRow_[op.guard.row] = true;
  }

  void assemble(const Found& found, NativeCode& code, bool instrumented) const {
    const native::Run& run = *found.run;
    if (run.writes().empty())
      return;
    Entry& entry = code.entries.emplace_back(Entry{found.ops});
    NativeRun& uses = entry.run;
    for (const machine::Slot& slot : run.inputs())
      isVariable(slot) ? uses.loaded.push_back(slot) : uses.inputs.push_back(slot.row);
    std::vector<bool> wanted(run.graph().nodes().size());
    for (const auto& [slot, firstStore, endOfStores] : run.writes())
      if (isVariable(slot) || readFromRow_[slot.row]) {
        std::fill(wanted.begin() + firstStore, wanted.begin() + endOfStores, true);
        isVariable(slot) ? uses.stored.push_back(slot) : uses.outputs.push_back(slot.row);
      }
    native::Assembler& assembler = *code.assembler;
    entry.inBasicBlock = entry.handler =
        assembler.addSteps(allocateRegisters(run.graph(), wanted), found.ops.back().next());
    if (instrumented)
      entry.ifDefined = assembler.addClosure(enterIfDefined, &uses);
    if (instrumented && uses.movesVariables())
      entry.inBasicBlock = assembler.addClosure(enterWithVariables, &uses);
  }

  machine::Routine& routine_;
  const std::uint8_t* constants_;
  /// Whether anything reads a row other than the run that has just written it.
  std::vector<bool> readFromRow_;
  llvm::DenseSet<std::uint32_t> mayBeUnwritten_;
  std::vector<Found> runs_;
};

/// Lanes that skip the hoisted ops at the start of a run enter it just after them.
void link(Entry& entry, const native::Assembler& assembler, bool instrumented) {
  const Op* next = entry.ops.back().next();
  entry.run.handler = assembler.handlerAt(entry.handler);
  for (Op& op : entry.ops) {
    op.inBasicBlock = assembler.handlerAt(entry.inBasicBlock);
    op.nativeIfDefined = instrumented ? assembler.handlerAt(entry.ifDefined) : nullptr;
    op.onward = next;
    if (!op.detail->hoisted)
      break;
  }
}

} // namespace

void generateNativeCode(machine::Kernel& kernel, bool instrumented) {
  const auto code = std::make_shared<NativeCode>(NativeCode{native::Assembler::forHost()});
  if (!code->assembler)
    return;
  for (const auto& routine : kernel.routines)
    if (routine && !routine->inspected && routine->function->hasBody)
      RoutineGenerator(*routine, kernel.constants.data()).generate(*code, instrumented);
  if (code->entries.empty() || !code->assembler->finish())
    return;
  for (Entry& entry : code->entries)
    link(entry, *code->assembler, instrumented);
  kernel.nativeCode = code;
}

} // namespace ptxi::lower
