#pragma once

#include "machine/code.h"

namespace ptxi::analysis {

/// Works out what follows from the shape of a routine whose branches have their targets: where lanes rejoin, which ops
/// lead straight out, and which rows may be read before they are written.
void analyseFlow(machine::Routine& routine);

/// The slots of the registers among a function's parameters or results.
std::vector<machine::Slot> slotsOf(const machine::Routine& routine, std::span<const ir::Operand> operands);

/// For each row of an analysed routine: whether exactly one op writes it, and does so before anything reads it.
std::vector<bool> rowsWrittenOnce(const machine::Routine& routine);

} // namespace ptxi::analysis
