#include "gpu/provenance.h"

#include "gpu/operands.h"
#include "machine/memory/address.h"

#include <algorithm>

namespace ptxi::gpu {
namespace {

using Kind = ir::Operand::Kind;

bool opcodeIsOneOf(const ir::Instruction& instruction, std::initializer_list<std::string_view> opcodes) {
  return std::ranges::find(opcodes, instruction.opcode()) != opcodes.end();
}

/// Whether the launch alone decides it.
bool isRepeatable(ir::Special special) {
  using enum ir::Special;
  return special <= LaneId || (special >= LaneMaskEq && special <= ClusterNCtaRank) || special == DynamicSmemSize;
}

bool callsExternalFunction(const ir::Module& module, const ir::Instruction& instruction) {
  return instruction.opcode() == "call" && instruction.operands[1].is(Kind::Function) &&
         !module.functions[instruction.operands[1].index].hasBody;
}

/// Instructions whose result is opaque, or an address of which a trace knows nothing.
bool makesOpaqueValue(const ir::Instruction& instruction) {
  if (instruction.opcode() == "cvta")
    return !instruction.has("global");
  if (instruction.opcode() == "mbarrier")
    return instruction.has("arrive") || instruction.has("arrive_drop");
  return opcodeIsOneOf(instruction, {"mapa", "createpolicy", "alloca", "stacksave"});
}

} // namespace

Provenance::Provenance(const ir::Module& module, std::span<const LogSite> sites, std::vector<trace::Region> regions,
                       std::uint32_t dynamicSharedBytes)
    : module_(module), sites_(sites), regions_(std::move(regions)), dynamicSharedBytes_(dynamicSharedBytes),
      takesExternalResult_(module.variables.size()) {
  for (const ir::Function& function : module.functions) {
    std::vector<bool>& escapes = escapes_.emplace_back(function.registers.size());
    for (const ir::Instruction& instruction : function.body) {
      if (opcodeIsOneOf(instruction, {"st", "atom", "shfl", "call"}))
        forEachSource(instruction, [&](const ir::Operand& source, std::size_t /*position*/) {
          if (source.is(Kind::Register))
            escapes[source.index] = true;
        });
      if (callsExternalFunction(module, instruction))
        for (const ir::Operand& result : instruction.operands[0].elements)
          if (result.is(Kind::Variable))
            takesExternalResult_[result.index] = true;
    }
  }
  for (const LogSite& site : sites)
    rules_.push_back(ruleFor(module.functions[site.function].body[site.instruction]));
}

Provenance::Rule Provenance::ruleFor(const ir::Instruction& instruction) const {
  Rule rule{.subtracts = instruction.opcode() == "sub"};
  if (opcodeIsOneOf(instruction, {"ld", "ldu", "atom", "shfl", "call"}))
    rule.effect = Effect::Loads;
  else if (opcodeIsOneOf(instruction, {"mov", "add", "sub", "mad", "selp", "cvt", "cvta", "min", "max"}))
    rule.effect = Effect::Offsets;
  else if (opcodeIsOneOf(instruction, {"setp", "set", "isspacep", "getctarank", "mbarrier"}))
    rule.effect = Effect::Compares;

  bool unstable = makesOpaqueValue(instruction) || callsExternalFunction(module_, instruction);
  if (instruction.opcode() == "ld") {
    const ir::Operand& base = instruction.operands[1].elements.front();
    unstable = base.is(Kind::Variable) && takesExternalResult_[base.index];
  }
  // What a wait or a load gives does not depend on where it looked.
  if (rule.effect != Effect::Loads && instruction.opcode() != "mbarrier")
    forEachSource(instruction, [&](const ir::Operand& source, std::size_t position) {
      const bool scaled = instruction.opcode() == "mad" && position < 3;
      if (source.is(Kind::Register))
        rule.sources.push_back({source.index, !scaled && !(rule.subtracts && position == 2)});
      else if (source.is(Kind::Variable))
        rule.variable = &source;
      unstable |= source.is(Kind::Function) ||
                  (source.is(Kind::Special) && !isRepeatable(static_cast<ir::Special>(source.index)));
    });
  if (unstable || (rule.variable != nullptr && !opcodeIsOneOf(instruction, {"mov", "cvta"})))
    rule.effect = Effect::Unstable;
  return rule;
}

bool Provenance::follow(Thread& thread, std::uint32_t site, std::span<const trace::Bits> values) {
  const LogSite& layout = sites_[site];
  thread.resize(module_.functions.size());
  std::vector<Origin>& registers = thread[layout.function];
  registers.resize(escapes_[layout.function].size(), kPlainValue);

  bool allComparable = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const LogSite::Value& place = layout.values[i];
    const auto value = static_cast<std::uint64_t>(values[i]);
    const Origin origin = originOf(rules_[site], registers, value, place.bytes);
    registers[place.reg] = origin;
    allComparable &= comparable(origin, value);
    if (origin != kPlainValue && escapes_[layout.function][place.reg])
      remember(value, origin);
  }
  return allComparable;
}

Origin Provenance::originOf(const Rule& rule, const std::vector<Origin>& registers, std::uint64_t value,
                            unsigned bytes) {
  if (rule.effect == Effect::Unstable)
    return kUnstableValue;
  if (rule.variable != nullptr)
    return originOfVariable(*rule.variable, value);
  if (rule.effect == Effect::Loads) {
    const auto stored = stored_.find(value);
    return stored != stored_.end() ? stored->second : globalRegionAt(value);
  }

  Origin kept = kPlainValue;
  Origin other = kPlainValue;
  for (const Source& source : rule.sources) {
    const Origin origin = registers[source.reg];
    if (origin == kUnstableValue)
      return origin;
    if (origin != kPlainValue)
      (source.keepsAddress ? kept : other) = origin;
  }
  if (rule.effect == Effect::Compares || (kept == other && (kept == kPlainValue || rule.subtracts)))
    return globalRegionAt(value);
  const bool stillAddress = rule.effect == Effect::Offsets && other == kPlainValue &&
                            (bytes == sizeof(value) || regions_[kept].space == ir::Space::Shared);
  return stillAddress ? kept : kUnstableValue;
}

Origin Provenance::originOfVariable(const ir::Operand& operand, std::uint64_t value) {
  const ir::Variable& variable = module_.variables[operand.index];
  if (variable.space != ir::Space::Shared) {
    const Origin region = globalRegionAt(value);
    return region == kPlainValue ? kUnstableValue : region;
  }
  const auto [known, isNew] = sharedRegions_.emplace(operand.index, static_cast<Origin>(regions_.size()));
  if (isNew)
    regions_.push_back({.name = variable.name,
                        .space = variable.space,
                        .type = variable.type,
                        .address = (value - operand.value) & machine::kSharedOffsetMask,
                        .size = variable.size != 0 ? variable.size : dynamicSharedBytes_});
  return known->second;
}

Origin Provenance::globalRegionAt(std::uint64_t value) const {
  for (std::size_t i = 0; i < regions_.size() && value >> 32 != 0; ++i)
    if (regions_[i].contains(value))
      return static_cast<Origin>(i);
  return kPlainValue;
}

bool Provenance::comparable(Origin origin, std::uint64_t value) const {
  if (origin < 0)
    return origin == kPlainValue;
  // Outside its variable, a shared address cannot be told from a plain number.
  return regions_[origin].space != ir::Space::Shared || regions_[origin].contains(value);
}

void Provenance::remember(std::uint64_t value, Origin origin) {
  constexpr std::uint64_t kSmallestTelling = 256;
  stored_.emplace(value, origin);
  if (value >> 32 != 0) // It may be loaded in halves.
    for (const std::uint64_t half : {value >> 32, value & 0xffffffff})
      if (half >= kSmallestTelling)
        distrust(half);
}

} // namespace ptxi::gpu
