#include "repl/manual/manual.h"

#include "assemble/assemble.h"
#include "assemble/matching/notation.h"
#include "repl/manual/summaries.h"
#include "support/text.h"

#include <algorithm>
#include <set>

namespace ptxi::repl {
namespace {

using assemble::ModifierGroup;
using assemble::OperandPattern;
using assemble::Row;

/// The rows of the opcode that can have all the modifiers in `name`.
std::vector<const Row*> rowsFor(std::string_view name) {
  const std::vector<std::string_view> words = split(name, '.');
  std::vector<const Row*> rows;
  for (const Row& row : assemble::rowsOf(words[0]))
    if (std::all_of(words.begin() + 1, words.end(), [&](std::string_view word) {
          return std::ranges::any_of(row.groups,
                                     [&](const ModifierGroup& group) { return group.find(word) != nullptr; });
        }))
      rows.push_back(&row);
  return rows;
}

std::string_view meaningOf(ir::Role role) {
  switch (role) {
  case ir::Role::Data: return "an address";
  case ir::Role::MatrixRow: return "the address of a 16-byte row of a matrix in shared memory";
  case ir::Role::MatrixTile: return "the address of a matrix, the same in all lanes";
  case ir::Role::BulkData: return "an address that is aligned to 16 bytes";
  case ir::Role::Mbarrier: return "the address of an mbarrier";
  case ir::Role::TensorMap: return "the address of a tensor map";
  case ir::Role::Tensor: return "the address of a tensor map, and coordinates";
  case ir::Role::MatrixDescriptor: return "the descriptor of a matrix in shared memory";
  case ir::Role::MemberMask: return "the mask of the lanes that take part; each must execute it with the same mask";
  case ir::Role::BarrierNumber: return "the number of a barrier, from 0 to 15";
  case ir::Role::BarrierThreads: return "how many threads take part, a multiple of 32";
  case ir::Role::Arrivals: return "how many arrivals end a phase";
  case ir::Role::ArrivalCount: return "how many arrivals the thread makes";
  case ir::Role::MbarrierState: return "the token that an arrival gave";
  case ir::Role::PhaseParity: return "the parity of the phase to wait for, 0 or 1";
  case ir::Role::ByteCount: return "a number of bytes";
  case ir::Role::MatrixStride: return "the elements from one row or column to the next";
  case ir::Role::BlockRank: return "the rank of a block in its cluster";
  case ir::Role::BlockMask: return "one bit for each block of the cluster";
  default: return "";
  }
}

std::string sinceWhen(const ir::Gate& gate) {
  return concat(gate.anyOf != 0 ? listed(ir::featureSetNames(gate.anyOf), "or") : concat("sm_", gate.sm), ", PTX ",
                ir::versionName(gate.version),
                gate.removedInVersion != 0 ? concat(", not from sm_", gate.removedOnSm, " on") : "");
}

std::string formOf(const Row& row) {
  std::string syntax(row.opcode);
  std::string later;
  for (const ModifierGroup& group : row.groups) {
    std::string choices;
    for (const ModifierGroup::Choice& choice : group.choices) {
      choices += concat(choices.empty() ? '.' : '|', choice.word);
      later += choice.gate ? concat("; .", choice.word, ' ', sinceWhen(*choice.gate)) : "";
    }
    syntax += group.required ? choices : concat('{', choices, '}');
  }
  return concat("  ", syntax, ' ', describeOperands(row), "\n      ", sinceWhen(row.form->gate), later, '\n');
}

/// Takes the modifiers that `words` name, and of each other group that is required, a common one.
std::string mnemonicFor(const Row& row, std::span<const std::string_view> words) {
  std::string text(row.opcode);
  for (const ModifierGroup& group : row.groups) {
    const auto named = std::ranges::find_if(words, [&](std::string_view word) { return group.find(word) != nullptr; });
    std::string_view choice = named != words.end() ? *named : group.required ? group.choices[0].word : "";
    for (const std::string_view common : {"s32", "f32", "b32", "u32", "global", "shared"})
      if (named == words.end() && group.find(common) != nullptr && (group.required || common.size() > 3) &&
          choice != "global")
        choice = common;
    text += choice.empty() ? "" : concat('.', choice);
  }
  return text;
}

std::string operandFor(const OperandPattern& pattern, ir::Role role, unsigned length, unsigned number) {
  const std::string name(pattern.name);
  if (pattern.shape == OperandPattern::Shape::Pair)
    return concat(pattern.parts[0].name, pattern.parts[1].optional ? "" : concat('|', pattern.parts[1].name));
  if (pattern.shape == OperandPattern::Shape::Address)
    return concat('[', name,
                  pattern.parts.empty() ? "" : ", " + operandFor(pattern.parts.back(), ir::Role::Value, length, number),
                  ']');
  if (pattern.takes == OperandPattern::Takes::Immediate)
    return concat(pattern.range ? pattern.range->first : number);
  if (role == ir::Role::MemberMask)
    return "0xffffffff";
  const unsigned count =
      pattern.vector == OperandPattern::Vector::Fixed                                                   ? pattern.length
      : pattern.vector == OperandPattern::Vector::Any || pattern.vector == OperandPattern::Vector::Pack ? length
                                                                                                        : 0;
  std::string list;
  for (unsigned i = 0; i < count; ++i)
    list += concat(i == 0 ? "{" : ", ", name, i, i + 1 == count ? "}" : "");
  return count == 0 ? name : list;
}

bool assembles(const std::string& text) {
  for (const ir::Target target : {ir::Target{90, 'a'}, ir::Target{100, 'a'}, ir::Target{120, 'a'}})
    try {
      assemble::assemble(std::make_shared<SourceFile>("", text), {.snippetTarget = target, .inferRegisters = true});
      return true;
    } catch (const Error&) {
      continue;
    }
  return false;
}

std::string wrapped(std::string_view prose) {
  constexpr std::size_t kColumns = 78;
  std::string text;
  std::size_t start = 0;
  for (const std::string_view word : split(prose, ' ')) {
    const bool breaks = text.size() - start + word.size() >= kColumns;
    text += text.empty() ? "" : breaks ? "\n" : " ";
    start = breaks ? text.size() : start;
    text += word;
  }
  return text + '\n';
}

} // namespace

std::string exampleOf(std::string_view name) {
  const std::vector<std::string_view> words = split(name, '.');
  const Summary* summary = summaryOf(name);
  const auto isInExample = [&](std::string_view word) { return mentions(summary->example, word); };
  if (summary != nullptr && !summary->example.empty() && std::ranges::all_of(words, isInExample))
    return std::string(summary->example);
  // The notation leaves some lengths and constants to a row's check, so those are found by trying.
  constexpr std::size_t kMostRowsTried = 8;
  const std::vector<const Row*> rows = rowsFor(name);
  for (const Row* row : std::span(rows).first(std::min(rows.size(), kMostRowsTried)))
    for (const auto& [length, number] :
         {std::pair{1U, 16U}, {2, 0}, {4, 1}, {8, 128}, {1, 0}, {1, 1}, {1, 128}, {1, 32}}) {
      std::string text = mnemonicFor(*row, std::span(words).subspan(1));
      for (std::size_t i = 0; i < row->operands.size(); ++i)
        if (!row->operands[i].optional)
          text +=
              (i == 0 ? " " : ", ") + operandFor(row->operands[i], row->form->effects.useOf(i).role, length, number);
      if (assembles(text += ';'))
        return text;
    }
  return summary != nullptr ? std::string(summary->example) : "";
}

std::string describeInstruction(std::string_view name) {
  constexpr std::size_t kMostForms = 24;
  const std::vector<const Row*> rows = rowsFor(name);
  if (rows.empty())
    return "";
  const Summary* summary = summaryOf(name);
  std::string text = summary != nullptr ? wrapped(summary->meaning) + '\n' : "";
  std::set<std::string> operands;
  for (const Row* row : std::span(rows).first(std::min(rows.size(), kMostForms))) {
    text += formOf(*row);
    for (std::size_t i = 0; i < row->operands.size(); ++i)
      if (const std::string_view meaning = meaningOf(row->form->effects.useOf(i).role); !meaning.empty())
        operands.insert(concat("  ", leftAligned(concat(row->operands[i].name, ' '), 7), meaning, '\n'));
  }
  if (rows.size() > kMostForms)
    text += concat("  ... and ", rows.size() - kMostForms, " more; add modifiers to the name to see fewer\n");
  text += operands.empty() ? "" : "\n";
  for (const std::string& operand : operands)
    text += operand;
  const std::string example = exampleOf(name);
  return example.empty() ? text : concat(text, "\nTry:\n  ", example, '\n');
}

} // namespace ptxi::repl
