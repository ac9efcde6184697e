#include "repl/snippet/outline.h"

#include "assemble/matching/notation.h"
#include "grammar/parser.h"
#include "support/text.h"

#include <algorithm>
#include <numeric>

namespace ptxi::repl {
namespace {

using grammar::Kind;
using grammar::Node;

void outlineDeclaration(Outline& outline, const Node& statement, SourceRange range) {
  std::string qualifiers;
  for (const Node& part : statement) {
    if (part.kind == Kind::Qualifier)
      qualifiers += concat(part.text, ' ');
    else if (part.kind == Kind::Declarator)
      outline.declarations.push_back({{std::string(part.first().text), concat(qualifiers, part.text, ';'),
                                       qualifiers.starts_with(".reg"), part.find(Kind::Range) != nullptr},
                                      outline.openScopes.back(),
                                      range});
  }
}

bool takesLabel(std::string_view mnemonic) {
  const std::string opcode = ir::Mnemonic::parse(grammar::withoutGaps(mnemonic)).opcode;
  return std::ranges::any_of(assemble::rowsOf(opcode), [](const assemble::Row& row) {
    return !row.operands.empty() && row.operands[0].shape == assemble::OperandPattern::Shape::Label;
  });
}

void outlineInstruction(Outline& outline, const Node& statement) {
  for (const Node& node : std::span(&statement, statement.size))
    if (node.kind == Kind::Name)
      outline.names.emplace(node.text);
  const Node* mnemonic = statement.find(Kind::Mnemonic);
  if (const Node* target = statement.find(Kind::Name); target != nullptr && takesLabel(mnemonic->text))
    outline.branchTargets.emplace(target->text);
}

} // namespace

bool Outline::declares(std::string_view name, std::optional<std::size_t> scope) const {
  return std::ranges::any_of(declarations, [&](const Declaration& declaration) {
    return declaration.scope == scope.value_or(declaration.scope) &&
           (declaration.declared.name == name || declaration.declared.covers(name));
  });
}

Outline outlineOf(const SourceFile& snippet, std::size_t openScopes) {
  Outline outline{.openScopes = std::vector<std::size_t>(openScopes)};
  std::iota(outline.openScopes.begin(), outline.openScopes.end(), 0);
  std::size_t nextScope = openScopes;
  grammar::Parser parser(snippet.text());
  try {
    while (const Node* statement = parser.next()) {
      const SourceRange range = rangeWithin(snippet.text(), statement->text);
      outline.hasBraces |= statement->kind == Kind::OpenScope || statement->kind == Kind::CloseScope;
      switch (statement->kind) {
      case Kind::OpenScope: outline.openScopes.push_back(nextScope++); break;
      case Kind::Function:
        outline.openScopes.insert(outline.openScopes.end(), statement->find(Kind::Body) != nullptr ? 1 : 0,
                                  nextScope++);
        break;
      case Kind::CloseScope:
        if (outline.openScopes.size() == 1)
          throw Error(Status::Invalid, "this closes no scope", snippet.locate(range));
        outline.openScopes.pop_back();
        break;
      case Kind::Label: outline.labels.emplace(statement->first().text); break;
      case Kind::Declaration: outlineDeclaration(outline, *statement, range); break;
      case Kind::Instruction: outlineInstruction(outline, *statement); break;
      default: break;
      }
    }
  } catch (const grammar::SyntaxError&) {
    outline.isWhole = false;
  }
  return outline;
}

} // namespace ptxi::repl
