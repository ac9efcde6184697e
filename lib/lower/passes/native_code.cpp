#include "lower/passes/native_code.h"

#include "analysis/flow_graph.h"
#include "machine/warp/warp.h"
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
  /// Rows of the frame.
  std::vector<std::uint32_t> inputs;
  std::vector<std::uint32_t> outputs;
  /// Places in the assembler.
  std::size_t handler = 0;
  std::size_t ifDefined = 0;
};

struct NativeCode {
  std::unique_ptr<native::Assembler> assembler;
  std::deque<Entry> entries;
};

const Op* enterIfDefined(machine::Warp& warp, const Op& op, LaneMask lanes, const void* context) {
  const auto& entry = *static_cast<const Entry*>(context);
  LaneMask* undefined = warp.frame->undefined.data();
  LaneMask tainted = 0;
  for (const std::uint32_t row : entry.inputs)
    tainted |= undefined[row];
  if ((tainted & lanes) != 0)
    return nullptr;
  for (const std::uint32_t row : entry.outputs)
    undefined[row] &= ~lanes;
  return op.inBasicBlock(warp, op, lanes);
}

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

class RoutineGenerator {
public:
  RoutineGenerator(machine::Routine& routine, const std::uint8_t* constants)
      : routine_(routine), constants_(constants), readFromRow_(routine.registerOfRow.size()) {}

  void generate(NativeCode& code, bool instrumented) {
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
             (end == first || !meetingPlaces.contains(end)) && (end->detail->hoisted || run->append(*end)))
        ++end;
      if (end == first) {
        noteReads(*first++);
        continue;
      }
      for (const std::uint32_t row : run->inputs())
        readFromRow_[row] = true;
      runs_.push_back({{first, end}, std::move(run)});
      first = end;
    }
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
    Entry& entry = code.entries.emplace_back(Entry{found.ops, {run.inputs().begin(), run.inputs().end()}});
    std::vector<bool> wanted(run.graph().nodes().size());
    for (const native::Run::Write& write : run.writes())
      if (readFromRow_[write.row]) {
        std::fill(wanted.begin() + write.firstStore, wanted.begin() + write.endOfStores, true);
        entry.outputs.push_back(write.row);
      }
    entry.handler = code.assembler->addSteps(allocateRegisters(run.graph(), wanted), found.ops.back().next());
    if (instrumented)
      entry.ifDefined = code.assembler->addClosure(enterIfDefined, &entry);
  }

  machine::Routine& routine_;
  const std::uint8_t* constants_;
  /// Whether anything reads a row other than the run that has just written it.
  std::vector<bool> readFromRow_;
  std::vector<Found> runs_;
};

/// Lanes that skip the hoisted ops at the start of a run enter it just after them.
void link(const Entry& entry, const native::Assembler& assembler, bool instrumented) {
  const Op* next = entry.ops.back().next();
  for (Op& op : entry.ops) {
    op.inBasicBlock = assembler.handlerAt(entry.handler);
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
  for (const Entry& entry : code->entries)
    link(entry, *code->assembler, instrumented);
  kernel.nativeCode = code;
}

} // namespace ptxi::lower
