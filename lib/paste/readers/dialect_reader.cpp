#include "paste/readers/dialect_reader.h"

#include "support/text.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>

namespace ptxi::paste {

std::vector<CallArgument> DialectReader::argumentsAt(const Token& bracket) const {
  std::vector<CallArgument> arguments;
  for (const auto& [keyword, value] : grammar::host::parseArguments(*paste_.source, bracket.offset, language_))
    arguments.push_back({paste_.source->text(keyword), tokensIn(tokens_, value)});
  return arguments;
}

Tokens DialectReader::assignedTo(std::string_view name, const Token& before) const {
  for (std::size_t i = &before - tokens_.data(); i-- > 0;) {
    if (!tokens_[i].is(name) || !(tokens_[i].startsLine || isAnyOf(at(i - 1).text, {"let", "mut", "const"})))
      continue;
    std::size_t start = i + 1;
    while (at(i + 1).is(":") && start < tokens_.size() && !tokens_[start].startsLine &&
           !isAnyOf(at(start).text, {"=", ";"}))
      ++start;
    if (!at(start++).is("="))
      continue;
    std::size_t end = start;
    while (end < tokens_.size() && !tokens_[end].is(";") && (end == start || !tokens_[end].startsLine))
      end = opensBracket(tokens_[end]) ? closingOf(tokens_, end) + 1 : end + 1;
    if (end <= static_cast<std::size_t>(&before - tokens_.data()))
      return Tokens(tokens_).subspan(start, end - start);
  }
  return {};
}

void DialectReader::bind(Operand& operand, Tokens value) const {
  operand.name = language_ == Language::Llvm ? std::string(textOf(value)) : variableName(textOf(value));
  operand.expression = textOf(value);
  operand.range = rangeOf(value);
  if (!operand.isRead() || (operand.constant = evaluate(value, {}).value) || value.empty())
    return;
  const Tokens assigned = assignedTo(operand.name, value[0]);
  for (const Statement& earlier : llvm::reverse(paste_.statements))
    if (std::ranges::count(earlier.operands, operand.name, &Operand::name) != 0) {
      if (!assigned.empty() && assigned[0].offset > earlier.range.offset)
        paste_.skip(rangeOf(assigned), concat("this code is skipped; it would have changed ", quote(operand.name)));
      return;
    }
  if (!assigned.empty()) {
    operand.assignedAt = rangeOf(assigned);
    operand.initialiser = textOf(assigned);
  }
}

std::vector<Operand> DialectReader::operandsOf(std::string_view constraints, SourceRange range) const {
  std::vector<Operand> operands;
  for (std::string_view part : split(constraints, ',')) {
    part = trim(part);
    if (part.empty() || part.starts_with('~'))
      continue;
    Operand operand{.name = concat('$', operands.size()), .range = range};
    operand.access = part.starts_with('=') || part.starts_with('+') ? Operand::Access::Out : Operand::Access::In;
    const std::string_view letters = part.substr(std::min(part.find_first_not_of("=+&"), part.size()));
    const std::optional<Scalar> tie = parseLiteral(letters);
    if (tie && tie->bits < operands.size()) {
      operand.tiedTo = tie->bits;
      operand.constraint = operands[tie->bits].constraint;
    } else if (isAnyOf(letters, {"b", "c", "h", "r", "l", "N", "q", "f", "d", "n", "i"})) {
      operand.constraint = letters == "c" ? 'h' : letters == "N" ? 'l' : letters == "i" ? 'n' : letters[0];
    } else {
      paste_.refuse(range, concat("unknown constraint ", quote(part)));
    }
    operands.push_back(std::move(operand));
  }
  return operands;
}

std::span<Operand> DialectReader::outputsOf(Statement& statement) {
  return {statement.operands.begin(), std::ranges::find_if(statement.operands, &Operand::isRead)};
}

std::span<Operand> DialectReader::inputsOf(Statement& statement) {
  return std::span(statement.operands).subspan(outputsOf(statement).size());
}

bool DialectReader::distribute(std::span<Operand> operands, const std::vector<Tokens>& values) const {
  if (values.empty() || operands.size() % values.size() != 0)
    return false;
  const std::size_t share = operands.size() / values.size();
  for (std::size_t i = 0; i < operands.size(); ++i) {
    bind(operands[i], values[i / share]);
    if (share > 1)
      operands[i].expression = operands[i].name += concat('[', i % share, ']');
  }
  return true;
}

} // namespace ptxi::paste
