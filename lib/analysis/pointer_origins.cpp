// Within a basic block a register has the origins of its last write. At the start of a block it has those of all its
// writes, which loses little, since compilers write most registers once.
#include "analysis/pointer_origins.h"

#include "analysis/pointer_step.h"

#include <span>

namespace ptxi::analysis {
namespace {

using ir::Operand;
using ir::ValueFlow;

/// Beyond these limits the answer is Unknown, which keeps the analysis linear in the size of the function.
constexpr std::size_t kMostOrigins = 64;
constexpr unsigned kMostPasses = 16;

/// Returns whether `origins` changed.
bool addOrigin(PointerOrigins& origins, PointerOrigin origin) {
  const auto find = [&] {
    return llvm::find_if(origins, [&](const PointerOrigin& each) {
      return each.kind == origin.kind && each.index == origin.index && each.offset == origin.offset;
    });
  };
  if (origins.size() >= kMostOrigins && find() == origins.end())
    origin = {};
  PointerOrigin* known = find();
  if (known == origins.end()) {
    origins.push_back(origin);
    return true;
  }
  bool changed = false;
  for (const auto flag :
       {&PointerOrigin::isBase, &PointerOrigin::keptWidth, &PointerOrigin::hasOffsets, &PointerOrigin::wasGeneric}) {
    changed |= origin.*flag && !(known->*flag);
    known->*flag |= origin.*flag;
  }
  return changed;
}

/// Whether the instruction could put the high half of a pointer back in its place, after it was widened.
bool raisesHighHalf(const ir::Instruction& instruction) {
  const Operand& last = instruction.operands.back();
  const ValueFlow flow = instruction.effects->flow;
  return ir::bitsOf(instruction.type()) == 64 &&
         (flow == ValueFlow::Permuted ||
          (flow == ValueFlow::ShiftedLeft && last.is(Operand::Kind::Immediate) && last.value >= 32));
}

class OriginFinder {
public:
  using Visit = llvm::function_ref<void(const ir::Instruction&, OriginsOf)>;

  OriginFinder(const ir::Module& module, const ir::Function& function)
      : function_(function), isSnippet_(module.isSnippet), registers_(function.registers.size()),
        startsBlock_(function.body.size() + 1) {
    for (const ir::Label& label : function.labels)
      startsBlock_[label.instruction] = true;
    for (const Operand& parameter : function.parameters)
      if (parameter.is(Operand::Kind::Register))
        registers_[parameter.index].anywhere = {PointerOrigin()};
  }

  void run(Visit visit) {
    bool settled = false;
    for (unsigned pass = 0; pass < kMostPasses && !settled; ++pass)
      settled = walk([](const ir::Instruction&, OriginsOf) {});
    if (!settled)
      for (RegisterState& state : registers_)
        addOrigin(state.anywhere, {});
    walk(visit);
  }

private:
  struct RegisterState {
    PointerOrigins anywhere;
    /// The origins of the last write, which count while `block` is the current one.
    PointerOrigins latest;
    std::uint64_t block = 0;
    /// The last passes in which it was written, and in which `anywhere` was consulted.
    unsigned writtenIn = 0;
    unsigned consultedIn = 0;
  };

  /// Returns whether every answer of this pass still holds at its end.
  bool walk(Visit visit) {
    ++pass_;
    entryBlock_ = ++block_;
    settled_ = true;
    for (std::size_t i = 0; i < function_.body.size(); ++i) {
      block_ += startsBlock_[i] ? 1 : 0;
      visit(function_.body[i], [this](const Operand& operand) { return originsOf(operand); });
      execute(function_.body[i]);
    }
    return settled_;
  }

  PointerOrigins originsOf(const Operand& operand) {
    if (operand.is(Operand::Kind::Address))
      return originsOf(operand.elements.front());
    if (operand.is(Operand::Kind::Variable))
      return {PointerOrigin{PointerOrigin::Kind::Variable, operand.index}};
    if (!operand.is(Operand::Kind::Register))
      return {};
    RegisterState& state = registers_[operand.index];
    if (state.block == block_)
      return state.latest;
    PointerOrigins origins;
    if (isSnippet_ && state.writtenIn != pass_)
      origins.push_back({PointerOrigin::Kind::Register, operand.index});
    if (block_ != entryBlock_ || !function_.isKernel) {
      state.consultedIn = pass_;
      for (const PointerOrigin& origin : state.anywhere)
        addOrigin(origins, origin);
    }
    return origins;
  }

  void execute(const ir::Instruction& instruction) {
    const std::vector<const Operand*> results = instruction.registersWritten();
    if (results.empty() || loadParameter(instruction))
      return;
    const PointerOrigins origins = resultOf(instruction, *results.front());
    for (const Operand* result : results)
      write(instruction, *result, origins);
  }

  /// Returns false if the instruction is no load of a kernel's parameter by its name.
  bool loadParameter(const ir::Instruction& instruction) {
    const Operand* address = instruction.operandIn(ir::Role::Data);
    if (!function_.isKernel || address == nullptr || address->elements.size() > 1)
      return false;
    const Operand& base = address->elements.front();
    if (llvm::none_of(function_.parameters,
                      [&](const Operand& each) { return each.kind == base.kind && each.index == base.index; }))
      return false;
    const Operand& data = instruction.operands.front();
    const unsigned bytes = ir::bytesOf(instruction.type());
    std::uint64_t offset = address->value + base.value;
    for (const Operand& field : data.elements.empty() ? std::span(&data, 1) : std::span(data.elements)) {
      PointerOrigins origins;
      for (unsigned word = 0; word < bytes; word += sizeof(std::uint64_t))
        origins.push_back({PointerOrigin::Kind::Parameter, base.index, offset + word});
      if (field.is(Operand::Kind::Register))
        write(instruction, field, origins);
      offset += bytes;
    }
    return true;
  }

  PointerOrigins resultOf(const ir::Instruction& instruction, const Operand& result) {
    const ValueFlow flow = instruction.effects->flow;
    const PointerStep step = pointerStepOf(instruction);
    if (step.kind == PointerStep::Kind::Compares || flow == ValueFlow::MatrixProduct)
      return {};
    // A load into a wider register extends its value, as a conversion does.
    if (flow == ValueFlow::Loaded && result.is(Operand::Kind::Register) && ir::bitsOf(instruction.type()) < 64 &&
        ir::bitsOf(function_.registers[result.index].type) == 64)
      return {PointerOrigin{.keptWidth = false}};
    if (flow == ValueFlow::Loaded || flow == ValueFlow::Returned || instruction.form == ir::Instruction::kNone)
      return {PointerOrigin()};
    PointerOrigins origins;
    for (const PointerStep::Source& source : step.sources) {
      if (source.operand->type == ir::Type::Pred) // A predicate only chooses.
        continue;
      const bool widens =
          (flow == ValueFlow::Converted || flow == ValueFlow::Multiplied || flow == ValueFlow::Summed) &&
          ir::bitsOf(source.operand->type) < 64 && ir::bitsOf(result.type) == 64;
      if (widens && source.role != ir::Role::Carried)
        continue;
      for (PointerOrigin origin : originsOf(*source.operand)) {
        origin.isBase &= source.role == ir::Role::Carried;
        origin.keptWidth &= !widens;
        origin.hasOffsets |= flow == ValueFlow::Summed;
        origin.wasGeneric |= flow == ValueFlow::MadeSpecific;
        addOrigin(origins, origin);
      }
    }
    if (raisesHighHalf(instruction))
      addOrigin(origins, {.isBase = false});
    return origins;
  }

  void write(const ir::Instruction& instruction, const Operand& result, PointerOrigins origins) {
    if (instruction.guarded())
      for (const PointerOrigin& kept : originsOf(result))
        addOrigin(origins, kept);
    RegisterState& state = registers_[result.index];
    for (const PointerOrigin& origin : origins)
      if (addOrigin(state.anywhere, origin) && state.consultedIn == pass_)
        settled_ = false;
    state.latest = std::move(origins);
    state.block = block_;
    state.writtenIn = pass_;
  }

  const ir::Function& function_;
  bool isSnippet_;
  std::vector<RegisterState> registers_;
  std::vector<bool> startsBlock_;
  unsigned pass_ = 0;
  /// Blocks are numbered on through all passes, so that no pass sees the `latest` of another.
  std::uint64_t block_ = 0;
  std::uint64_t entryBlock_ = 0;
  bool settled_ = true;
};

} // namespace

void followPointers(const ir::Module& module, const ir::Function& function,
                    llvm::function_ref<void(const ir::Instruction&, OriginsOf)> visit) {
  OriginFinder(module, function).run(visit);
}

} // namespace ptxi::analysis
