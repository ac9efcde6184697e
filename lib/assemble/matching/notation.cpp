#include "assemble/matching/notation.h"

#include "isa/table/table.h"
#include "support/text.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringMap.h>

#include <algorithm>
#include <mutex>
#include <stdexcept>

namespace ptxi::assemble {
namespace {

class NotationReader {
public:
  explicit NotationReader(std::string_view text) : whole_(text), rest_(text) {}

  bool done() const { return rest_.empty(); }
  bool take(llvm::StringRef mark) { return rest_.consume_front(mark); }

  void expect(llvm::StringRef mark) {
    if (!take(mark))
      broken();
  }

  void skipSpaces() { rest_ = rest_.ltrim(); }

  template <class Test>
  std::string_view takeWhile(Test test) {
    const llvm::StringRef word = rest_.take_while(test);
    if (word.empty())
      broken();
    rest_ = rest_.drop_front(word.size());
    return word;
  }

  template <class T>
  bool takeNumber(T& number) {
    return !rest_.consumeInteger(10, number);
  }

  [[noreturn]] void broken() const {
    throw std::logic_error(concat("broken row \"", whole_, "\" at \"", std::string_view(rest_), '"'));
  }

private:
  std::string_view whole_;
  llvm::StringRef rest_;
};

std::string_view opcodeOf(const isa::Form& form) { return form.syntax.substr(0, form.syntax.find_first_of(" .")); }

/// "78/90", "80/90a" or "86/100f+110f"
ir::Gate readGate(NotationReader& in) {
  ir::Gate gate;
  if (!in.takeNumber(gate.version) || !in.take("/"))
    in.broken();
  do {
    ir::Target target;
    if (!in.takeNumber(target.sm))
      in.broken();
    for (const char* suffix : {"a", "f"})
      if (in.take(suffix))
        target.suffix = *suffix;
    if (const auto set = ir::featureSetNamed(target))
      gate.anyOf |= *set;
    else if (target.suffix == 0)
      gate.sm = target.sm;
    else
      in.broken();
  } while (in.take("+"));
  return gate;
}

ModifierGroup readGroup(NotationReader& in) {
  ModifierGroup group;
  group.required = !in.take("?");
  if (group.required)
    in.expect(".");
  do {
    auto& choice = group.choices.emplace_back();
    choice.word = in.takeWhile([](char c) { return llvm::isAlnum(c) || c == '_' || c == ':'; });
    if (in.take("@"))
      choice.gate = readGate(in);
  } while (in.take("|"));
  return group;
}

void readTyping(NotationReader& in, OperandPattern& pattern) {
  using enum OperandPattern::Typing;
  if (in.takeNumber(pattern.number)) {
    pattern.typing = Numbered;
    return;
  }
  const std::string_view word = in.takeWhile(llvm::isAlnum);
  if (const auto type = ir::typeNamed(word)) {
    pattern.typing = Named;
    pattern.type = *type;
  } else if (word == "wide" || word == "addr") {
    pattern.typing = word == "wide" ? Wide : Address;
  } else {
    in.broken();
  }
}

void readVector(NotationReader& in, OperandPattern& pattern) {
  using enum OperandPattern::Vector;
  if (in.take("v"))
    pattern.vector = ByModifier;
  else if (in.take("*"))
    pattern.vector = Any;
  else if (in.take("pack"))
    pattern.vector = Pack;
  else if (in.takeNumber(pattern.length))
    pattern.vector = Fixed;
  in.expect("}");
}

void readImmediateRule(NotationReader& in, OperandPattern& pattern) {
  const bool only = in.take("#");
  std::pair<std::int64_t, std::int64_t> range;
  if (in.takeNumber(range.first)) {
    if (!in.take("..") || !in.takeNumber(range.second))
      in.broken();
    pattern.range = range;
  }
  if (only || !pattern.range)
    pattern.takes = OperandPattern::Takes::Immediate;
}

bool readDecoration(NotationReader& in, OperandPattern& pattern) {
  const std::pair<const char*, bool&> flags[] = {{"~", pattern.widerWillDo},      {"&", pattern.takesAddress},
                                                 {"%", pattern.takesSpecial},     {"_", pattern.takesSink},
                                                 {".sel", pattern.takesSelector}, {"?", pattern.optional}};
  for (const auto& [mark, flag] : flags)
    if (in.take(mark))
      return flag = true;
  if (in.take(":"))
    readTyping(in, pattern);
  else if (in.take("{"))
    readVector(in, pattern);
  else if (in.take("#"))
    readImmediateRule(in, pattern);
  else if (in.take("="))
    pattern.takes = OperandPattern::Takes::Register;
  else
    return false;
  return true;
}

OperandPattern readValue(NotationReader& in) {
  using enum OperandPattern::Shape;
  OperandPattern pattern;
  const bool both = in.take("+");
  pattern.invertible = in.take("!");
  pattern.negatable = in.take("-");
  pattern.name = in.takeWhile(llvm::isAlnum);
  const char initial = pattern.name[0];
  pattern.written = both || initial == 'd' || initial == 'p' || initial == 'q';
  pattern.read = both || !pattern.written;
  if (initial == 'p' || initial == 'q') {
    pattern.typing = OperandPattern::Typing::Named;
    pattern.type = ir::Type::Pred;
  }
  if (pattern.name == "label" || pattern.name == "labels")
    pattern.shape = pattern.name == "label" ? Label : Labels;
  if (pattern.name == "call")
    pattern.shape = Call;
  while (readDecoration(in, pattern)) {
  }
  return pattern;
}

OperandPattern readAddress(NotationReader& in) {
  OperandPattern pattern{.name = in.takeWhile(llvm::isAlnum), .shape = OperandPattern::Shape::Address};
  if (in.take(":") && !in.takeNumber(pattern.number)) {
    const std::string_view word = in.takeWhile([](char c) { return llvm::isAlnum(c) || c == ':'; });
    pattern.space = ir::spaceNamed(word);
    for (const ir::Space unnamed : {ir::Space::Generic, ir::Space::Tensor})
      if (word == nameOf(unnamed))
        pattern.space = unnamed;
    if (!pattern.space)
      in.broken();
  }
  if (in.take(", {")) {
    pattern.parts.push_back(readValue(in));
    pattern.parts.back().vector = OperandPattern::Vector::Any;
    in.expect("}");
  }
  in.expect("]");
  pattern.optional = in.take("?");
  return pattern;
}

OperandPattern readOperand(NotationReader& in) {
  if (in.take("["))
    return readAddress(in);
  OperandPattern first = readValue(in);
  if (!in.take("|"))
    return first;
  return {.name = first.name, .shape = OperandPattern::Shape::Pair, .parts = {first, readValue(in)}};
}

struct OpcodeRows {
  std::vector<std::uint32_t> indices;
  std::once_flag parsed;
  std::vector<Row> rows;
};

struct OpcodeIndex {
  OpcodeIndex() {
    const auto forms = isa::allForms();
    for (std::uint32_t i = 0; i < forms.size(); ++i) {
      std::vector<std::uint32_t>& indices = byOpcode[opcodeOf(*forms[i])].indices;
      if (indices.empty())
        names.push_back(opcodeOf(*forms[i]));
      indices.push_back(i);
    }
  }

  llvm::StringMap<OpcodeRows> byOpcode;
  std::vector<std::string_view> names;
};

OpcodeIndex& opcodeIndex() {
  static OpcodeIndex index;
  return index;
}

std::string describePattern(const OperandPattern& pattern) {
  switch (pattern.shape) {
  case OperandPattern::Shape::Address:
    return concat('[', pattern.name, pattern.parts.empty() ? "" : ", " + describePattern(pattern.parts[0]), ']');
  case OperandPattern::Shape::Pair:
    return pattern.parts[1].optional ? concat(pattern.name, "{|", pattern.parts[1].name, '}')
                                     : concat(pattern.name, '|', pattern.parts[1].name);
  case OperandPattern::Shape::Call: return "{(results), }function{, (arguments)}{, prototype}";
  default: break;
  }
  const bool isVector =
      pattern.vector != OperandPattern::Vector::None && pattern.vector != OperandPattern::Vector::ByModifier;
  return concat(pattern.invertible ? "{!}" : "", pattern.negatable ? "{-}" : "", pattern.name, isVector ? "..." : "",
                pattern.takesSelector ? "{.sel}" : "");
}

} // namespace

const ModifierGroup::Choice* ModifierGroup::find(std::string_view word) const {
  const auto found = std::ranges::find(choices, word, &Choice::word);
  return found == choices.end() ? nullptr : &*found;
}

ir::Type typeOf(const OperandPattern& pattern, const ir::Instruction& instruction) {
  switch (pattern.typing) {
  case OperandPattern::Typing::Numbered: return instruction.type(pattern.number);
  case OperandPattern::Typing::Wide: return typeWith(kindOf(instruction.type()), 2 * bitsOf(instruction.type()));
  case OperandPattern::Typing::Address: return ir::Type::U64;
  case OperandPattern::Typing::Named: break;
  }
  return pattern.type;
}

Row parseRow(std::uint32_t index, const isa::Form& form) {
  Row row{.index = index, .form = &form, .opcode = opcodeOf(form)};
  NotationReader syntax(trim(form.syntax));
  syntax.expect(row.opcode);
  for (bool inName = true; !syntax.done();) {
    inName &= !syntax.take(" ");
    syntax.skipSpaces();
    row.groups.push_back(readGroup(syntax));
    row.groups.back().inName = inName;
  }
  for (NotationReader operands(form.operands); !operands.done();) {
    if (!row.operands.empty())
      operands.expect(",");
    operands.skipSpaces();
    row.operands.push_back(readOperand(operands));
  }
  return row;
}

std::span<const Row> rowsOf(std::string_view opcode) {
  const auto found = opcodeIndex().byOpcode.find(opcode);
  if (found == opcodeIndex().byOpcode.end())
    return {};
  OpcodeRows& entry = found->second;
  std::call_once(entry.parsed, [&] {
    for (const std::uint32_t index : entry.indices)
      entry.rows.push_back(parseRow(index, *isa::allForms()[index]));
  });
  return entry.rows;
}

std::span<const std::string_view> opcodes() { return opcodeIndex().names; }

std::string describeOperands(const Row& row) {
  std::string text;
  for (const OperandPattern& pattern : row.operands) {
    const std::string part = concat(text.empty() ? "" : ", ", describePattern(pattern));
    text += pattern.optional ? concat('{', part, '}') : part;
  }
  return text;
}

} // namespace ptxi::assemble
