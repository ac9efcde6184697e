#include "check/accumulator_checker.h"

#include "findings/rules/races.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

#include <utility>

namespace ptxi::check {
namespace {

/// What a register has to do with the products in flight.
struct Claim {
  enum class As : std::uint8_t { Accumulator, CopyOfAccumulator, FactorA };

  const machine::Op* product = nullptr;
  std::uint32_t number = 0;
  As role = As::Accumulator;
  /// It has no product, but came back from local memory, where an accumulator may have been put.
  bool reloaded = false;

  bool awaitsSum() const { return product != nullptr && role != As::FactorA; }
};

/// A write to a register of A whose product was in flight. If a wait comes before another product reads the register,
/// ptxas notices and makes it safe.
struct Refill {
  const machine::Op* writer = nullptr;
  machine::Slot slot;
  LaneMask lanes = 0;
  Claim claim;
  bool fedProduct = false;
};

struct ProductsInFlight {
  const machine::Frame* frame = nullptr;
  std::vector<Claim> byRow;    ///< Empty while nothing is in flight.
  std::vector<Refill> refills; ///< Since the last wait.
  std::uint32_t lastNumber = 0;
  /// Whether the current step has touched shared or global memory.
  bool touchedMemory = false;
};

/// The registers that a warp has computed since its last wgmma.wait_group, unless a wgmma.fence has come since. A fence
/// counts wherever it stands, because compilers move plain instructions past it.
struct Unfenced {
  bool fenced = false;
  bool everFenced = false;
  std::vector<std::pair<const machine::Frame*, const machine::Op*>> writers; ///< By row.
};

/// Those of a wgmma's sources, or none if A is in shared memory.
std::span<const machine::Slot> registersOfA(const machine::Op& product) {
  return product.sources().subspan(product.destinations().size(), product.instruction().operands[1].elements.size());
}

std::string nameOfRegister(const machine::Frame& frame, const machine::Slot& slot) {
  const machine::Routine& routine = *frame.routine;
  const std::uint32_t index = routine.registerOfRow[slot.row];
  return index != machine::Routine::kNoRegister ? " " + quote(routine.function->registers[index].name) : "";
}

/// Compilers move accumulators between registers, and through local memory in a debug build, while they are in flight.
/// ptxas makes that work, so only what looks at the value counts as a use.
class AccumulatorChecker final : public machine::Observer {
public:
  Interests interests() const override { return {.steps = true, .concurrent = true}; }

  void onWarpBegin(machine::Warp& warp) override {
    flightOf(warp) = {};
    // The fence may have been in the snippet before.
    const bool fenced = warp.grid->module().isSnippet;
    warp.attachments.get<Unfenced>() = {fenced, fenced};
  }

  void onReturn(machine::Warp& warp, const machine::Op& /*op*/, LaneMask /*lanes*/) override {
    if (flightOf(warp).frame == warp.frame)
      flightOf(warp) = {};
  }

  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& /*access*/,
                     const machine::Footprint& /*footprint*/, const machine::AsyncTicket& ticket) override {
    ProductsInFlight& flight = flightOf(warp);
    if (ticket.queue != machine::AsyncQueue::Wgmma || ticket.number == flight.lastNumber)
      return;
    if (flight.frame != warp.frame)
      flight = {warp.frame};
    flight.lastNumber = ticket.number;
    flight.byRow.resize(warp.frame->undefined.size());
    for (Refill& refill : flight.refills) {
      const auto isRefilled = [&](const machine::Slot& slot) { return slot.row == refill.slot.row; };
      if (llvm::any_of(registersOfA(op), isRefilled) && !std::exchange(refill.fedProduct, true))
        complainOfRefill(warp, refill);
    }
    for (const machine::Slot& slot : registersOfA(op))
      if (slot.row != 0 && !flight.byRow[slot.row].awaitsSum())
        flight.byRow[slot.row] = {&op, ticket.number, Claim::As::FactorA};
    for (const machine::Slot& slot : op.destinations())
      flight.byRow[slot.row] = {&op, ticket.number};
  }

  void onAsyncWait(machine::Warp& warp, LaneMask /*lanes*/, const machine::AsyncTicket& ticket) override {
    if (ticket.queue != machine::AsyncQueue::Wgmma)
      return;
    ProductsInFlight& flight = flightOf(warp);
    if (ticket.number >= flight.lastNumber)
      flight.byRow.clear();
    for (Claim& claim : flight.byRow)
      claim = claim.number > ticket.number || claim.reloaded ? claim : Claim();
    auto& unfenced = warp.attachments.get<Unfenced>();
    unfenced.fenced = false;
    unfenced.writers.clear();
  }

  void onAccess(machine::Warp& warp, const machine::Op& /*op*/, const machine::Access& /*access*/,
                const machine::Footprint& /*footprint*/) override {
    flightOf(warp).touchedMemory = true;
  }

  void onStep(machine::Warp& warp, const machine::Step& step) override {
    ProductsInFlight& flight = flightOf(warp);
    const bool touchedMemory = std::exchange(flight.touchedMemory, false);
    if (step.executed == 0)
      return;
    const ir::Effects& effects = *step.op.instruction().effects;
    const bool spills = effects.isPlainAccess() && !touchedMemory;
    const bool moves = effects.flow == ir::ValueFlow::Moved || spills;
    checkFence(warp, step, moves);
    if (effects.is(ir::AsyncClass::GroupProduct, ir::AsyncStep::Wait))
      for (const Refill& refill : std::exchange(flight.refills, {}))
        if (!refill.fedProduct)
          complainOfRefill(warp, refill);
    if (flight.byRow.empty() || step.rows.frame != flight.frame)
      return;
    if (!step.op.detail->semantics.completesLater)
      return checkStep(warp, step, flight, moves, spills);
    for (const machine::Slot& slot : registersOfA(step.op))
      if (const Claim& claim = flight.byRow[slot.row]; claim.awaitsSum())
        return complain(warp, step, slot, claim, "read");
  }

private:
  static ProductsInFlight& flightOf(machine::Warp& warp) { return warp.attachments.get<ProductsInFlight>(); }

  static void checkStep(machine::Warp& warp, const machine::Step& step, ProductsInFlight& flight, bool moves,
                        bool spills) {
    Claim copied = {.reloaded = spills};
    for (const machine::Slot& slot : step.op.sources()) {
      const Claim& claim = flight.byRow[slot.row];
      copied.reloaded |= moves && claim.reloaded;
      if (claim.awaitsSum() && moves)
        copied = {claim.product, claim.number, Claim::As::CopyOfAccumulator};
      else if (claim.awaitsSum())
        return complain(warp, step, slot, claim, "read");
    }
    for (const machine::Slot& slot : step.op.destinations()) {
      const Claim& claim = flight.byRow[slot.row];
      const auto isThis = [&](const Refill& each) { return each.writer == &step.op && each.slot.row == slot.row; };
      if (claim.role == Claim::As::FactorA && !moves && llvm::none_of(flight.refills, isThis))
        flight.refills.push_back({&step.op, slot, step.executed, claim});
      else if (claim.awaitsSum() && claim.role == Claim::As::Accumulator && !copied.awaitsSum() && !copied.reloaded)
        complain(warp, step, slot, claim, "overwritten");
      if (slot.row != 0)
        flight.byRow[slot.row] = copied;
    }
  }

  static void complain(machine::Warp& warp, const machine::Step& step, const machine::Slot& slot, const Claim& claim,
                       std::string_view verb) {
    const machine::Incident incident = {findings::kRaceRules["wgmma-register-in-flight"], step.op, step.executed,
                                        claim.product};
    machine::report(warp, incident, [&](findings::Finding& finding) {
      finding.message = concat("the accumulator", nameOfRegister(*step.rows.frame, slot), " is ", verb,
                               " while its wgmma is in flight");
      finding.notes = notesOn(warp, claim);
    });
  }

  static void complainOfRefill(machine::Warp& warp, const Refill& refill) {
    const findings::Rule& rule = refill.fedProduct ? findings::kRaceRules["wgmma-register-in-flight"]
                                                   : findings::kRaceRules["wgmma-register-reused"];
    const machine::Incident incident = {rule, *refill.writer, refill.lanes, refill.claim.product};
    machine::report(warp, incident, [&](findings::Finding& finding) {
      finding.message = concat("the register", nameOfRegister(*flightOf(warp).frame, refill.slot),
                               " of A is overwritten while its wgmma is in flight");
      finding.notes = notesOn(warp, refill.claim);
      if (!refill.fedProduct)
        finding.notes.push_back(machine::remark("nvcc may give two variables one register like this; ptxas 13.0 then "
                                                "runs the products one at a time, which is safe but slow"));
    });
  }

  static std::vector<Note> notesOn(const machine::Warp& warp, const Claim& claim) {
    return {machine::noteAt(*warp.grid, *claim.product, "the wgmma was issued here"),
            machine::remark("wgmma.commit_group, and a wgmma.wait_group that covers that group, must come between")};
  }

  static void checkFence(machine::Warp& warp, const machine::Step& step, bool moves) {
    auto& unfenced = warp.attachments.get<Unfenced>();
    if (unfenced.fenced)
      return;
    if (step.op.detail->semantics.completesLater)
      return requireFence(warp, step, unfenced);
    if (step.op.instruction().effects->is(ir::AsyncClass::GroupProduct, ir::AsyncStep::Fence))
      unfenced.fenced = unfenced.everFenced = true;
    for (const machine::Slot& slot : moves ? std::span<const machine::Slot>() : step.op.destinations()) {
      unfenced.writers.resize(std::max<std::size_t>(unfenced.writers.size(), slot.row + 1));
      unfenced.writers[slot.row] = {step.rows.frame, &step.op};
    }
  }

  static void requireFence(machine::Warp& warp, const machine::Step& step, const Unfenced& unfenced) {
    const auto registers = step.op.sources().first(step.op.destinations().size() + registersOfA(step.op).size());
    const auto written = llvm::find_if(registers, [&](const machine::Slot& slot) {
      return slot.row != 0 && slot.row < unfenced.writers.size() && unfenced.writers[slot.row].first == step.rows.frame;
    });
    if (written == registers.end() && unfenced.everFenced)
      return;
    const machine::Incident incident = {findings::kRaceRules["missing-wgmma-fence"], step.op, step.executed};
    machine::report(warp, incident, [&](findings::Finding& finding) {
      finding.message = "no wgmma.fence comes before this wgmma";
      if (written != registers.end())
        finding.notes.push_back(
            machine::noteAt(*warp.grid, *unfenced.writers[written->row].second,
                            concat("its register", nameOfRegister(*step.rows.frame, *written), " was written here")));
      finding.notes.push_back(machine::remark("PTX requires one before the first wgmma, and after other instructions "
                                              "have written its registers; ptxas 13.0 adds it unasked"));
    });
  }
};

} // namespace

std::unique_ptr<machine::Observer> makeAccumulatorChecker() { return std::make_unique<AccumulatorChecker>(); }

} // namespace ptxi::check
