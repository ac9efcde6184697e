#include "assemble/matching/notation.h"
#include "repl/manual/manual.h"
#include "repl/manual/summaries.h"
#include "test/unit/repl/dialogue.h"

namespace ptxi::repl {
namespace {

TEST_F(Dialogue, EveryInstructionHasAnExampleThatRuns) {
  for (const std::string_view opcode : assemble::opcodes()) {
    EXPECT_NE(summaryOf(opcode), nullptr) << opcode << " needs a line in repl/manual/summaries.cpp";
    // These end a launch, or need a texture or a surface, which only a program can make.
    if (isAnyOf(opcode, {"trap", "brkpt", "tex", "tld4", "txq", "suld", "sust", "sured", "suq"}))
      continue;
    if (opcode == "clmad") // It came after the version of PTX that a snippet has.
      continue;
    const std::string example = exampleOf(opcode);
    said.clear();
    type(":reset\n" + example);
    EXPECT_TRUE(mentions(example, opcode) && !mentions(said, "error") && !mentions(said, "warning"))
        << opcode << ": " << example << '\n'
        << said;
  }
}

TEST(Manual, ModifiersNarrowTheForms) {
  const std::string text = describeInstruction("cp.async.bulk.tensor");
  EXPECT_TRUE(mentions(text, "the address of a tensor map")) << text;
  EXPECT_FALSE(mentions(text, "wait_all")) << text;
  EXPECT_EQ(describeInstruction("shfl.sideways"), "");
}

} // namespace
} // namespace ptxi::repl
