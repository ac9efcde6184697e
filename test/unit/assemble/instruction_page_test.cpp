// Compares docs/reference/instructions.md with the table. With PTXI_UPDATE=1 the test writes the page instead.

#include "assemble/matching/gates.h"
#include "assemble/matching/notation.h"
#include "isa/table/table.h"
#include "isa/table/unsupported.h"
#include "support/files.h"
#include "support/text.h"

#include <gtest/gtest.h>

#include <cstdlib>

namespace ptxi::assemble {
namespace {

constexpr std::string_view kIntroduction = R"(# Instructions

ptxi runs the instructions on this page. It is generated from the instruction table in `lib/isa`; after changing a row,
run the test `InstructionPage.IsCurrent` with `PTXI_UPDATE=1`.

`.a/b` is a choice of modifiers and braces mark what may be left out. An operand with `...` is a vector. The last column
gives the first PTX version and target; single modifiers that came later follow it. A few combinations within a row are
illegal, and `ptxi as` says which.
)";

std::string describeGate(const ir::Gate& gate) {
  std::string text =
      concat(ir::versionName(gate.version), ", ",
             gate.anyOf != 0 ? listed(ir::featureSetNames(gate.anyOf), "or") + " only" : concat("sm_", gate.sm));
  if (gate.removedInVersion != 0)
    text += concat(", until ", ir::versionName(gate.removedInVersion), " on sm_", gate.removedOnSm);
  return text;
}

std::string describeRow(const Row& row) {
  std::string syntax(row.opcode);
  std::string gates = describeGate(row.form->gate);
  for (const ModifierGroup& group : row.groups) {
    std::string choices;
    for (const ModifierGroup::Choice& choice : group.choices) {
      choices += concat(choices.empty() ? '.' : '/', choice.word);
      if (choice.gate)
        gates += concat("; `.", choice.word, "` ", describeGate(*choice.gate));
    }
    syntax += concat(group.inName ? "" : " ", group.required ? choices : concat('{', choices, '}'));
  }
  std::string operands;
  for (const char c : describeOperands(row))
    operands += c == '|' ? "\\|" : std::string(1, c);
  return concat("| `", syntax, "` | ", operands.empty() ? "" : concat('`', operands, '`'), " | ", gates, " |\n");
}

std::string instructionPage() {
  std::string page(kIntroduction);
  for (const isa::Family& family : isa::families()) {
    page += concat("\n## ", family.title, "\n\n| Instruction | Operands | Since |\n|---|---|---|\n");
    for (const isa::Form& form : family.forms)
      page += describeRow(parseRow(0, form));
  }
  page += "\n## Special registers\n\n| Register | Type | Since |\n|---|---|---|\n";
  for (const ir::SpecialRegister& special : ir::specialRegisters())
    page += concat("| `", special.name, '`', special.count > 1 ? concat(", # from 0 to ", special.count - 1) : "",
                   " | `.", nameOf(special.type), "` | ", describeGate(special.gate), " |\n");
  page +=
      "\n## Outside the subset\n\nThese assemble, and stop only the kernels that can reach them, with exit code 3.\n\n"
      "| What | Opcodes | With one of |\n|---|---|---|\n";
  for (const isa::Unsupported& entry : isa::unsupportedInstructions())
    page += concat("| ", entry.what, " | `", entry.opcodes, "` | ",
                   entry.modifiers.empty() ? "" : concat('`', entry.modifiers, '`'), " |\n");
  return page;
}

TEST(InstructionPage, IsCurrent) {
  const std::string path = PTXI_SOURCE_DIR "/docs/reference/instructions.md";
  if (std::getenv("PTXI_UPDATE") != nullptr) // NOLINT(concurrency-mt-unsafe)
    writeFile(path, instructionPage());
  EXPECT_TRUE(readText(path) == instructionPage()) << "the page is stale; run this test with PTXI_UPDATE=1";
}

} // namespace
} // namespace ptxi::assemble
