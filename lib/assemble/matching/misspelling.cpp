#include "assemble/matching/spelling.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringRef.h>

#include <algorithm>

namespace ptxi::assemble {
namespace {

bool isTypeGroup(const ModifierGroup& group) { return ir::typeNamed(group.choices.front().word).has_value(); }

/// Distinct modifiers, to be listed in a message.
class Alternatives {
public:
  void add(const ModifierGroup& group) {
    for (const ModifierGroup::Choice& choice : group.choices)
      if (std::string word = concat('.', choice.word); !llvm::is_contained(words_, word))
        words_.push_back(std::move(word));
  }

  bool empty() const { return words_.empty(); }
  bool has(std::string_view word) const { return llvm::is_contained(words_, concat('.', word)); }

  std::string list(std::string_view conjunction) const {
    constexpr std::size_t kMostListed = 16;
    if (words_.size() <= kMostListed)
      return listed(words_, conjunction);
    std::vector<std::string> some(words_.begin(), words_.begin() + kMostListed);
    some.emplace_back("others");
    return listed(some, conjunction);
  }

private:
  std::vector<std::string> words_;
};

std::string explainUnknownOpcode(const ir::Mnemonic& mnemonic) {
  const std::string lower = llvm::StringRef(mnemonic.opcode).lower();
  if (lower != mnemonic.opcode && !rowsOf(lower).empty())
    return concat("unknown instruction ", quote(mnemonic.opcode), "; PTX is written in lower case, as in ",
                  quote(llvm::StringRef(mnemonic.text).lower()), ", and upper case is SASS, which ptxi does not run");
  if (lower != mnemonic.opcode && llvm::StringRef(mnemonic.opcode).upper() == mnemonic.opcode)
    return concat("unknown instruction ", quote(mnemonic.opcode),
                  "; upper case suggests SASS, which ptxi does not run. 'nvcc -ptx' and 'cuobjdump -ptx' give PTX");
  return concat("unknown instruction ", quote(mnemonic.opcode), didYouMean(mnemonic.opcode, opcodes()));
}

std::string explainUnknownModifier(std::span<const Row> rows, std::string_view word) {
  const std::string_view opcode = rows.front().opcode;
  std::vector<std::string_view> known;
  Alternatives types;
  for (const Row& row : rows)
    for (const ModifierGroup& group : row.groups) {
      for (const ModifierGroup::Choice& choice : group.choices)
        known.push_back(choice.word);
      if (isTypeGroup(group))
        types.add(group);
    }
  if (ir::typeNamed(word))
    return types.empty() ? concat(opcode, " takes no type")
                         : concat(opcode, " does not exist for .", word, ", only for ", types.list("and"));
  const std::string problem = concat(opcode, " has no modifier ", quote(concat('.', word)));
  const std::string lower = llvm::StringRef(word).lower();
  if (llvm::is_contained(known, lower))
    return concat(problem, "; PTX is written in lower case, as in '.", lower, '\'');
  const auto near = closestMatch(word, known);
  return near ? concat(problem, "; did you mean '.", *near, "'?") : problem;
}

/// The required groups that stay empty in the rows which take every modifier given.
std::string explainMissing(std::span<const Row> rows, const ir::Mnemonic& mnemonic) {
  Alternatives wanted;
  std::size_t fewest = SIZE_MAX;
  for (const Row& row : rows) {
    const Fit tried = fit(row, mnemonic);
    if (!tried.surplus.empty() || tried.missing.size() > fewest)
      continue;
    if (tried.missing.size() < fewest)
      wanted = {};
    fewest = tried.missing.size();
    wanted.add(*tried.missing.front());
  }
  return wanted.empty() ? "" : concat(quote(mnemonic.text), " also needs ", wanted.list("or"));
}

/// For a mnemonic with one type: the types for which its other modifiers do exist.
std::string explainType(std::span<const Row> rows, const ir::Mnemonic& mnemonic) {
  if (mnemonic.types.size() != 1)
    return {};
  ir::Mnemonic untyped = mnemonic;
  std::erase(untyped.modifiers, nameOf(mnemonic.types[0]));
  Alternatives types;
  for (const Row& row : rows)
    if (const Fit tried = fit(row, untyped);
        tried.surplus.empty() && tried.missing.size() == 1 && isTypeGroup(*tried.missing[0]))
      types.add(*tried.missing[0]);
  // With the type among them, the fault is in the order.
  if (types.empty() || types.has(nameOf(mnemonic.types[0])))
    return {};
  std::string name = mnemonic.opcode;
  for (const std::string& word : untyped.modifiers)
    name += '.' + word;
  return concat(name, " exists only for ", types.list("and"));
}

std::string explainSurplus(std::span<const Row> rows, const ir::Mnemonic& mnemonic) {
  // The nearest row; of equally near ones, one that has the types.
  const auto distance = [&](const Row& row) {
    const Fit tried = fit(row, mnemonic);
    const auto types = std::ranges::count_if(tried.surplus, [](auto word) { return ir::typeNamed(word).has_value(); });
    const auto foreign = std::ranges::count_if(tried.surplus, [&](auto word) { return !anyHas({&row, 1}, word); });
    return 2 * (foreign + types) + tried.surplus.size() + tried.missing.size();
  };
  const Row& row = *std::ranges::min_element(rows, {}, distance);
  const Fit tried = fit(row, mnemonic);
  const std::string_view word = tried.surplus.front();
  for (std::size_t i = 0; i < row.groups.size(); ++i) {
    if (row.groups[i].find(word) == nullptr)
      continue;
    if (tried.taken[i] == nullptr)
      return row.groups[i].inName ? concat('.', word, " is part of the name, and must come before the other modifiers")
                                  : concat("the modifiers of ", quote(mnemonic.text), " are in the wrong order");
    if (tried.taken[i]->word == word)
      return concat('.', word, " is given twice");
    if (tried.missing.empty())
      return concat(row.opcode, " takes only one of .", tried.taken[i]->word, " and .", word);
  }
  if (tried.missing.empty())
    return concat(quote(mnemonic.text), " does not exist; it does without .", word);
  Alternatives wanted;
  wanted.add(*tried.missing.front());
  return concat(quote(mnemonic.text), " does not exist; in place of .", word, " it needs ", wanted.list("or"));
}

} // namespace

std::string explainMisspelling(const ir::Mnemonic& mnemonic) {
  const std::span<const Row> rows = rowsOf(mnemonic.opcode);
  if (rows.empty())
    return explainUnknownOpcode(mnemonic);
  for (const std::string& word : mnemonic.modifiers)
    if (!anyHas(rows, word))
      return explainUnknownModifier(rows, word);
  for (const auto explain : {explainMissing, explainType})
    if (std::string why = explain(rows, mnemonic); !why.empty())
      return why;
  return explainSurplus(rows, mnemonic);
}

} // namespace ptxi::assemble
