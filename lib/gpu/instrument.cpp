#include "gpu/instrument.h"

#include "gpu/operands.h"
#include "isa/alu/float_mode.h"
#include "machine/memory/address.h"
#include "support/lane_mask.h"
#include "support/text.h"

#include <algorithm>
#include <utility>

namespace ptxi::gpu {
namespace {

using ir::Operand;
using ir::Special;
using ir::Type;

Operand constant(std::uint64_t value) { return {.kind = Operand::Kind::Immediate, .type = Type::U32, .value = value}; }

Operand specialOperand(Special which, unsigned axis = 0) {
  return {.kind = Operand::Kind::Special, .index = static_cast<std::uint32_t>(which), .value = axis};
}

Operand memoryAt(const Operand& base, std::uint64_t offset = 0) {
  return {.kind = Operand::Kind::Address, .value = offset, .elements = {base}};
}

Operand declareGlobal(ir::Module& module, std::string_view name, Type type) {
  module.variables.push_back({.name = std::string(name),
                              .linkage = ir::Linkage::Visible,
                              .type = type,
                              .size = ir::bytesOf(type),
                              .alignment = ir::bytesOf(type)});
  return {.kind = Operand::Kind::Variable, .index = static_cast<std::uint32_t>(module.variables.size() - 1)};
}

LogSite layOutSite(const ir::Function& function, std::uint32_t functionIndex, std::uint32_t instructionIndex) {
  const ir::Instruction& instruction = function.body[instructionIndex];
  LogSite site{functionIndex, instructionIndex, {}, sizeof(std::uint32_t)};
  forEachDestination(instruction, [&](const Operand& destination) {
    const std::uint32_t bytes =
        instruction.effects->step == ir::AsyncStep::Issue ? 0 : ir::bytesOf(function.registers[destination.index].type);
    const auto offset =
        static_cast<std::uint32_t>(machine::alignUp(site.recordBytes, std::clamp(bytes, 1U, kLogAlignment)));
    site.values.push_back({destination.index, offset, bytes});
    site.recordBytes = offset + bytes;
  });
  site.recordBytes = static_cast<std::uint32_t>(machine::alignUp(site.recordBytes, kLogAlignment));
  return site;
}

/// What the functions of one module share while they are rewritten.
struct Instrumentation {
  InstrumentedModule& result;
  Operand directory;
  Operand capacity;
  std::map<std::string, const ir::Mnemonic*, std::less<>> mnemonics;

  const ir::Mnemonic* mnemonic(const std::string& text) {
    const ir::Mnemonic*& known = mnemonics[text];
    if (known == nullptr)
      known = result.module.mnemonics.emplace_back(std::make_unique<ir::Mnemonic>(ir::Mnemonic::parse(text))).get();
    return known;
  }
};

/// All that it adds is guarded and has no branches, so lanes part and meet as they did before.
class FunctionRewriter {
public:
  FunctionRewriter(Instrumentation& shared, ir::Function& function) : shared_(shared), function_(function) {}

  /// `site` is the number of the function's first.
  void rewrite(std::uint32_t index, std::size_t site) {
    const std::vector<LogSite>& sites = shared_.result.sites;
    const std::vector<ir::Instruction> original = std::exchange(function_.body, {});
    findLog();
    std::vector<std::uint32_t> places;
    for (const ir::Instruction& instruction : original) {
      const bool writes =
          site < sites.size() && sites[site].function == index && sites[site].instruction == places.size();
      places.push_back(static_cast<std::uint32_t>(function_.body.size()));
      const Operand guard = writes ? guardFor(instruction) : logging_;
      copy(instruction);
      if (writes)
        log(guard, site++);
    }
    places.push_back(static_cast<std::uint32_t>(function_.body.size()));
    for (ir::Label& label : function_.labels)
      label.instruction = places[label.instruction];
  }

private:
  Operand declare(std::string_view name, Type type) {
    function_.registers.push_back({.name = concat("%ptxi_", name), .type = type});
    return registerOperand(static_cast<std::uint32_t>(function_.registers.size() - 1));
  }

  Operand registerOperand(std::uint32_t index) const {
    return {.kind = Operand::Kind::Register, .type = function_.registers[index].type, .index = index};
  }

  void emit(const std::string& mnemonic, std::vector<Operand> operands) {
    // Only the printer sees these instructions, and it needs no row of the table.
    function_.body.push_back({.mnemonic = shared_.mnemonic(mnemonic), .form = 0, .operands = std::move(operands)});
  }

  void emitIf(const Operand& guard, const std::string& mnemonic, std::vector<Operand> operands) {
    emit(mnemonic, std::move(operands));
    function_.body.back().guard = guard.index;
  }

  /// Leaves the number of `position` within `extent` in `word_`.
  void flatten(Special position, Special extent) {
    emit("mov.u32", {word_, specialOperand(position, 2)});
    for (const unsigned axis : {1, 0}) {
      emit("mov.u32", {used_, specialOperand(extent, axis)});
      emit("mov.u32", {capacity_, specialOperand(position, axis)});
      emit("mad.lo.u32", {word_, word_, used_, capacity_});
    }
  }

  /// Until the end, `used_` and `capacity_` serve as scratch.
  void findLog() {
    flatten(Special::Ctaid, Special::Nctaid);
    emit("cvt.u64.u32", {record_, word_});
    emit("mov.u32", {word_, specialOperand(Special::Ntid, 0)});
    for (const unsigned axis : {1, 2}) {
      emit("mov.u32", {used_, specialOperand(Special::Ntid, axis)});
      emit("mul.lo.u32", {word_, word_, used_});
    }
    emit("add.u32", {word_, word_, constant(kWarpSize - 1)});
    emit("div.u32", {word_, word_, constant(kWarpSize)});
    emit("mul.wide.u32", {low_, word_, constant(sizeof(std::uint64_t))});
    emit("ld.global.u64", {log_, memoryAt(shared_.directory)});
    emit("mad.lo.u64", {log_, record_, low_, log_});

    flatten(Special::Tid, Special::Ntid);
    emit("div.u32", {used_, word_, constant(kWarpSize)});
    emit("mad.wide.u32", {log_, used_, constant(sizeof(std::uint64_t)), log_});
    emit("ld.global.u64", {log_, memoryAt(log_)});
    emit("setp.ne.u64", {logging_, log_, constant(0)});
    emit("rem.u32", {word_, word_, constant(kWarpSize)});
    emit("ld.global.u32", {capacity_, memoryAt(shared_.capacity)});
    emit("add.u32", {used_, capacity_, constant(shared_.result.logStride(0))});
    emit("mad.wide.u32", {log_, word_, used_, log_});
    emit("mov.u32", {used_, constant(0)});
    if (!function_.isKernel)
      reloadCount();
  }

  void reloadCount() { emitIf(logging_, "ld.global.u32", {used_, memoryAt(log_)}); }

  /// Taken before the instruction, which may overwrite its own guard.
  Operand guardFor(const ir::Instruction& instruction) {
    if (!instruction.guarded())
      return logging_;
    emit(instruction.guardNegated ? "not.pred" : "mov.pred", {guard_, registerOperand(instruction.guard)});
    emit("and.pred", {guard_, guard_, logging_});
    return guard_;
  }

  void copy(const ir::Instruction& instruction) {
    function_.body.push_back(instruction);
    if (isa::leavesRoundingOpen(instruction))
      function_.body.back().mnemonic = shared_.mnemonic(isa::withRoundingPinned(instruction));
    if (instruction.effects->isCall())
      reloadCount();
  }

  void log(const Operand& guard, std::size_t number) {
    const LogSite& site = shared_.result.sites[number];
    emitIf(guard, "min.u32", {used_, used_, capacity_});
    emit("mad.wide.u32", {record_, used_, constant(1), log_});
    emitIf(guard, "st.global.u32", {memoryAt(record_, kLogHeaderBytes), constant(number)});
    for (const LogSite::Value& value : site.values)
      if (value.bytes != 0)
        store(guard, registerOperand(value.reg), kLogHeaderBytes + value.offset);
    emitIf(guard, "add.u32", {used_, used_, constant(site.recordBytes)});
    emitIf(guard, "st.global.u32", {memoryAt(log_), used_});
  }

  void store(const Operand& guard, const Operand& value, std::uint32_t offset) {
    if (value.type == Type::Pred) {
      emit("selp.u32", {word_, constant(1), constant(0), value});
      emitIf(guard, "st.global.u8", {memoryAt(record_, offset), word_});
    } else if (value.type == Type::B128) {
      emit("mov.b128", {{.kind = Operand::Kind::Vector, .elements = {low_, high_}}, value});
      store(guard, low_, offset);
      store(guard, high_, offset + sizeof(std::uint64_t));
    } else {
      emitIf(guard, concat("st.global.b", ir::bitsOf(value.type)), {memoryAt(record_, offset), value});
    }
  }

  Instrumentation& shared_;
  ir::Function& function_;
  Operand log_ = declare("log", Type::B64);
  Operand record_ = declare("record", Type::B64);
  Operand low_ = declare("low", Type::B64);
  Operand high_ = declare("high", Type::B64);
  Operand used_ = declare("used", Type::B32);
  Operand capacity_ = declare("capacity", Type::B32);
  Operand word_ = declare("word", Type::B32);
  Operand logging_ = declare("logging", Type::Pred);
  Operand guard_ = declare("guard", Type::Pred);
};

} // namespace

ir::Module borrowModule(const ir::Module& original) {
  return {.source = original.source,
          .version = original.version,
          .target = original.target,
          .isSnippet = original.isSnippet,
          .variables = original.variables,
          .functions = original.functions,
          .files = original.files};
}

InstrumentedModule instrument(const ir::Module& original, std::span<const std::uint32_t> functions) {
  InstrumentedModule result{borrowModule(original)};
  std::vector<std::size_t> firstSites;
  for (const std::uint32_t index : functions) {
    firstSites.push_back(result.sites.size());
    for (std::uint32_t at = 0; at < original.functions[index].body.size(); ++at)
      if (LogSite site = layOutSite(original.functions[index], index, at); !site.values.empty()) {
        result.largestRecord = std::max(result.largestRecord, site.recordBytes);
        result.sites.push_back(std::move(site));
      }
  }
  Instrumentation shared{result, declareGlobal(result.module, kLogDirectory, Type::U64),
                         declareGlobal(result.module, kLogCapacity, Type::U32)};
  for (std::size_t i = 0; i < functions.size(); ++i)
    if (ir::Function& function = result.module.functions[functions[i]]; function.hasBody)
      FunctionRewriter(shared, function).rewrite(functions[i], firstSites[i]);
  return result;
}

} // namespace ptxi::gpu
