#include "repl/display/why.h"

#include "isa/sync/shuffle.h"
#include "repl/display/display.h"
#include "repl/state/stores.h"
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
  std::uint32_t index = 0;  ///< The register that was asked about.
  std::uint64_t within = 0; ///< For a store, the byte of it that was.

  auto operator<=>(const Cause&) const = default;
};

class Explainer {
public:
  Explainer(Histories histories, std::size_t newest, unsigned thread)
      : histories_(histories), thread_(thread), newest_(newest) {}

  void askRegister(Writer writer, const ir::Function* function) {
    const History& last = *histories_[writer.history];
    ask({writer.history, last.steps.size(), thread_, writer.index}, function != nullptr ? *function : *last.entry);
    follow();
  }

  void askStore(const RecordedStore& store) {
    enqueue({store.history, store.step, store.thread, kStored, store.within});
    follow();
  }

  /// The earliest of the steps that gave an undefined value.
  std::optional<Note> firstUndefined() const {
    const auto row = std::find_if(rows_.rbegin(), rows_.rend(), [](const Row& one) { return one.isUndefined; });
    return row == rows_.rend()
               ? std::nullopt
               : std::optional(Note{row->location, "an earlier input left it undefined here: " + row->effect});
  }

  std::string text(unsigned width) const {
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
    Location location;
    bool isUndefined = false;
  };

  /// Stands for memory where a register's index does.
  static constexpr std::uint32_t kStored = History::kCarry - 1;

  void follow() {
    constexpr std::size_t kMostSteps = 24;
    while (!pending_.empty() && rows_.size() < kMostSteps) {
      const Cause cause = pending_.extract(std::prev(pending_.end())).value();
      describe(cause);
    }
  }

  void enqueue(const Cause& cause) {
    if (seen_.insert(cause).second)
      pending_.insert(cause);
  }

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
      if (step.isByUser && writes)
        return addOrigin(
            concat(inThread(question.thread), history.nameOf(function, question.index), " was given by :set"));
      const bool isUsers = history.userText.contains(step.instruction->range.offset);
      if (writes || (executed && isUsers && !step.isByUser && jumpsOverWrite(step, question.index)))
        enqueue(question);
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
    // The steps within one expression of C matter only where they reach memory or another lane.
    const bool isIntermediate = write != nullptr && isTemporary(history, step, cause.index) && step.touches.empty() &&
                                instruction.effects->collective == ir::Collective::None;
    if (write != nullptr && (history.isGlue(instruction) || isIntermediate))
      return askSources(cause);
    std::string guard;
    if (instruction.guarded()) {
      guard = history.isGenerated(instruction) ? "the condition decided so"
                                               : concat(history.nameOf(*step.function, instruction.guard), " is ",
                                                        executed != instruction.guardNegated ? "true" : "false");
      ask({cause.history, cause.step, cause.thread, instruction.guard}, *step.function);
    }
    std::string effect;
    if (!executed)
      effect = "skipped: " + guard;
    else if (cause.index == kStored)
      effect = describeStore(cause) + (guard.empty() ? "" : ", as " + guard);
    else if (write == nullptr)
      effect = concat("taken: ", guard, ", which jumps over a write to ", history.nameOf(*step.function, cause.index));
    else
      effect = describeWrite(cause, *write) + (guard.empty() ? "" : ", as " + guard);
    rows_.push_back({placeOf(cause), history.textOf(instruction), inThread(cause.thread) + effect,
                     history.module->source->locate(instruction.range),
                     write != nullptr && (!executed || hasLane(write->undefined, cause.thread % kWarpSize))});
  }

  static bool isTemporary(const History& history, const History::Step& step, std::uint32_t index) {
    return history.isGenerated(*step.instruction) && history.nameOf(*step.function, index).starts_with('%');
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
    const std::string result = concat(
        isTemporary(history, step, cause.index) ? "it got " : history.nameOf(*step.function, cause.index) + " = ",
        formatHeld(held, viewFor(packedViewOf(cause, write), std::span(&held, 1))));
    if (step.instruction->effects->flow == ir::ValueFlow::Shuffled)
      return describeShuffle(cause, result, write.view == ir::Type::Pred);
    if (const std::optional<LoadedBytes> bytes = bytesLoadedBy(step, cause.index, lane);
        bytes && step.instruction->effects->async == ir::AsyncClass::None)
      return result + describeLoad(cause, *bytes);
    askSources(cause);
    const ir::Collective collective = step.instruction->effects->collective;
    const bool isCollective = collective == ir::Collective::Warp || collective == ir::Collective::Warpgroup;
    return isCollective ? concat(result, ", made by ", describeLanes(step.executed), " together") : result;
  }

  /// Plain bits are shown as a later instruction takes them, if that is as several packed values.
  ir::Type packedViewOf(const Cause& cause, const History::Write& write) const {
    const History& history = *histories_[cause.history];
    const ir::Function& function = *history.steps[cause.step].function;
    for (const ir::Instruction& reader :
         std::span(function.body).subspan(history.steps[cause.step].instruction - function.body.data()))
      for (const ir::Operand* source :
           ir::kindOf(write.view) == ir::TypeKind::Bits ? reader.registersRead() : std::vector<const ir::Operand*>())
        if (source->index == cause.index && partTypeOf(source->type) != source->type &&
            ir::bitsOf(source->type) == ir::bitsOf(write.view))
          return source->type;
    return write.view;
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
    return isPredicate
               ? concat("source lane ", source, " is in range, so ", result)
               : concat(result, ", from lane ", source, hasLane(step.executed, source) ? "" : ", which took no part");
  }

  /// Says where the bytes were and who stored them, and follows both the address and the stored value.
  std::string describeLoad(const Cause& cause, const LoadedBytes& bytes) {
    const unsigned giver = cause.thread - cause.thread % kWarpSize + bytes.addressLane;
    askSources({cause.history, cause.step, giver});
    std::string text = ", from " + (bytes.touch->region.empty() ? "the parameters" : bytes.touch->region);
    for (const std::uint64_t offset : bytes.offsets)
      text += concat(offset == bytes.offsets[0] ? "+" : " and +", offset);
    text += giver == cause.thread ? "" : concat(", in the row that ", threadName(giver), " named");
    for (const std::uint64_t offset : bytes.offsets)
      if (const auto store =
              lastStoreTo(histories_, cause.history, cause.step, bytes.touch->base, offset, cause.thread)) {
        enqueue({store->history, store->step, store->thread, kStored, store->within});
        if (!store->wasSkipped && offset == bytes.offsets[0])
          text += concat(", which ", threadName(store->thread), " stored at ", placeOf({store->history, store->step}));
      }
    return text;
  }

  std::string describeStore(const Cause& cause) {
    const History::Step& step = histories_[cause.history]->steps[cause.step];
    const ir::Instruction& instruction = *step.instruction;
    const unsigned lane = cause.thread % kWarpSize;
    const auto touchOf = [&](bool loads) {
      return std::ranges::find_if(step.touches, [&](const History::Touch& touch) {
        return (touch.kind == machine::AccessKind::Load) == loads && hasLane(touch.lanes, lane);
      });
    };
    const History::Touch& store = *touchOf(false);
    const bool isTiled = instruction.operandIn(ir::Role::Tensor) != nullptr;
    const std::string target = isTiled ? store.region : concat(store.region, '+', store.offsets[lane] + cause.within);
    if (const auto load = touchOf(true);
        load != step.touches.end() && instruction.effects->async != ir::AsyncClass::None) {
      if (!isTiled && cause.within >= load->size)
        return concat("filled ", target, " with zeros, beyond its source");
      const std::vector<std::uint64_t> offsets =
          isTiled ? std::vector<std::uint64_t>() : std::vector{load->offsets[lane] + cause.within};
      return concat("copied to ", target, describeLoad(cause, {&*load, lane, offsets}));
    }
    // The other lanes hold the elements of a matrix's row, and of a vector only one element matters.
    if (instruction.operandIn(ir::Role::MatrixRow) != nullptr || instruction.operandIn(ir::Role::MatrixTile) != nullptr)
      return concat("stored to ", target, ", from the registers of the whole warp");
    const ir::Operand* sent = instruction.operandIn(ir::Role::Sent);
    const bool isVector = sent != nullptr && !sent->elements.empty();
    const ir::Operand* element =
        isVector ? &sent->elements[cause.within * sent->elements.size() / store.size % sent->elements.size()] : nullptr;
    for (const ir::Operand* source : instruction.registersRead())
      if (source == element || !isVector || source < sent->elements.data() || source > &sent->elements.back())
        ask({cause.history, cause.step, cause.thread, source->index}, *step.function);
    return concat(store.kind == machine::AccessKind::Atomic ? "updated " : "stored to ", target);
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

  Histories histories_;
  unsigned thread_;
  std::size_t newest_;
  unsigned depth_ = 0;
  std::set<Cause> pending_;
  std::set<Cause> seen_;
  std::vector<Row> rows_;
  std::vector<std::string> origins_;
};

} // namespace

std::string explain(Histories histories, Writer writer, const ir::Function* function, unsigned thread, unsigned width) {
  Explainer explainer(histories, writer.history, thread);
  explainer.askRegister(writer, function);
  return explainer.text(width);
}

std::string explainMemory(Histories histories, const Buffer& buffer, std::uint64_t offset, unsigned width) {
  const std::size_t history = buffer.writer.value_or(0);
  const auto store = lastStoreTo(histories, history, histories[history]->steps.size(),
                                 buffer.address + machine::windowOf(buffer.space), offset, 0);
  if (!store || store->wasSkipped)
    return histories[history]->isCutShort ? "the run was longer than its record\n"
                                          : "no recorded step has stored there\n";
  Explainer explainer(histories, history, store->thread);
  explainer.askStore(*store);
  return concat("stored by thread ", store->thread, '\n', explainer.text(width));
}

void traceEarlierOrigin(findings::Finding& finding, const History& history, Histories histories) {
  const auto* use = std::get_if<findings::UndefinedUse>(&finding.payload);
  if (use == nullptr || use->origin != findings::UndefinedUse::Origin::EarlierLaunch || finding.lanes == 0 ||
      finding.notes.empty())
    return;
  const unsigned thread = finding.warp * kWarpSize + lowestLane(finding.lanes);
  std::vector<Note> origins;
  for (const auto& [index, seed] : history.seeds) {
    const auto reads = [&, held = index](const ir::Instruction& one) {
      return one.guard == held || std::ranges::count(one.registersRead(), held, &ir::Operand::index) != 0;
    };
    if (seed.at(thread).isDefined() || std::ranges::none_of(history.entry->body, reads))
      continue;
    Explainer explainer(histories, seed.writer.value_or(Writer()).history, thread);
    if (seed.writer)
      explainer.askRegister(*seed.writer, nullptr);
    origins.push_back(explainer.firstUndefined().value_or(
        Note{{}, concat(history.nameOf(*history.entry, index), " was undefined before this input")}));
  }
  if (origins.empty())
    origins.push_back({{}, "the value was undefined before this input"});
  finding.notes.erase(finding.notes.begin());
  finding.notes.insert(finding.notes.begin(), origins.begin(), origins.end());
}

void markWriters(State& state, const History& history, std::size_t index) {
  std::set<machine::Address> stored;
  for (const History::Step& step : history.steps)
    for (const History::Touch& touch : step.touches)
      if (touch.kind != machine::AccessKind::Load)
        stored.insert(touch.base);
  for (const Buffer& buffer : state.buffers)
    if (history.isCutShort || stored.contains(buffer.address + machine::windowOf(buffer.space)))
      state.buffers.edit(buffer).writer = index;
}

} // namespace ptxi::repl
