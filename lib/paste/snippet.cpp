#include "paste/snippet.h"

#include "support/text.h"

#include <algorithm>
#include <set>
#include <utility>

namespace ptxi::paste {
namespace {

constexpr std::string_view kRegisterPrefix = "%_";
constexpr std::string_view kDecimalDigits = "0123456789";

bool isNameCharacter(char character) {
  return std::isalnum(static_cast<unsigned char>(character)) != 0 || character == '_' || character == '$';
}

std::string_view leadingName(std::string_view text) {
  return text.substr(0, std::ranges::find_if_not(text, isNameCharacter) - text.begin());
}

std::string_view leadingDigits(std::string_view text) { return text.substr(0, text.find_first_not_of(kDecimalDigits)); }

/// nvcc prints an immediate as the signed number of its width.
std::string spellImmediate(Scalar value) {
  if (value.type == ir::Type::Pred)
    return std::to_string(value.bits);
  return std::to_string(Scalar{ir::typeWith(ir::TypeKind::Signed, ir::bitsOf(value.type)), value.bits}.asSigned());
}

/// Something in a template that is not copied as it stands.
struct Directive {
  std::size_t length = 0;
  std::string replacement;
  std::optional<std::string_view> operand; ///< A number or a label.
};

class Substituter {
public:
  explicit Substituter(Paste& paste) : paste_(paste) {}

  Snippet run() {
    for (const Statement& statement : paste_.statements) {
      statement_ = &statement;
      implicitOperand_ = 0;
      Expansion expansion = assignRegisters();
      expansion.isGenerated = statement.isGenerated;
      expansion.range.offset = text_.size();
      fill(expansion);
      expansion.range.length = text_.size() - expansion.range.offset;
      text_.pad("\n");
      snippet_.expansions.push_back(std::move(expansion));
    }
    for (const auto& [name, index] : current_)
      snippet_.registers[index].isFinal = !name.empty();
    snippet_.isCompiled = paste_.isCompiled;
    snippet_.aliases = paste_.aliases;
    snippet_.source = std::move(text_).finish(paste_.source);
    return std::move(snippet_);
  }

private:
  std::uint32_t newRegister(const Operand& operand) {
    std::string stem(kRegisterPrefix);
    for (const char character : operand.name.substr(0, 32))
      stem += isNameCharacter(character) ? character : '_';
    std::string name = stem;
    for (std::size_t number = snippet_.registers.size(); !names_.insert(name).second; ++number)
      name = concat(stem, '_', number);
    const bool isC = statement_->syntax == Statement::Syntax::Percent;
    snippet_.registers.push_back({name, registerTypeOf(operand.constraint), operand, isC});
    return snippet_.registers.size() - 1;
  }

  std::uint32_t inputRegister(const Operand& operand) {
    if (operand.constant)
      return newRegister(operand);
    const auto found = current_.find(operand.name);
    if (found == current_.end())
      return current_[operand.name] = newRegister(operand);
    const OperandRegister held = snippet_.registers[found->second];
    const ir::Type wanted = registerTypeOf(operand.constraint);
    if (held.type == wanted)
      return found->second;
    // Two functions may each have a variable of this name.
    if (operand.declared && held.isCOperand)
      return found->second = newRegister(operand);
    if (held.isCOperand || ir::bitsOf(held.type) != ir::bitsOf(wanted))
      checkOperandType(paste_, operand,
                       ir::isFloat(held.type) ? held.type
                                              : ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(held.type)));
    snippet_.registers[found->second].type = ir::typeWith(ir::TypeKind::Bits, ir::bitsOf(wanted));
    return found->second;
  }

  Expansion assignRegisters() {
    const std::vector<Operand>& operands = statement_->operands;
    Expansion expansion{.registers = std::vector<std::optional<std::uint32_t>>(operands.size())};
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (operands[i].isRegister() && operands[i].isRead())
        expansion.registers[i] = inputRegister(operands[i]);
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (!operands[i].isRead())
        expansion.registers[i] = current_[operands[i].name] = newRegister(operands[i]);
    for (std::size_t i = 0; i < operands.size(); ++i)
      if (const std::optional<std::size_t> output = operands[i].tiedTo)
        tie(expansion, i, *output);
    return expansion;
  }

  void tie(Expansion& expansion, std::size_t input, std::size_t output) {
    const SourceRange range = statement_->operands[input].range;
    const std::optional<std::uint32_t> from = expansion.registers[input];
    const std::optional<std::uint32_t> to = output < input ? expansion.registers[output] : std::nullopt;
    if (!from || !to || statement_->operands[output].isRead())
      paste_.refuse(range, concat("operand ", output, " is no \"=\" output that this could share a register with"));
    const OperandRegister& target = snippet_.registers[*to];
    text_.append(concat("mov.", ir::nameOf(target.type), ' ', target.name, ", ", snippet_.registers[*from].name, ";\n"),
                 range);
    expansion.copies.emplace_back(*from, *to);
    expansion.registers[input] = to;
  }

  void fill(Expansion& expansion) {
    const MappedText& source = statement_->text;
    if (statement_->syntax == Statement::Syntax::Bare) {
      text_.append(source.text(), statement_->range);
      return;
    }
    for (std::uint32_t at = 0; at < source.size();) {
      const std::optional<Directive> directive = directiveAt(at);
      if (!directive) {
        text_.append(source, {at++, 1});
        continue;
      }
      const SourceRange origin = source.originOf({at, static_cast<std::uint32_t>(directive->length)});
      if (directive->operand)
        insertOperand(expansion, findOperand(*directive->operand, origin), origin);
      else
        text_.append(directive->replacement, origin);
      at += directive->length;
    }
  }

  std::size_t findOperand(std::string_view reference, SourceRange origin) const {
    const std::vector<Operand>& operands = statement_->operands;
    if (reference.empty() || leadingDigits(reference) != reference) {
      const auto found = std::ranges::find(operands, reference, &Operand::label);
      if (found == operands.end() || reference.empty())
        paste_.refuse(
            origin,
            concat("no operand is named ", quote(reference),
                   statement_->syntax == Statement::Syntax::Braces ? "; write {{ and }} for PTX's braces" : ""));
      return found - operands.begin();
    }
    const std::size_t number = reference.size() < 8 ? std::stoul(std::string(reference)) : operands.size();
    if (number >= operands.size())
      paste_.refuse(origin, concat("there is no operand ", reference.substr(0, 20), "; the statement has ",
                                   counted(operands.size(), "operand"), ", numbered from 0"));
    return number;
  }

  void insertOperand(Expansion& expansion, std::size_t index, SourceRange origin) {
    const Operand& operand = statement_->operands[index];
    expansion.uses.push_back({text_.size(), index});
    if (const std::optional<std::uint32_t> held = expansion.registers[index])
      text_.append(snippet_.registers[*held].name, origin);
    else if (operand.constraint == 'C')
      text_.append(operand.text, origin);
    else if (operand.constant && !ir::isFloat(operand.constant->type))
      text_.append(spellImmediate(*operand.constant), origin);
    else
      paste_.refuse(operand.range, "\"n\" takes a constant integer");
  }

  std::optional<Directive> directiveAt(std::uint32_t at) {
    const std::string_view rest = statement_->text.text().substr(at);
    switch (statement_->syntax) {
    case Statement::Syntax::Basic: return rest[0] == '%' ? checkBasic(rest, at) : std::nullopt;
    case Statement::Syntax::Percent: return rest[0] == '%' ? percentDirective(rest, at) : std::nullopt;
    case Statement::Syntax::Dollar: return rest[0] == '$' ? dollarDirective(rest) : std::nullopt;
    case Statement::Syntax::Labelled: return labelDirective(rest);
    default: return braceDirective(rest);
    }
  }

  SourceRange originAt(std::uint32_t at, std::size_t length) const {
    return statement_->text.originOf({at, static_cast<std::uint32_t>(length)});
  }

  bool isInComment(std::uint32_t at) const {
    const std::string_view before = statement_->text.text().substr(0, at);
    return before.find("//", before.rfind('\n') + 1) != std::string_view::npos;
  }

  std::optional<Directive> checkBasic(std::string_view rest, std::uint32_t at) const {
    if (rest.starts_with("%%") && !isInComment(at))
      paste_.refuse(
          originAt(at, 2),
          "an asm with no colon is copied as it stands, so ptxas would see both signs; write one %, or add a colon");
    if (!leadingDigits(rest.substr(1)).empty() && !isInComment(at))
      paste_.refuse(originAt(at, 2), "this asm has no operands");
    return std::nullopt;
  }

  std::optional<Directive> percentDirective(std::string_view rest, std::uint32_t at) {
    const bool hasOperands = !statement_->operands.empty();
    if (rest.starts_with("%%") && !hasOperands && !std::exchange(notedPercent_, true))
      paste_.remark(Severity::Note, originAt(at, 2),
                    "nvcc leaves both signs in an asm with no operands, so ptxas would refuse this");
    if (rest.starts_with("%%"))
      return Directive{2, "%"};
    if (rest.starts_with("%="))
      return Directive{2, std::to_string(snippet_.expansions.size())};
    if (const std::string_view number = leadingDigits(rest.substr(1)); !number.empty())
      return Directive{1 + number.size(), "", number};
    if (rest.starts_with("%[") && rest.find(']') != std::string_view::npos)
      return Directive{rest.find(']') + 1, "", rest.substr(2, rest.find(']') - 2)};
    const std::string_view name = leadingName(rest.substr(1));
    if (hasOperands && name.size() > 1 && !leadingDigits(name.substr(1)).empty())
      paste_.refuse(originAt(at, name.size() + 1), concat("nvcc reads '%", name, "' as an operand with the modifier '",
                                                          name[0], "'; write '%%", name, "' for a register"));
    if (!name.empty() && !isInComment(at) && !std::exchange(notedPercent_, true))
      paste_.remark(Severity::Note, originAt(at, name.size() + 1),
                    concat("nvcc takes '%", name, "', but clang needs '%%", name, '\''));
    return std::nullopt;
  }

  std::optional<Directive> dollarDirective(std::string_view rest) const {
    if (rest.starts_with("$$"))
      return Directive{2, "$"};
    if (rest.starts_with("${:uid}"))
      return Directive{7, std::to_string(snippet_.expansions.size())};
    if (const std::string_view number = leadingDigits(rest.substr(1)); !number.empty())
      return Directive{1 + number.size(), "", number};
    if (rest.starts_with("${") && rest.find('}') != std::string_view::npos)
      return Directive{rest.find('}') + 1, "", leadingDigits(rest.substr(2))};
    return std::nullopt;
  }

  static std::optional<Directive> labelDirective(std::string_view rest) {
    const std::size_t end = rest.starts_with("{$") ? rest.find('}') : std::string_view::npos;
    return end == std::string_view::npos ? std::nullopt
                                         : std::optional(Directive{end + 1, "", rest.substr(2, end - 2)});
  }

  std::optional<Directive> braceDirective(std::string_view rest) {
    if (rest.starts_with("{{") || rest.starts_with("}}"))
      return Directive{2, std::string(1, rest[0])};
    if (rest[0] != '{')
      return std::nullopt;
    const std::string_view field = rest.substr(1, rest.find('}') - 1);
    const std::string_view reference = trim(field.substr(0, field.find(':')));
    if (reference.empty())
      implicitNumber_ = std::to_string(implicitOperand_++);
    return Directive{std::min(field.size() + 2, rest.size()), "", reference.empty() ? implicitNumber_ : reference};
  }

  Paste& paste_;
  Snippet snippet_;
  MappedText text_;
  std::map<std::string, std::uint32_t> current_; ///< The register that holds each variable now.
  std::set<std::string> names_;
  const Statement* statement_ = nullptr;
  std::size_t implicitOperand_ = 0;
  std::string implicitNumber_;
  bool notedPercent_ = false;
};

} // namespace

std::string Snippet::withOperandNames(std::string_view text) const {
  std::string result;
  for (std::size_t at = 0; (at = text.find('%')) != std::string_view::npos;) {
    const std::string_view name = text.substr(at, 1 + leadingName(text.substr(at + 1)).size());
    const auto found = std::ranges::find(registers, name, &OperandRegister::name);
    result += text.substr(0, at);
    const auto alias = aliases.find(name);
    result += alias != aliases.end()                                    ? alias->second
              : found == registers.end() || found->operand.name.empty() ? name
                                                                        : found->operand.name;
    text.remove_prefix(at + name.size());
  }
  return result += text;
}

Snippet substitute(Paste& paste) { return Substituter(paste).run(); }

} // namespace ptxi::paste
