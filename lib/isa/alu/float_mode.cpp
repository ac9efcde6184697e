#include "isa/alu/float_mode.h"

namespace ptxi::isa {

numeric::Format formatOf(ir::Type type) {
  switch (type) {
  case ir::Type::E2M1:
  case ir::Type::E2M1x2:
  case ir::Type::E2M1P4x4:
  case ir::Type::E2M1x4: return numeric::kE2m1;
  case ir::Type::E2M3:
  case ir::Type::E2M3x2:
  case ir::Type::E2M3x4: return numeric::kE2m3;
  case ir::Type::E3M2:
  case ir::Type::E3M2x2:
  case ir::Type::E3M2x4: return numeric::kE3m2;
  case ir::Type::E4M3:
  case ir::Type::E4M3x4:
  case ir::Type::E4M3x2: return numeric::kE4m3;
  case ir::Type::E5M2:
  case ir::Type::E5M2x4:
  case ir::Type::E5M2x2: return numeric::kE5m2;
  case ir::Type::F16:
  case ir::Type::F16x2: return numeric::kF16;
  case ir::Type::BF16:
  case ir::Type::BF16x2: return numeric::kBf16;
  case ir::Type::TF32: return numeric::kTf32;
  case ir::Type::F64: return numeric::kF64;
  default: return numeric::kF32;
  }
}

bool isFloatPair(ir::Type type) { return ir::isFloat(type) && ir::bitsOf(type) == 2 * formatOf(type).width(); }

numeric::FloatMode floatModeOf(const Instruction& instruction) {
  // Both lists are in the order of Rounding. A choice past the end, which means none, wraps around to Nearest.
  const unsigned toWhole = instruction.choice({"rni", "rzi", "rmi", "rpi"});
  const unsigned toFloat = instruction.choice({"rn", "rz", "rm", "rp", "rna"}) % 5;
  const bool integral = toWhole < 4;
  return {.rounding = static_cast<numeric::Rounding>(integral ? toWhole : toFloat),
          .ftz = instruction.has("ftz"),
          .sat = instruction.has("sat"),
          .relu = instruction.has("relu"),
          .satfinite = instruction.has("satfinite"),
          .oob = instruction.has("oob"),
          .nan = instruction.has("NaN"),
          .xorsignAbs = instruction.has("xorsign"),
          .integral = integral};
}

bool leavesRoundingOpen(const Instruction& instruction) {
  const ValueFlow flow = instruction.effects->flow;
  return ir::isFloat(instruction.type()) && (flow == ValueFlow::Multiplied || flow == ValueFlow::Summed) &&
         instruction.choice({"rn", "rz", "rm", "rp"}) == 4;
}

std::string withRoundingPinned(const Instruction& instruction) {
  return std::string(instruction.mnemonic->text).insert(instruction.opcode().size(), ".rn");
}

} // namespace ptxi::isa
