#pragma once

// Matches an opcode and its modifiers with the rows of the table.

#include "assemble/matching/gates.h"
#include "assemble/matching/notation.h"
#include "isa/table/unsupported.h"

namespace ptxi::assemble {

/// How the modifiers of a mnemonic fit the groups of a row.
struct Fit {
  /// For each group the modifier that it took, or null.
  std::vector<const ModifierGroup::Choice*> taken;
  /// The modifiers that no group took.
  std::vector<std::string_view> surplus;
  /// The required groups that took none.
  std::vector<const ModifierGroup*> missing;

  bool exact() const { return surplus.empty() && missing.empty(); }
};

/// Whether some group of the rows takes the modifier.
bool anyHas(std::span<const Row> rows, std::string_view word);

Fit fit(const Row& row, const ir::Mnemonic& mnemonic);

/// Why a mnemonic that fits the row does not exist in the dialect; empty if it does.
std::string whyUnavailable(const Row& row, const ir::Mnemonic& mnemonic, Dialect dialect);

/// All that follows from a mnemonic alone. Each distinct spelling is looked up once.
struct Spelling {
  const ir::Mnemonic* mnemonic = nullptr;
  /// The rows that it fits and that the dialect has.
  std::vector<const Row*> rows;
  /// If there are none, it is outside the subset, or else wrong.
  const isa::Unsupported* unsupported = nullptr;
  /// Why it is wrong; or, if it has rows, why the dialect lacks a further one.
  std::string fault;
};

Spelling lookUp(const ir::Mnemonic& mnemonic, Dialect dialect);

/// Says what is wrong with a mnemonic that fits no row, and what would be right.
std::string explainMisspelling(const ir::Mnemonic& mnemonic);

} // namespace ptxi::assemble
