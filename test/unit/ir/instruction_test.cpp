#include "ir/dim3.h"
#include "ir/instruction.h"

#include <gmock/gmock.h>

namespace ptxi::ir {
namespace {

using testing::ElementsAre;

TEST(Mnemonic, KeepsItsModifiersInOrder) {
  const Mnemonic mnemonic = Mnemonic::parse("cp.async.bulk.shared::cluster.global.v4.f16x2.u8");
  const Instruction instruction{.mnemonic = &mnemonic};
  EXPECT_EQ(instruction.opcode(), "cp");
  EXPECT_THAT(mnemonic.types, ElementsAre(Type::F16x2, Type::U8));
  EXPECT_EQ(instruction.type(2), Type::None);
  EXPECT_EQ(instruction.space(0), Space::SharedCluster);
  EXPECT_EQ(instruction.space(1), Space::Global);
  EXPECT_EQ(instruction.space(2), Space::Generic);
  EXPECT_EQ(instruction.vectorLength(), 4U);
  EXPECT_EQ(instruction.choice({"tensor", "bulk"}), 1U);
  EXPECT_EQ(instruction.choice({"tensor", "shared"}), 2U);
}

TEST(Mnemonic, TheTensorOfATensorCopyIsNoStateSpace) {
  const Mnemonic mnemonic = Mnemonic::parse("cp.async.bulk.tensor.2d.global.shared::cta");
  EXPECT_EQ(Instruction{.mnemonic = &mnemonic}.space(), Space::Global);
}

TEST(Instruction, FindsRegistersWithinAddressesAndVectors) {
  using Kind = Operand::Kind;
  const auto reg = [](std::uint32_t index, bool written) {
    return Operand{.kind = Kind::Register, .read = !written, .written = written, .index = index};
  };
  const Instruction load{.operands = {{.kind = Kind::Vector, .written = true, .elements = {reg(1, true), reg(2, true)}},
                                      {.kind = Kind::Address, .read = true, .elements = {reg(3, false)}}}};
  const auto numbered = [](std::uint32_t index) { return testing::Field(&Operand::index, index); };
  EXPECT_THAT(load.registersWritten(), ElementsAre(numbered(1), numbered(2)));
  EXPECT_THAT(load.registersRead(), ElementsAre(numbered(3)));
}

TEST(Type, IsFoundByItsNameOrByKindAndWidth) {
  for (unsigned i = 1; i <= static_cast<unsigned>(Type::F32x2); ++i)
    EXPECT_EQ(typeNamed(nameOf(static_cast<Type>(i))), static_cast<Type>(i));
  EXPECT_EQ(typeWith(TypeKind::Float, 16), Type::F16);
  EXPECT_EQ(typeWith(TypeKind::Float, 32), Type::F32);
  EXPECT_EQ(typeWith(TypeKind::Float, 64), Type::F64);
  EXPECT_EQ(typeWith(TypeKind::Signed, 128), Type::None);
  EXPECT_EQ(bitsOf(Type::E2M1x2), 8U);
  EXPECT_EQ(bitsOf(Type::E2M3x2), 16U);
  EXPECT_EQ(allOnes(Type::Pred), 1U);
}

TEST(Dim3, CountsXFirst) {
  const Dim3 size{4, 3, 2};
  EXPECT_EQ(size.volume(), 24U);
  EXPECT_EQ(size.positionOf(17), (Dim3{1, 1, 1}));
}

} // namespace
} // namespace ptxi::ir
