#include "gpu/provenance.h"

#include "machine/memory/address.h"

namespace ptxi::gpu {
namespace {

using analysis::PointerStep;
using Kind = ir::Operand::Kind;

/// Whether the launch alone decides it.
bool isRepeatable(ir::Special special) {
  using enum ir::Special;
  return special <= LaneId || (special >= LaneMaskEq && special <= ClusterNCtaRank) || special == DynamicSmemSize;
}

bool callsExternalFunction(const ir::Module& module, const ir::Instruction& instruction) {
  return instruction.effects->isCall() && instruction.operands[1].is(Kind::Function) &&
         !module.functions[instruction.operands[1].index].hasBody;
}

/// Instructions whose result is opaque, or an address of which a trace knows nothing.
bool makesOpaqueValue(const ir::Instruction& instruction) {
  const ir::ValueFlow flow = instruction.effects->flow;
  const bool convertsSpace = flow == ir::ValueFlow::MadeGeneric || flow == ir::ValueFlow::MadeSpecific;
  return instruction.effects->opaque || (convertsSpace && instruction.space() != ir::Space::Global);
}

} // namespace

Provenance::Provenance(const ir::Module& module, std::span<const LogSite> sites, std::vector<trace::Region> regions,
                       std::uint32_t dynamicSharedBytes)
    : module_(module), sites_(sites), regions_(std::move(regions)), dynamicSharedBytes_(dynamicSharedBytes),
      takesExternalResult_(module.variables.size()) {
  for (const ir::Function& function : module.functions) {
    std::vector<bool>& escapes = escapes_.emplace_back(function.registers.size());
    for (const ir::Instruction& instruction : function.body) {
      for (const PointerStep::Source& source : analysis::pointerStepOf(instruction).sources)
        if (source.role == ir::Role::Sent && source.operand->is(Kind::Register))
          escapes[source.operand->index] = true;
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
  const PointerStep step = analysis::pointerStepOf(instruction);
  Rule rule{.kind = step.kind,
            .subtracts = instruction.operandIn(ir::Role::Subtracted) != nullptr,
            .unstable = makesOpaqueValue(instruction) || callsExternalFunction(module_, instruction)};
  if (const ir::Operand* address = instruction.operandIn(ir::Role::Data)) {
    const ir::Operand& base = address->elements.front();
    rule.unstable |= base.is(Kind::Variable) && takesExternalResult_[base.index];
  }
  for (const auto& [operand, role] : step.sources) {
    // What a load or a wait gives does not depend on where it looked, nor on a token's bits.
    if (step.kind == PointerStep::Kind::Receives || role == ir::Role::MbarrierState || role == ir::Role::PhaseParity)
      continue;
    if (operand->is(Kind::Register))
      rule.sources.push_back({operand->index, role == ir::Role::Carried});
    if (operand->is(Kind::Variable))
      rule.variable = operand;
    rule.unstable |= operand->is(Kind::Function) || (operand->is(Kind::Variable) && role != ir::Role::Carried) ||
                     (operand->is(Kind::Special) && !isRepeatable(static_cast<ir::Special>(operand->index)));
  }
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
  if (rule.unstable)
    return kUnstableValue;
  if (rule.variable != nullptr)
    return originOfVariable(*rule.variable, value);
  if (rule.kind == PointerStep::Kind::Receives) {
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
  if (rule.kind == PointerStep::Kind::Compares || (kept == other && (kept == kPlainValue || rule.subtracts)))
    return globalRegionAt(value);
  const bool stillAddress = rule.kind == PointerStep::Kind::Carries && other == kPlainValue &&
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
