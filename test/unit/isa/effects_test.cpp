// Holds the effects that each row states against the rest of the row.

#include "assemble/matching/notation.h"
#include "isa/table/table.h"

#include <gtest/gtest.h>
#include <llvm/ADT/STLExtras.h>

namespace ptxi::isa {
namespace {

using assemble::OperandPattern;
using assemble::Row;
using Shape = OperandPattern::Shape;

template <class Check>
void forEachRow(const Check& check) {
  const std::span<const Form* const> forms = allForms();
  ASSERT_GT(forms.size(), 300U);
  for (std::uint32_t index = 0; index < forms.size(); ++index) {
    SCOPED_TRACE(std::string(forms[index]->syntax.substr(0, 100)) + " with " + std::string(forms[index]->operands));
    check(assemble::parseRow(index, *forms[index]), forms[index]->effects);
  }
}

bool writesRegister(const OperandPattern& pattern) {
  return pattern.shape == Shape::Pair || pattern.shape == Shape::Call ||
         (pattern.shape == Shape::Value && pattern.written);
}

bool spells(const Row& row, std::string_view word) {
  return llvm::any_of(row.groups, [&](const assemble::ModifierGroup& group) { return group.find(word) != nullptr; });
}

bool hasUse(const Effects& effects, bool (*wanted)(ir::OperandUse)) { return llvm::any_of(effects.operands, wanted); }

TEST(Effects, OnlyOperandsThatExistHaveRoles) {
  forEachRow([](const Row& row, const Effects& effects) {
    const std::size_t count = effects.isCall() ? 4 : row.operands.size();
    for (std::size_t i = count; i < Effects::kMostOperands; ++i)
      EXPECT_EQ(effects.useOf(i).role, Role::Value) << "operand " << i;
  });
}

TEST(Effects, EveryAddressLeadsToMemoryAndNoPlainValueDoes) {
  forEachRow([](const Row& row, const Effects& effects) {
    for (std::size_t i = 0; i < row.operands.size(); ++i) {
      const OperandPattern& pattern = row.operands[i];
      const ir::OperandUse use = effects.useOf(i);
      // No pointer leads to tensor memory, so its addresses have a role of their own.
      const bool isAddress = pattern.shape == Shape::Address && use.role != Role::TensorAddress;
      EXPECT_EQ(isAddress || use.role == Role::MatrixDescriptor, use.leadsToMemory()) << pattern.name;
      EXPECT_TRUE(use.memory == ir::MemoryEffect::None || use.leadsToMemory()) << pattern.name;
      if (isAddress && !pattern.parts.empty()) {
        EXPECT_TRUE(use.isIndirect()) << pattern.name;
      }
    }
  });
}

TEST(Effects, ResultsHaveNoRole) {
  forEachRow([](const Row& row, const Effects& effects) {
    for (std::size_t i = 0; i < row.operands.size(); ++i)
      EXPECT_TRUE(!writesRegister(row.operands[i]) || effects.useOf(i).role == Role::Value) << row.operands[i].name;
  });
}

TEST(Effects, OnlyARowWithAResultSaysWhereItComesFrom) {
  forEachRow([](const Row& row, const Effects& effects) {
    const bool describesResult = effects.flow != ValueFlow::Computed || effects.opaque;
    EXPECT_TRUE(!describesResult || llvm::any_of(row.operands, writesRegister));
    EXPECT_EQ(effects.isCall(), !row.operands.empty() && row.operands[0].shape == Shape::Call);
  });
}

TEST(Effects, ALoadReadsMemoryAndACopyCarriesASource) {
  forEachRow([](const Row& /*row*/, const Effects& effects) {
    using enum ValueFlow;
    const bool readsMemory = hasUse(effects, [](ir::OperandUse use) {
      return use.memory == ir::MemoryEffect::Read || use.memory == ir::MemoryEffect::Update ||
             use.role == Role::TensorAddress;
    });
    EXPECT_TRUE(effects.flow != Loaded || readsMemory);
    const std::array carrying = {Moved, Selected, Converted, MadeGeneric, MadeSpecific, Summed};
    EXPECT_EQ(llvm::is_contained(carrying, effects.flow),
              hasUse(effects, [](ir::OperandUse use) { return use.role == Role::Carried; }));
  });
}

TEST(Effects, ARowThatAccessesMemoryHasAHandlerThatDoesSomething) {
  forEachRow([](const Row& row, const Effects& effects) {
    const bool accesses = hasUse(effects, [](ir::OperandUse use) { return use.memory != ir::MemoryEffect::None; });
    EXPECT_FALSE(accesses && row.form->select == withoutEffect);
  });
}

TEST(Effects, AgreeWithTheManualsNames) {
  forEachRow([](const Row& row, const Effects& effects) {
    EXPECT_EQ(effects.writesCarry, spells(row, "cc"));
    EXPECT_EQ(effects.readsCarry, row.opcode == "addc" || row.opcode == "subc" || row.opcode == "madc");
    const bool managesTensorMemory =
        spells(row, "alloc") || spells(row, "dealloc") || spells(row, "relinquish_alloc_permit");
    EXPECT_EQ(effects.async == AsyncClass::None || managesTensorMemory, effects.step == AsyncStep::None);
    const bool cannotBeAwaited =
        spells(row, "prefetch") || spells(row, "mmio") || (spells(row, "release") && spells(row, "gpu"));
    if ((spells(row, "async") || spells(row, "mma_async")) && !cannotBeAwaited) {
      EXPECT_NE(effects.async, AsyncClass::None);
    }
    if (spells(row, "sync") || spells(row, "aligned")) {
      EXPECT_NE(effects.collective, Collective::None);
    }
    if (effects.collective == Collective::Warp && !row.operands.empty() && row.operands.back().name == "mask") {
      EXPECT_EQ(effects.useOf(row.operands.size() - 1).role, Role::MemberMask);
    }
  });
}

} // namespace
} // namespace ptxi::isa
