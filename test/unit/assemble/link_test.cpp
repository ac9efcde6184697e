#include "ir/print.h"
#include "judge.h"

#include <gmock/gmock.h>

namespace ptxi::assemble {
namespace {

using testing::HasSubstr;
using testing::Not;

Verdict linked(std::initializer_list<const char*> units) {
  std::string text;
  for (const char* unit : units)
    text.append(".version 8.0\n.target sm_80\n.address_size 64\n").append(unit).append("\n");
  return judge(text, {.links = true});
}

constexpr const char* kCaller = ".extern .func f(.param .b32 x); .extern .global .u32 v;\n"
                                ".visible .entry k() { .reg .b32 r; ld.global.u32 r, [v]; call f, (r); }";

TEST(Link, UsesReferToTheDefinitions) {
  const Verdict verdict = linked({kCaller, ".visible .global .u32 v = 7; .visible .func f(.param .u32 y) { ret; }"});
  ASSERT_TRUE(verdict.module) << verdict.message;
  const ir::Module& module = *verdict.module;
  ASSERT_EQ(module.functions.size(), 2U);
  const std::vector<ir::Instruction>& body = module.functions[0].body;
  EXPECT_EQ(module.variables.at(body[0].operands[1].elements[0].index).initialiser.at(0), 7);
  const ir::Function& callee = module.functions.at(body[1].operands[1].index);
  EXPECT_TRUE(callee.hasBody);
  EXPECT_EQ(module.variables.at(callee.parameters[0].index).name, "y");
  EXPECT_EQ(judge(ir::printPtx(module)).message, "");
}

TEST(Link, AStrongDefinitionBeatsWeakOnes) {
  const Verdict verdict = linked({".weak .func f() { brkpt; } .weak .global .u32 v = 11;",
                                  ".visible .func f() { exit; } .common .global .b8 c[4];",
                                  ".weak .func f() { trap; } .weak .global .u32 v = 11; .common .global .b8 c[12];"});
  ASSERT_TRUE(verdict.module) << verdict.message;
  EXPECT_THAT(ir::printPtx(*verdict.module),
              AllOf(HasSubstr("exit"), HasSubstr("c[12]"), Not(HasSubstr("trap")), Not(HasSubstr("brkpt"))));
  EXPECT_EQ(verdict.module->variables.size(), 2U);
}

TEST(Link, ACommonVariableMustFitItsDefinitionInEitherOrder) {
  EXPECT_TRUE(linked({".visible .global .b8 c[8];", ".common .global .b8 c[4];"}).module);
  EXPECT_TRUE(linked({".common .global .b8 c[4];", ".visible .global .b8 c[8];"}).module);
  EXPECT_FALSE(linked({".visible .global .b8 c[4];", ".common .global .b8 c[8];"}).module);
  EXPECT_FALSE(linked({".common .global .b8 c[8];", ".visible .global .b8 c[4];"}).module);
}

TEST(Link, AnInternalNameYieldsToAVisibleOne) {
  const Verdict verdict = linked({".global .u32 v = 1;", ".visible .global .u32 v = 2;"});
  ASSERT_TRUE(verdict.module) << verdict.message;
  EXPECT_NE(verdict.module->variables[0].name, "v");
  EXPECT_EQ(verdict.module->variables[1].name, "v");
}

TEST(Link, RefusesWhatALinkerWould) {
  EXPECT_THAT(linked({kCaller, ".visible .global .u32 v;"}).message,
              HasSubstr("'f' is used, but no module defines it"));
  EXPECT_THAT(linked({kCaller, ".visible .func f(.param .b64 x) { ret; }"}).message, HasSubstr("declared differently"));
  EXPECT_THAT(linked({kCaller, ".visible .const .u32 v;"}).message, HasSubstr("declared differently"));
  EXPECT_THAT(linked({kCaller, kCaller}).message, HasSubstr("'k' is defined in two modules"));
}

} // namespace
} // namespace ptxi::assemble
