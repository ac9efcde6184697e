#include "assemble/matching/instructions.h"

#include "assemble/matching/operands.h"
#include "grammar/parser.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/SmallVector.h>

#include <bit>

namespace ptxi::assemble {
namespace {

/// A row, with a choice of which of its optional operands are given.
struct Reading {
  const Row* row;
  std::uint32_t omitted; ///< A bit for each operand of the row.

  bool gives(std::size_t position) const { return (omitted >> position & 1) == 0; }
};

bool isCall(const Row& row) { return !row.operands.empty() && row.operands[0].shape == OperandPattern::Shape::Call; }

/// Whether the brackets and braces are where the pattern has them.
bool looksLike(const Node& node, const OperandPattern& pattern) {
  using enum OperandPattern::Vector;
  if (pattern.shape == OperandPattern::Shape::Pair)
    return true;
  if (pattern.shape == OperandPattern::Shape::Address)
    return node.kind == Kind::Brackets || node.kind == Kind::Suffixed;
  if (node.kind == Kind::Braces)
    return pattern.vector != None;
  return node.kind != Kind::Brackets && (pattern.vector == None || pattern.vector == ByModifier);
}

class RowMatcher {
public:
  RowMatcher(const Node& mnemonic, std::span<const Node* const> nodes, FunctionBuilder& body,
             ir::Instruction& instruction)
      : mnemonic_(mnemonic), nodes_(nodes), body_(body), instruction_(instruction) {}

  /// Takes the first reading that fits. If none does, throws the fault of the one that came nearest.
  void match(const Spelling& spelling) {
    llvm::SmallVector<Reading, 8> readings;
    for (const Row* row : spelling.rows)
      addReadings(*row, readings);
    if (readings.empty())
      failCount(spelling);
    if (readings.size() == 1)
      return bind(readings[0]);
    // The likely ones first, since a mismatch costs an exception.
    std::optional<Fault> nearest;
    for (const bool likely : {true, false})
      for (const Reading& reading : readings)
        if (isLikely(reading) == likely && tryToBind(reading, likely, nearest))
          return;
    throw Fault(*nearest);
  }

private:
  void addReadings(const Row& row, llvm::SmallVectorImpl<Reading>& readings) const {
    if (isCall(row) || row.operands.size() == nodes_.size()) {
      readings.push_back({&row, 0});
      return;
    }
    std::uint32_t optional = 0;
    for (std::size_t i = 0; i < row.operands.size(); ++i)
      optional |= (row.operands[i].optional ? 1U : 0U) << i;
    // Each subset, those that omit late operands first.
    for (std::uint32_t omitted = optional; omitted != 0; omitted = (omitted - 1) & optional)
      if (nodes_.size() + std::popcount(omitted) == row.operands.size())
        readings.push_back({&row, omitted});
  }

  [[noreturn]] void failCount(const Spelling& spelling) const {
    std::vector<std::string> forms;
    for (const Row* row : spelling.rows)
      if (std::string form = row->operands.empty() ? "no operands" : concat('\'', describeOperands(*row), '\'');
          !llvm::is_contained(forms, form))
        forms.push_back(std::move(form));
    fail(mnemonic_.text, instruction_.mnemonic->text, " takes ", listed(forms, "or"), ", but has ",
         counted(nodes_.size(), "operand"), spelling.fault.empty() ? "" : "; another form of " + spelling.fault);
  }

  bool isLikely(const Reading& reading) const {
    auto node = nodes_.begin();
    for (std::size_t i = 0; i < reading.row->operands.size(); ++i)
      if (reading.gives(i) && !looksLike(**node++, reading.row->operands[i]))
        return false;
    return true;
  }

  bool tryToBind(const Reading& reading, bool likely, std::optional<Fault>& nearest) {
    try {
      bind(reading);
      return true;
    } catch (const Fault& fault) {
      if (!nearest || (likely && instruction_.operands.size() > furthest_)) {
        nearest = fault;
        furthest_ = instruction_.operands.size();
      }
      return false;
    }
  }

  void bind(const Reading& reading) {
    const Row& row = *reading.row;
    instruction_.form = row.index;
    instruction_.effects = &row.form->effects;
    if (isCall(row))
      instruction_.operands = bindCall(nodes_, body_, instruction_);
    else
      bindOperands(reading);
    if (row.form->check != nullptr)
      if (const std::string why = row.form->check(instruction_); !why.empty())
        fail(mnemonic_.text, why);
    if (row.form->effects.useOf(1).role == ir::Role::Texture && instruction_.operands.size() >= 4)
      checkOptionsOfFetch();
  }

  /// The optional operands of tex and tld4 are younger than their rows.
  void checkOptionsOfFetch() const {
    const Dialect dialect = body_.module().dialect;
    if (nodes_[0]->text.find('|') != std::string_view::npos)
      require({71, 60}, dialect, "a predicate for residency", nodes_[0]->text);
    for (const ir::Operand& option : std::span(instruction_.operands).last(2))
      if (!option.is(ir::Operand::Kind::Absent))
        require({43, 30}, dialect, "an offset or a depth comparison", mnemonic_.text);
  }

  void bindOperands(const Reading& reading) {
    const std::vector<OperandPattern>& patterns = reading.row->operands;
    std::vector<ir::Operand>& operands = instruction_.operands;
    OperandBinder binder(body_, instruction_);
    operands.clear();
    operands.reserve(patterns.size());
    auto node = nodes_.begin();
    for (std::uint32_t i = 0; i < patterns.size(); ++i)
      operands.push_back(reading.gives(i) ? binder.bind(**node++, patterns[i], i)
                                          : ir::Operand{.written = patterns[i].written});
  }

  const Node& mnemonic_;
  std::span<const Node* const> nodes_;
  FunctionBuilder& body_;
  ir::Instruction& instruction_;
  std::size_t furthest_ = 0;
};

void readGuard(const Node& guard, FunctionBuilder& body, ir::Instruction& instruction) {
  const std::string_view name = guard.find(Kind::Name)->text;
  std::optional<Symbol> symbol = body.find(name);
  if (!symbol && specialNamed(name))
    fail(name, "a special register cannot be a guard; move it into a predicate first");
  if (!symbol)
    symbol = body.infer(name, ir::Type::Pred);
  if (!symbol)
    body.failUndeclared(name);
  if (symbol->kind != Symbol::Kind::Register || symbol->type != ir::Type::Pred)
    failAgainst(symbol->declaration, name, "a guard must be a .pred register, and ", quote(name), " is not");
  instruction.guard = symbol->index;
  instruction.guardNegated = guard.first().kind == Kind::Operator;
}

} // namespace

const Spelling& InstructionReader::spellingOf(std::string_view text) {
  const auto [entry, isNew] = spellings_.try_emplace(text);
  if (isNew) {
    auto mnemonic = std::make_unique<ir::Mnemonic>(ir::Mnemonic::parse(grammar::withoutGaps(text)));
    Spelling& spelling = entry->second =
        lookUp(*module_.module.mnemonics.emplace_back(std::move(mnemonic)), module_.dialect);
    const bool gapAfterOpcode = text.find('.') != spelling.mnemonic->opcode.size();
    if (gapAfterOpcode && !spelling.rows.empty() && !spelling.rows[0]->groups.empty() &&
        spelling.rows[0]->groups[0].inName)
      spelling = {.fault = concat('.', spelling.mnemonic->modifiers[0], " is part of the name, and must follow ",
                                  spelling.mnemonic->opcode, " without a gap")};
  }
  return entry->second;
}

void InstructionReader::read(const Node& statement, FunctionBuilder& body) {
  Node::Iterator child = statement.begin();
  const Node* guard = child->kind == Kind::Guard ? &*child : nullptr;
  if (guard != nullptr)
    ++child;
  const Node& mnemonic = *child;
  llvm::SmallVector<const Node*, 8> nodes;
  for (++child; child != statement.end(); ++child)
    nodes.push_back(&*child);

  const Spelling& spelling = spellingOf(mnemonic.text);
  if (spelling.rows.empty() && spelling.unsupported == nullptr)
    fail(mnemonic.text, spelling.fault);
  ir::Instruction instruction{
      .mnemonic = spelling.mnemonic, .range = module_.rangeOf(statement.text), .debug = body.location};
  if (guard != nullptr)
    readGuard(*guard, body, instruction);
  if (spelling.unsupported == nullptr)
    RowMatcher(mnemonic, nodes, body, instruction).match(spelling);
  else
    for (const Node* node : nodes)
      instruction.operands.push_back(OperandBinder(body, instruction).bindUnchecked(*node));
  body.function().body.push_back(std::move(instruction));
}

} // namespace ptxi::assemble
