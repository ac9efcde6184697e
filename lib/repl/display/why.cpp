#include "isa/sync/shuffle.h"
#include "repl/display/display.h"
#include "repl/state/history.h"
#include "support/text.h"

#include <algorithm>
#include <set>

namespace ptxi::repl {
namespace {

/// A step that has a part in the answer.
struct Cause {
  std::size_t history = 0;
  std::size_t step = 0;
  unsigned thread = 0;
  std::uint32_t index = 0; ///< The register that was asked about.

  auto operator<=>(const Cause&) const = default;
};

class Explainer {
public:
  Explainer(std::span<const std::unique_ptr<History>> histories, unsigned thread)
      : histories_(histories), thread_(thread) {}

  std::string run(Writer writer, const ir::Function* function, unsigned width) {
    constexpr std::size_t kMostSteps = 24;
    const History& last = *histories_[writer.history];
    newest_ = writer.history;
    ask({writer.history, last.steps.size(), thread_, writer.index}, function != nullptr ? *function : *last.entry);
    while (!pending_.empty() && rows_.size() < kMostSteps) {
      const Cause cause = pending_.extract(std::prev(pending_.end())).value();
      describe(cause);
    }
    std::string text = layOut(width);
    if (!pending_.empty())
      text += "... and earlier steps; ask :why about one of the values above\n";
    for (const std::string& origin : origins_)
      text += origin + '\n';
    return text;
  }

private:
  struct Row {
    std::string place;
    std::string instruction;
    std::string effect;
  };

  std::string threadName(unsigned thread) const {
    return concat(thread < kWarpSize && thread_ < kWarpSize ? "lane " : "thread ", thread);
  }
  std::string inThread(unsigned thread) const {
    return thread == thread_ ? "" : concat("in ", threadName(thread), ", ");
  }

  /// Whether a branch that was taken goes forward past a write to the register.
  static bool jumpsOverWrite(const History::Step& step, std::uint32_t index) {
    const ir::Instruction& branch = *step.instruction;
    if (!branch.guarded() || branch.operands.empty() || !branch.operands[0].is(ir::Operand::Kind::Label))
      return false;
    const std::vector<ir::Instruction>& body = step.function->body;
    for (std::size_t i = &branch - body.data(); i < step.function->labels[branch.operands[0].index].instruction; ++i)
      if (std::ranges::count(body[i].registersWritten(), index, &ir::Operand::index) != 0)
        return true;
    return false;
  }

  /// Finds the steps before `question.step` that decided a register's value.
  void ask(Cause question, const ir::Function& function) {
    const History& history = *histories_[question.history];
    if (history.isCutShort && question.step == history.steps.size())
      return addOrigin(concat("the run took more than ", History::kMaxSteps, " steps, which is all that is recorded"));
    const unsigned lane = question.thread % kWarpSize;
    while (question.step-- > 0) {
      const History::Step& step = history.steps[question.step];
      if (step.warp != question.thread / kWarpSize || step.function != &function || !hasLane(step.active, lane))
        continue;
      const bool writes = step.writeTo(question.index) != nullptr;
      const bool executed = hasLane(step.executed, lane);
      const bool isUsers = history.userText.contains(step.instruction->range.offset);
      if ((writes || (executed && isUsers && jumpsOverWrite(step, question.index))) && seen_.insert(question).second)
        pending_.insert(question);
      if (writes && executed)
        return;
    }
    askSeed(history, function, question);
  }

  void askSeed(const History& history, const ir::Function& function, Cause question) {
    const auto seed = history.seeds.find(question.index);
    const std::string name = inThread(question.thread) + history.nameOf(function, question.index);
    if (seed == history.seeds.end() || &function != history.entry)
      return addOrigin(name +
                       (&function == history.entry ? " had never been written" : " was not written in this function"));
    const Value& value = seed->second;
    if (!value.writer)
      return addOrigin(concat(name, " = ", formatHeld(value.at(question.thread), {value.view, ir::bitsOf(value.view)}),
                              ' ', value.origin));
    // The bound is for a long row of inputs that all skipped their write.
    const History& earlier = *histories_[value.writer->history];
    if (++depth_ < 256)
      ask({value.writer->history, earlier.steps.size(), question.thread, value.writer->index}, *earlier.entry);
  }

  void addOrigin(std::string text) {
    if (std::ranges::find(origins_, text) == origins_.end())
      origins_.push_back(std::move(text));
  }

  void describe(const Cause& cause) {
    const History& history = *histories_[cause.history];
    const History::Step& step = history.steps[cause.step];
    const ir::Instruction& instruction = *step.instruction;
    const bool executed = hasLane(step.executed, cause.thread % kWarpSize);
    const History::Write* write = step.writeTo(cause.index);
    std::string guard;
    if (instruction.guarded()) {
      guard = concat(history.nameOf(*step.function, instruction.guard), " is ",
                     executed != instruction.guardNegated ? "true" : "false");
      ask({cause.history, cause.step, cause.thread, instruction.guard}, *step.function);
    }
    std::string effect;
    if (!executed)
      effect = "skipped: " + guard;
    else if (write == nullptr)
      effect = concat("taken: ", guard, ", which jumps over a write to ", history.nameOf(*step.function, cause.index));
    else
      effect = describeWrite(cause, *write) + (guard.empty() ? "" : ", as " + guard);
    rows_.push_back({placeOf(cause), history.textOf(instruction), inThread(cause.thread) + effect});
  }

  std::string placeOf(const Cause& cause) const {
    const History& history = *histories_[cause.history];
    return concat(cause.history == newest_ ? "" : "earlier ", "line ",
                  history.module->source->lineOf(history.steps[cause.step].instruction->range.offset));
  }

  std::string describeWrite(const Cause& cause, const History::Write& write) {
    const History& history = *histories_[cause.history];
    const History::Step& step = history.steps[cause.step];
    const unsigned lane = cause.thread % kWarpSize;
    const Held held = hasLane(write.undefined, lane) ? Held() : Held::of(write.bits[lane]);
    const std::string result = concat(history.nameOf(*step.function, cause.index), " = ",
                                      formatHeld(held, viewFor(write.view, std::span(&held, 1))));
    if (step.instruction->effects->flow == ir::ValueFlow::Shuffled)
      return describeShuffle(cause, result, write.view == ir::Type::Pred);
    for (const History::Touch& touch : step.touches)
      if (touch.kind != machine::AccessKind::Store && hasLane(touch.lanes, lane)) {
        askSources(cause);
        return concat(result, ", from ", touch.region, '+', touch.offsets[lane], describeStore(cause, touch));
      }
    askSources(cause);
    const ir::Collective collective = step.instruction->effects->collective;
    const bool isCollective = collective == ir::Collective::Warp || collective == ir::Collective::Warpgroup;
    return isCollective ? concat(result, ", made by ", describeLanes(step.executed), " together") : result;
  }

  void askSources(const Cause& cause) {
    const History::Step& step = histories_[cause.history]->steps[cause.step];
    for (const ir::Operand* source : step.instruction->registersRead())
      ask({cause.history, cause.step, cause.thread, source->index}, *step.function);
    if (step.readsCarry)
      ask({cause.history, cause.step, cause.thread, History::kCarry}, *step.function);
  }

  std::string describeShuffle(const Cause& cause, const std::string& result, bool isPredicate) {
    const History& history = *histories_[cause.history];
    const History::Step& step = history.steps[cause.step];
    const std::vector<ir::Operand>& operands = step.instruction->operands;
    const auto valueOf = [&](const ir::Operand& operand) {
      return operand.is(ir::Operand::Kind::Register)
                 ? history.valueBefore(cause.step, *step.function, operand.index, cause.thread).bits
                 : operand.value;
    };
    const unsigned lane = cause.thread % kWarpSize;
    const auto [source, inRange] =
        isa::shuffleSourceOf(*step.instruction, static_cast<int>(lane), valueOf(operands[2]), valueOf(operands[3]));
    if (!isPredicate && operands[1].is(ir::Operand::Kind::Register))
      ask({cause.history, cause.step, inRange ? cause.thread - lane + source : cause.thread, operands[1].index},
          *step.function);
    if (operands[2].is(ir::Operand::Kind::Register))
      ask({cause.history, cause.step, cause.thread, operands[2].index}, *step.function);
    if (!inRange)
      return concat("source lane ", source, " is out of range, so ", result, isPredicate ? "" : ", its own");
    return isPredicate ? concat("source lane ", source, " is in range, so ", result)
                       : concat(result, ", from lane ", source);
  }

  /// Says who last stored what a load read, and follows the stored value.
  std::string describeStore(const Cause& cause, const History::Touch& load) {
    const History& history = *histories_[cause.history];
    const std::uint64_t offset = load.offsets[cause.thread % kWarpSize];
    for (std::size_t at = cause.step; at-- > 0;)
      for (const History::Touch& store : history.steps[at].touches)
        for (const unsigned lane :
             Lanes(store.kind != machine::AccessKind::Load && store.base == load.base ? store.lanes : 0)) {
          const unsigned thread = history.steps[at].warp * kWarpSize + lane;
          const bool isPrivate = machine::spaceOf(load.base) == ir::Space::Local;
          if (offset - store.offsets[lane] >= store.size || (isPrivate && thread != cause.thread))
            continue;
          for (const ir::Operand* source : history.steps[at].instruction->registersRead())
            ask({cause.history, at, thread, source->index}, *history.steps[at].function);
          return concat(", which ", threadName(thread), " stored at ", placeOf({cause.history, at}));
        }
    return "";
  }

  std::string layOut(unsigned width) const {
    constexpr std::size_t kNarrowest = 20;
    std::size_t placeWidth = 0;
    std::size_t instructionWidth = 0;
    std::size_t effectWidth = 0;
    for (const Row& row : rows_) {
      placeWidth = std::max(placeWidth, row.place.size());
      instructionWidth = std::max(instructionWidth, row.instruction.size());
      effectWidth = std::max(effectWidth, row.effect.size());
    }
    // The instructions give way, since their lines say where to find them.
    const std::size_t others = placeWidth + effectWidth + 5;
    instructionWidth = std::min(instructionWidth, std::max<std::size_t>(width, others + kNarrowest) - others);
    std::string text;
    for (const Row& row : rows_)
      text += concat(leftAligned(row.place, placeWidth + 2),
                     leftAligned(shortened(row.instruction, instructionWidth), instructionWidth + 2), row.effect, '\n');
    return text;
  }

  std::span<const std::unique_ptr<History>> histories_;
  unsigned thread_;
  std::size_t newest_ = 0;
  unsigned depth_ = 0;
  std::set<Cause> pending_;
  std::set<Cause> seen_;
  std::vector<Row> rows_;
  std::vector<std::string> origins_;
};

} // namespace

std::string explain(std::span<const std::unique_ptr<History>> histories, Writer writer, const ir::Function* function,
                    unsigned thread, unsigned width) {
  return Explainer(histories, thread).run(writer, function, width);
}

} // namespace ptxi::repl
