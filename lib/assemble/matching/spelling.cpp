#include "assemble/matching/spelling.h"

#include "support/text.h"

#include <algorithm>
#include <array>

namespace ptxi::assemble {
namespace {

/// Modifiers of one of these sorts take their meaning from their order.
enum class Sort : std::uint8_t { Free, Type, Space, Layout, Operation };

Sort sortOf(std::string_view word) {
  if (ir::typeNamed(word))
    return Sort::Type;
  if (ir::spaceNamed(word))
    return Sort::Space;
  if (isAnyOf(word, {"and", "xor", "popc"}))
    return Sort::Operation;
  return word == "row" || word == "col" ? Sort::Layout : Sort::Free;
}

/// ptxas lets these be given twice.
bool mayRepeat(std::string_view word) {
  return isAnyOf(word, {"sync", "uni", "sat", "approx", "shiftamt", "relu", "satfinite", "NaN", "cc"});
}

bool hasUnknownWord(const ir::Mnemonic& mnemonic) {
  const std::span<const Row> rows = rowsOf(mnemonic.opcode);
  return rows.empty() || !std::ranges::all_of(mnemonic.modifiers, [&](auto& word) { return anyHas(rows, word); });
}

/// For the few combinations that came later than each of their parts.
std::string whyTooEarly(const ir::Mnemonic& mnemonic, Dialect dialect) {
  const ir::Instruction instruction{.mnemonic = &mnemonic};
  if (const std::string why = whyClosed({.version = 84}, dialect);
      !why.empty() && instruction.has("b128") && instruction.has("sys"))
    return concat(mnemonic.opcode, " with .b128 and .sys ", why);
  if (const std::string why = whyClosed({.version = 81}, dialect);
      !why.empty() && dialect.target.sm == 89 && (instruction.has("e4m3x2") || instruction.has("e5m2x2")))
    return concat("on sm_89, ", mnemonic.text, ' ', why);
  return {};
}

} // namespace

bool anyHas(std::span<const Row> rows, std::string_view word) {
  return std::ranges::any_of(rows, [&](const Row& row) {
    return std::ranges::any_of(row.groups, [&](const ModifierGroup& group) { return group.find(word) != nullptr; });
  });
}

Fit fit(const Row& row, const ir::Mnemonic& mnemonic) {
  Fit result{.taken = std::vector<const ModifierGroup::Choice*>(row.groups.size())};
  std::array<std::size_t, 5> firstOpen = {};
  for (std::size_t position = 0; position < mnemonic.modifiers.size(); ++position) {
    const std::string_view word = mnemonic.modifiers[position];
    const Sort sort = sortOf(word);
    std::size_t& first = firstOpen[static_cast<std::size_t>(sort)];
    std::size_t group = first;
    while (group < row.groups.size() && (result.taken[group] != nullptr || row.groups[group].find(word) == nullptr ||
                                         (row.groups[group].inName && group != position)))
      ++group;
    if (group < row.groups.size()) {
      result.taken[group] = row.groups[group].find(word);
      first = sort == Sort::Free ? 0 : group + 1;
    } else if (!mayRepeat(word) ||
               std::ranges::none_of(result.taken, [&](const auto* taken) { return taken && taken->word == word; })) {
      result.surplus.push_back(word);
    }
  }
  for (std::size_t group = 0; group < row.groups.size(); ++group)
    if (row.groups[group].required && result.taken[group] == nullptr)
      result.missing.push_back(&row.groups[group]);
  return result;
}

std::string whyUnavailable(const Row& row, const ir::Mnemonic& mnemonic, Dialect dialect) {
  if (const std::string why = whyClosed(row.form->gate, dialect); !why.empty()) {
    const bool hasSyncForm = why.starts_with("was removed") && (row.opcode == "shfl" || row.opcode == "vote");
    return concat(mnemonic.text, ' ', why,
                  hasSyncForm ? concat("; write ", row.opcode, ".sync", mnemonic.text.substr(row.opcode.size()),
                                       " and add a mask of lanes, such as 0xffffffff, as the last operand")
                              : "");
  }
  for (const ModifierGroup::Choice* choice : fit(row, mnemonic).taken)
    if (choice != nullptr && choice->gate)
      if (const std::string why = whyClosed(*choice->gate, dialect); !why.empty())
        return concat(row.opcode, " with .", choice->word, ' ', why);
  return whyTooEarly(mnemonic, dialect);
}

Spelling lookUp(const ir::Mnemonic& mnemonic, Dialect dialect) {
  Spelling spelling{.mnemonic = &mnemonic};
  for (const Row& row : rowsOf(mnemonic.opcode)) {
    if (!fit(row, mnemonic).exact())
      continue;
    std::string why = whyUnavailable(row, mnemonic, dialect);
    if (why.empty())
      spelling.rows.push_back(&row);
    else if (spelling.fault.empty())
      spelling.fault = std::move(why);
  }
  if (!spelling.rows.empty() || !spelling.fault.empty())
    return spelling;

  static constexpr isa::Unsupported kNewer = {.what = "instructions of a PTX that is newer than ptxi"};
  const isa::Unsupported* unsupported = isa::findUnsupported(mnemonic);
  const std::string why = unsupported != nullptr ? whyClosed(unsupported->gate, dialect) : "";
  if (!why.empty() && hasUnknownWord(mnemonic))
    spelling.fault = concat(quote(mnemonic.text), ' ', why);
  else if (unsupported != nullptr && why.empty())
    spelling.unsupported = unsupported;
  else if (dialect.version > kNewestVersion)
    spelling.unsupported = &kNewer;
  else
    spelling.fault = explainMisspelling(mnemonic);
  return spelling;
}

} // namespace ptxi::assemble
