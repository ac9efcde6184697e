#include "isa/texture/image_operand.h"

#include "findings/rules/textures.h"
#include "machine/grid.h"
#include "machine/report.h"
#include "machine/warp/definedness.h"
#include "support/text.h"
#include "support/vectorised.h"

namespace ptxi::isa {
namespace {

using machine::ImageObject;
using machine::ImageShape;

const ir::Operand& imageOperandOf(const Instruction& instruction) {
  const ir::Operand* texture = instruction.operandIn(Role::Texture);
  return texture != nullptr ? *texture : *instruction.operandIn(Role::Surface);
}

std::string_view nameOfObject(ImageObject::Kind kind) {
  return kind == ImageObject::Kind::Texture ? "texture" : "surface";
}

LaneMask lanesHolding(const machine::Warp& warp, const machine::Slot& slot, std::uint64_t value) {
  const auto compare = [&](const auto* row) {
    LaneMask lanes = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      lanes |= static_cast<LaneMask>(row[lane] == value) << lane;
    return lanes;
  };
  return vectorised([&] {
    return slot.kind == machine::RowKind::Word ? compare(warp.row<std::uint32_t>(slot))
                                               : compare(warp.row<std::uint64_t>(slot));
  });
}

ImageObject objectAt(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::Address handle,
                     ImageObject::Kind kind) {
  const machine::Region* region = warp.grid->memory->find(handle);
  const bool fits = region != nullptr && region->base == handle && region->allocatedSize == sizeof(ImageObject);
  ImageObject object;
  if (fits && !region->freed) {
    std::memcpy(static_cast<void*>(&object), region->bytes, sizeof object);
    if (object.kind == kind && object.isSound())
      return object;
  }
  if (region != nullptr && region->kind == machine::Region::Kind::Variable)
    machine::giveUp(warp, op,
                    concat("ptxi runs ", nameOfObject(kind), " objects, but no references, which CUDA 12 removed"));
  machine::fault(warp, {findings::kTextureRules["invalid-texture-handle"], op, lanes}, [&](findings::Finding& finding) {
    finding.message = fits && region->freed ? concat("the ", nameOfObject(kind), " object has been destroyed")
                                            : concat(hex(handle), " is no handle of a ", nameOfObject(kind), " object");
  });
}

} // namespace

Geometry geometryOf(const Instruction& instruction) {
  using enum ImageShape;
  constexpr std::array<Geometry, 7> kGeometries = {
      {{Line, false}, {Plane, false}, {Volume, false}, {Cube, false}, {Line, true}, {Plane, true}, {Cube, true}}};
  return kGeometries[instruction.choice({"1d", "2d", "3d", "cube", "a1d", "a2d", "acube"}) % kGeometries.size()];
}

unsigned coordinatesGivenIn(const Instruction& instruction) {
  return std::max<unsigned>(imageOperandOf(instruction).elements.back().elements.size(), 1);
}

std::string checkImageCoordinates(const Instruction& instruction) {
  const unsigned needed = std::bit_ceil(geometryOf(instruction).coordinates());
  const unsigned given = coordinatesGivenIn(instruction);
  if (imageOperandOf(instruction).value != 0)
    return "the handle of a texture or surface takes no offset";
  if (given >= needed && given <= 4 && std::has_single_bit(given))
    return {};
  return concat("this geometry needs ", counted(needed, "coordinate"), ", not ", given);
}

void forEachImageObject(machine::Warp& warp, const machine::Op& op, LaneMask lanes, ImageObject::Kind kind,
                        llvm::function_ref<void(const ImageObject&, LaneMask)> visit) {
  machine::requireDefined(warp, op, lanes, op.src[0], "as the handle of a texture or surface");
  while (lanes != 0) {
    const std::uint64_t handle = warp.read(op.src[0], lowestLane(lanes));
    const LaneMask these = lanes & lanesHolding(warp, op.src[0], handle);
    visit(objectAt(warp, op, these, handle, kind), these);
    lanes &= ~these;
  }
}

void reportOtherGeometry(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const machine::Image& image) {
  machine::report(
      warp, {findings::kTextureRules["texture-geometry-differs"], op, lanes}, [&](findings::Finding& finding) {
        constexpr std::array kShapes = {"linear memory", "a 1D array", "a 2D image", "a 3D array", "a cubemap"};
        finding.message = concat(op.instruction().mnemonic->text, " finds no texel in an object that is over ",
                                 kShapes[static_cast<std::size_t>(image.shape)]);
      });
}

} // namespace ptxi::isa
