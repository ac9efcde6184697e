#include "paste/mistakes.h"

#include "support/text.h"

#include <algorithm>
#include <set>

namespace ptxi::paste {
namespace {

bool readsRegister(const ir::Instruction& instruction, std::uint32_t index) {
  return std::ranges::count(instruction.registersRead(), index, &ir::Operand::index) != 0;
}

bool writesRegister(const ir::Instruction& instruction, std::uint32_t index) {
  return std::ranges::count(instruction.registersWritten(), index, &ir::Operand::index) != 0;
}

/// The stem of the names that nvcc gives to the registers of a constraint.
std::string_view compilerStem(char constraint) {
  switch (constraint) {
  case 'h': return "%rs";
  case 'r': return "%r";
  case 'l': return "%rd";
  case 'f': return "%f";
  case 'd': return "%fd";
  default: return {};
  }
}

/// Examines one statement.
class MistakeFinder {
public:
  MistakeFinder(const Paste& paste, const Snippet& snippet, AssembledSnippet assembled, std::size_t index,
                std::vector<Diagnostic>& warnings)
      : paste_(paste), snippet_(snippet), assembled_(assembled), statement_(paste.statements[index]),
        expansion_(snippet.expansions[index]), warnings_(warnings) {
    const std::vector<ir::Instruction>& body = assembled.function.body;
    const auto from = [&](std::uint32_t offset) {
      return std::ranges::partition_point(
          body, [&](const ir::Instruction& one) { return one.range.offset < offset + assembled.offset; });
    };
    body_ = {from(expansion_.range.offset), from(expansion_.range.end())};
  }

  void checkCarry(CarrySource& carry) {
    std::optional<Location>& looseCarry = carry.looseStatement;
    bool isOurs = false;
    for (const ir::Instruction& instruction : body_) {
      if (!isOurs && looseCarry && instruction.effects->readsCarry) {
        warnings_.push_back({Severity::Warning,
                             *looseCarry,
                             "this asm sets the carry for a later one, but is not volatile: nvcc deletes it if its "
                             "result is unused, and may move it",
                             {{locate(instruction.range),
                               "this would then read a carry that nobody set; make both volatile, or join them"}}});
        looseCarry.reset();
      }
      const bool subtracts = instruction.operandIn(ir::Role::Subtracted) != nullptr;
      if (instruction.effects->readsCarry && carry.isBorrow == !subtracts)
        warnings_.push_back(
            {Severity::Warning, locate(instruction.range),
             concat("this takes ",
                    subtracts ? "the carry of an addition for a borrow" : "the borrow of a subtraction for a carry",
                    "; a GPU keeps a borrow inverted, so it gets the opposite of what the PTX manual says")});
      if (instruction.effects->writesCarry) {
        carry.isBorrow = subtracts;
        isOurs = true;
        looseCarry = statement_.isVolatile ? std::nullopt : std::optional(paste_.source->locate(statement_.range));
      }
    }
  }

  void checkOperands() {
    // Nothing says what an instruction outside the subset writes.
    if (std::ranges::count(body_, ir::Instruction::kNone, &ir::Instruction::form) != 0)
      return;
    for (std::size_t i = 0; i < statement_.operands.size(); ++i) {
      const std::optional<std::uint32_t> held = expansion_.registers[i];
      if (!held || statement_.operands[i].tiedTo)
        continue;
      if (statement_.operands[i].access == Operand::Access::Out)
        checkOutput(i, *held);
      else if (statement_.operands[i].access == Operand::Access::In)
        checkInput(i, *held);
    }
  }

  /// An input that the template never names is the usual sign of operands that are numbered wrongly.
  void checkUnusedOperands() {
    for (std::size_t i = 0; i < statement_.operands.size() && !body_.empty(); ++i) {
      const Operand& operand = statement_.operands[i];
      if (operand.access == Operand::Access::In && !operand.tiedTo &&
          std::ranges::count(expansion_.uses, i, &OperandUse::operand) == 0)
        warnings_.push_back({Severity::Note, paste_.source->locate(operand.range),
                             concat("operand ", statement_.syntax == Statement::Syntax::Percent ? "%" : "", i, ", ",
                                    quote(operand.name), ", is never used; check the numbers in the template")});
    }
  }

  /// A function is inlined at each call, so the names that it declares for good would be declared twice.
  void checkUnscoped() {
    const std::string_view text = snippet_.source->text().substr(0, expansion_.range.end());
    const std::string_view own = text.substr(expansion_.range.offset);
    if (!statement_.isInFunction || (!mentions(own, ".reg") && !mentions(own, ":")))
      return;
    const std::vector<Token> tokens = tokenize(text, Language::C);
    int depth = 0;
    for (std::size_t i = 0; i < tokens.size(); ++i) {
      depth += int{tokens[i].is("{")} - int{tokens[i].is("}")};
      const bool declares = tokens[i].is(".") && tokenAt(tokens, i + 1).is("reg");
      const bool labels =
          tokens[i].is(Token::Kind::Name) && tokenAt(tokens, i + 1).is(":") && !mentions(statement_.text.text(), "%=");
      if (depth == 0 && tokens[i].offset >= expansion_.range.offset && (declares || labels))
        return warnings_.push_back({Severity::Warning, snippet_.source->locate(tokens[i].range()),
                                    concat("this ", labels ? "label" : "declaration",
                                           " is outside braces, so ptxas refuses a kernel "
                                           "that calls the function twice; put { } around the asm")});
    }
  }

  void checkCapture() {
    const std::vector<Token> tokens = tokenize(snippet_.source->text(expansion_.range), Language::C);
    bool declares = false;
    for (std::size_t i = 0; i + 1 < tokens.size() && statement_.syntax != Statement::Syntax::Bare; ++i) {
      declares = (declares || (tokens[i].is(".") && tokens[i + 1].is("reg"))) && !tokens[i].is(";");
      if (!declares || !tokens[i].is("%"))
        continue;
      const std::string name = concat('%', tokens[i + 1].text);
      const std::string stem = name.substr(0, name.find_last_not_of("0123456789") + 1);
      const auto victim = std::ranges::find(statement_.operands, stem,
                                            [](const Operand& operand) { return compilerStem(operand.constraint); });
      if (victim != statement_.operands.end() && (name != stem || tokenAt(tokens, i + 2).is("<")))
        warnings_.push_back({Severity::Warning,
                             snippet_.source->locate(
                                 {expansion_.range.offset + tokens[i].offset, static_cast<std::uint32_t>(name.size())}),
                             concat("the compiler names its own registers ", stem, "1, ", stem,
                                    "2 and so on, so this declaration can capture the operands; choose another name"),
                             {{paste_.source->locate(victim->range),
                               "on a GPU this operand may then be your register instead; ptxi keeps them apart"}}});
    }
  }

private:
  Location locate(SourceRange range) const {
    return snippet_.source->locate({range.offset - assembled_.offset, range.length});
  }

  /// Whether every lane writes the register, if not under one guard then under its opposite.
  bool isAlwaysWritten(std::uint32_t held) const {
    std::set<std::pair<std::uint32_t, bool>> guards;
    for (const ir::Instruction& instruction : body_) {
      if (!writesRegister(instruction, held))
        continue;
      if (!instruction.guarded() || guards.contains({instruction.guard, !instruction.guardNegated}))
        return true;
      guards.emplace(instruction.guard, instruction.guardNegated);
    }
    return false;
  }

  void checkOutput(std::size_t index, std::uint32_t held) {
    const Operand& operand = statement_.operands[index];
    const auto writer =
        std::ranges::find_if(body_, [&](const ir::Instruction& one) { return writesRegister(one, held); });
    const auto reader =
        std::ranges::find_if(body_, [&](const ir::Instruction& one) { return readsRegister(one, held); });
    const bool readsFirst =
        reader != body_.end() && reader <= writer && reader->effects->async != ir::AsyncClass::GroupProduct;
    const bool isTied = std::ranges::count(statement_.operands, index, &Operand::tiedTo) != 0;
    if (isTied || operand.name.empty() || (!readsFirst && isAlwaysWritten(held)))
      return;
    const std::string_view fault = readsFirst              ? "is read before it is written"
                                   : writer == body_.end() ? "is never written"
                                                           : "is written only under a guard";
    Diagnostic warning{Severity::Warning, paste_.source->locate(operand.range),
                       concat(quote(operand.name), ' ', fault, ", but an output drops the value that it had",
                              readsFirst || writer == body_.end() ? "" : ", so the other lanes get an undefined one")};
    if (statement_.syntax == Statement::Syntax::Percent)
      warning.message += concat("; use \"+", operand.constraint, '"');
    if (operand.assignedAt)
      warning.notes.push_back({paste_.source->locate(*operand.assignedAt), "the compiler drops this assignment"});
    warnings_.push_back(std::move(warning));
  }

  void checkInput(std::size_t index, std::uint32_t held) {
    const Operand& operand = statement_.operands[index];
    const auto writer =
        std::ranges::find_if(body_, [&](const ir::Instruction& one) { return writesRegister(one, held); });
    if (writer == body_.end())
      return;
    std::size_t twin = 0;
    while (twin < index && expansion_.registers[twin] != held)
      ++twin;
    if (twin == index) {
      warnings_.push_back({Severity::Warning,
                           locate(writer->range),
                           concat("this writes to the input ", quote(operand.name),
                                  ", which changes it for later code behind the compiler's back"),
                           {{paste_.source->locate(operand.range),
                             "copy it to a register of your own first, or make it an output too"}}});
      return;
    }
    const auto laterUse = std::ranges::find_if(expansion_.uses, [&](OperandUse use) {
      return use.operand == index && use.offset + assembled_.offset >= writer->range.end();
    });
    if (laterUse != expansion_.uses.end() && statement_.operands[twin].isWritten())
      warnings_.push_back({Severity::Warning,
                           snippet_.source->locate({laterUse->offset, 2}),
                           concat("operands ", twin, " and ", index, " are both ", quote(operand.name),
                                  " and share one register, so this reads the new value"),
                           {{locate(writer->range), "it was written here; copy it to a register of your own first"}}});
  }

  const Paste& paste_;
  const Snippet& snippet_;
  AssembledSnippet assembled_;
  const Statement& statement_;
  const Expansion& expansion_;
  std::span<const ir::Instruction> body_;
  std::vector<Diagnostic>& warnings_;
};

} // namespace

std::vector<Diagnostic> findSwallowedLiterals(const Paste& paste) {
  std::vector<Diagnostic> warnings;
  for (const Statement& statement : paste.statements) {
    const std::string_view text = statement.text.text();
    for (std::size_t start = text.find("//"), end = 0; start != std::string_view::npos; start = text.find("//", end)) {
      end = std::min(text.find('\n', start), text.size());
      const auto boundary = std::ranges::upper_bound(statement.literalEnds, start + 1);
      if (boundary == statement.literalEnds.end() || *boundary >= end ||
          trim(text.substr(*boundary, end - *boundary)).empty())
        continue;
      const auto locate = [&](std::size_t from, std::size_t to) {
        return paste.source->locate(
            statement.text.originOf({static_cast<std::uint32_t>(from), static_cast<std::uint32_t>(to - from)}));
      };
      warnings.push_back({Severity::Warning,
                          locate(start, *boundary),
                          "this comment has no \\n, so it swallows the next literal",
                          {{locate(*boundary, end), "this is part of the comment, and does not run"}}});
    }
  }
  return warnings;
}

std::vector<Diagnostic> findMistakes(const Paste& paste, const Snippet& snippet, AssembledSnippet assembled,
                                     CarrySource& carry) {
  std::vector<Diagnostic> warnings;
  for (std::size_t i = 0; i < paste.statements.size(); ++i) {
    MistakeFinder finder(paste, snippet, assembled, i, warnings);
    finder.checkCarry(carry);
    finder.checkOperands();
    finder.checkUnusedOperands();
    finder.checkCapture();
    finder.checkUnscoped();
  }
  return warnings;
}

} // namespace ptxi::paste
