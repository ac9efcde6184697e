#pragma once

#include "ir/instruction.h"
#include "machine/memory/footprint.h"

namespace ptxi::isa {

/// What the modifiers say, or the default.
machine::Order orderOf(const ir::Instruction& instruction, machine::Order otherwise);
machine::Scope scopeOf(const ir::Instruction& instruction, machine::Scope otherwise = machine::Scope::Device);

/// A row's check that the operand at `position`, a cache policy, comes exactly with .L2::cache_hint, and that cache
/// hints are given only for global memory.
std::string checkCacheHints(const ir::Instruction& instruction, std::size_t position);

} // namespace ptxi::isa
