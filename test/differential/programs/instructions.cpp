#include "test/differential/programs/instructions.h"

#include "assemble/assemble.h"
#include "assemble/matching/notation.h"
#include "isa/table/families.h"
#include "support/text.h"
#include "test/recorded/harness/recording.h"

#include <algorithm>

namespace ptxi::differential {
namespace {

using assemble::OperandPattern;
using ir::Type;

const std::vector<assemble::Row>& registerRows() {
  static const std::vector<assemble::Row> rows = [] {
    std::vector<assemble::Row> all;
    // Integer arithmetic and logic count twice, because they have few rows and feed all else.
    for (const auto family : {isa::integerForms, isa::integerForms, isa::carryForms, isa::logicForms, isa::logicForms,
                              isa::bitForms, isa::videoForms, isa::floatForms, isa::halfForms, isa::compareForms,
                              isa::convertForms, isa::approximateForms})
      for (const isa::Form& form : family())
        all.push_back(assemble::parseRow(0, form));
    return all;
  }();
  return rows;
}

bool isOneOf(std::string_view word, std::initializer_list<std::string_view> words) {
  return std::ranges::find(words, word) != words.end();
}

ir::Mnemonic randomMnemonic(Choices& choose, const assemble::Row& row) {
  std::string text(row.opcode);
  for (const assemble::ModifierGroup& group : row.groups) {
    // Without a rounding mode, ptxas may fuse a product into a sum.
    const bool pinsRounding = isOneOf(row.opcode, {"add", "sub", "mul"}) && group.find("rn") != nullptr;
    const bool favoursNearest = group.find("rn") != nullptr && choose.oneIn(2);
    if (group.required || pinsRounding || choose.oneIn(2))
      text += concat('.', favoursNearest ? "rn" : group.choices[choose.below(group.choices.size())].word);
  }
  return ir::Mnemonic::parse(text);
}

/// One attempt at an instruction. The row's check may still refuse it.
class Draft {
public:
  Draft(Choices& choose, const assemble::Row& row)
      : choose_(choose), row_(row), mnemonic_(randomMnemonic(choose, row)) {}

  Effect write(std::string_view guard) {
    if (isOneOf(row_.opcode, {"addc", "subc", "madc"}))
      before_ = concat(row_.opcode == "subc" ? "sub" : "add", ".cc.u32 %u, ", choose_.readable(32), ", ",
                       choose_.readable(32), "; ");
    std::string operands;
    for (const OperandPattern& pattern : row_.operands)
      if (!pattern.optional || choose_.oneIn(2))
        operands += concat(operands.empty() ? " " : ", ", operand(pattern));
    // ptxas miscompiles these under a guard.
    if (isOneOf(row_.opcode, {"set", "testp", "ex2", "tanh"}))
      guard = "";
    return {concat(before_, guard, mnemonic_.text, operands, ';', after_), written_};
  }

private:
  Type typeOf(const OperandPattern& pattern) const {
    if (pattern.typing == OperandPattern::Typing::Named)
      return pattern.type;
    const Type type = mnemonic_.types.at(pattern.number);
    return pattern.typing == OperandPattern::Typing::Wide ? ir::typeWith(ir::kindOf(type), 2 * ir::bitsOf(type)) : type;
  }

  unsigned widthOf(const OperandPattern& pattern) {
    const unsigned bits = ir::bitsOf(typeOf(pattern));
    // ptxas leaves the top of a wider register undefined after cvt.pack.
    if (pattern.widerWillDo && !ir::isFloat(typeOf(pattern)) && !mnemonic_.text.starts_with("cvt.pack") &&
        choose_.oneIn(4))
      return std::max(bits, 16U << choose_.below(3));
    return bits == 1 ? 1 : std::max(bits, 16U);
  }

  std::string operand(const OperandPattern& pattern) {
    if (pattern.shape == OperandPattern::Shape::Pair) {
      const std::string first = destination(pattern.parts[0]);
      return pattern.parts[1].optional && choose_.oneIn(2) ? first : concat(first, '|', destination(pattern.parts[1]));
    }
    const std::string text = pattern.written ? destination(pattern) : source(pattern);
    return pattern.takesSelector && text.find('%') != std::string::npos ? text + selector(pattern.written) : text;
  }

  std::string destination(const OperandPattern& pattern) {
    const unsigned bits = widthOf(pattern);
    std::string name = choose_.variable(bits);
    while (!written_.empty() && name == written_.back().name)
      name = choose_.variable(bits);
    written_.push_back({name, bits});
    // Which NaN comes out depends on the order in which ptxas places operands, and on what it simplifies.
    if (const Type type = typeOf(pattern);
        type == Type::F16 || type == Type::BF16 || type == Type::F32 || type == Type::F64)
      after_ += concat(" setp.nan.", nameOf(type), " %q, ", name, ", ", name, "; selp.b", bits, ' ', name, ", -1, ",
                       name, ", %q;");
    return name;
  }

  std::string source(const OperandPattern& pattern) {
    const Type type = typeOf(pattern);
    const unsigned bits = widthOf(pattern);
    const bool first = sources_++ == 0;
    if (pattern.takes == OperandPattern::Takes::Immediate)
      return concat(choose_.below(256));
    const std::string name = choose_.readable(bits);
    if (isOneOf(row_.opcode, {"div", "rem"}) && !ir::isFloat(type) && !first)
      return scratch("or", name, bits, 2);
    if (pattern.range || (row_.opcode == "fns" && pattern.name == "base"))
      return scratch("and", name, bits, pattern.range ? pattern.range->second : 31);
    // At most one immediate, since ptxas would compute a constant result by its own rules. So it would the
    // reciprocal in an approximate division.
    const bool approximates = mnemonic_.text.starts_with("div.approx") || mnemonic_.text.starts_with("div.full");
    if (!first && !hasImmediate_ && !approximates && pattern.takes == OperandPattern::Takes::Either && choose_.oneIn(5))
      return immediate(type);
    return concat(pattern.invertible && choose_.oneIn(3)  ? "!"
                  : pattern.negatable && choose_.oneIn(4) ? "-"
                                                          : "",
                  name);
  }

  /// A copy of the register, forced into the range in which the instruction is defined.
  std::string scratch(std::string_view operation, const std::string& name, unsigned bits, std::int64_t mask) {
    std::string copy = bits == 16 ? "%s" : bits == 64 ? "%w" : before_.empty() ? "%t" : "%u";
    before_ += concat(operation, ".b", bits, ' ', copy, ", ", name, ", ", mask, "; ");
    return copy;
  }

  std::string immediate(Type type) {
    hasImmediate_ = true;
    const unsigned bits = ir::bitsOf(type);
    // ptxas cuts the immediate count of a 16-bit shift to 16 bits.
    const bool narrowShift = isOneOf(row_.opcode, {"shl", "shr"}) && ir::bitsOf(mnemonic_.types[0]) == 16;
    const std::string digits = hex(choose_.value(narrowShift ? 16 : bits), bits / 4).substr(2);
    return concat(type == Type::F32 ? "0f" : type == Type::F64 ? "0d" : "0x", digits);
  }

  std::string selector(bool written) {
    const char parts = row_.opcode.back();
    if (parts != '2' && parts != '4')
      return written && choose_.oneIn(2) ? "" : choose_.word("||.b0|.b1|.b2|.b3|.h0|.h1");
    const unsigned count = parts - '0';
    std::string digits;
    for (unsigned part = count; part-- > 0;)
      digits += written ? (choose_.oneIn(2) ? concat(part) : "") : concat(choose_.below(2 * count));
    // .b1024 would be read as a type.
    return digits.empty() || digits == "1024" || choose_.oneIn(3) ? "" : concat(count == 2 ? ".h" : ".b", digits);
  }

  Choices& choose_;
  const assemble::Row& row_;
  ir::Mnemonic mnemonic_;
  std::string before_;
  std::string after_;
  std::vector<Written> written_;
  unsigned sources_ = 0;
  bool hasImmediate_ = false;
};

/// The first two let the other half of a pair show when their result is widened. With the last in a kernel, faults of
/// the optimiser stay when it is switched off, so that they cannot be set apart.
bool tripsPtxas(const std::string& code) {
  const auto holds = [&](std::string_view text) { return code.find(text) != std::string::npos; };
  return (code.starts_with("set.") && (holds(".f16.f16 ") || holds(".bf16.bf16 "))) || holds("madc.hi.sat");
}

bool assembles(const std::string& code) {
  constexpr std::string_view kDeclarations = ".reg .pred %q, %p<9>, %pk<9>; .reg .b16 %s, %h<9>, %hk<9>;"
                                             ".reg .b32 %t, %u, %r<9>, %rk<9>; .reg .b64 %w, %d<9>, %dk<9>;";
  try {
    assemble::assemble(std::make_shared<SourceFile>(
        "draft", concat(recording::kModuleHeader, ".entry draft() {", kDeclarations, code, "}")));
    return true;
  } catch (const Error&) {
    return false;
  }
}

} // namespace

Effect randomInstruction(Choices& choose, std::string_view guard) {
  constexpr int kAttemptsAtARow = 8;
  for (;;) {
    const assemble::Row& row = registerRows()[choose.below(registerRows().size())];
    for (int attempt = 0; attempt < kAttemptsAtARow; ++attempt)
      if (Effect effect = Draft(choose, row).write(guard); !tripsPtxas(effect.code) && assembles(effect.code))
        return effect;
  }
}

} // namespace ptxi::differential
