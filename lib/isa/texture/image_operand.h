#pragma once

// The operand `[handle, {coordinates}]` that texture and surface instructions share.

#include "isa/table/form.h"
#include "machine/texture/image.h"
#include "machine/warp/warp.h"

#include <llvm/ADT/STLFunctionalExtras.h>

namespace ptxi::isa {

/// What a modifier such as `.a2d` says.
struct Geometry {
  machine::ImageShape shape = machine::ImageShape::Plane;
  bool layered = false; ///< The first coordinate is the layer.

  unsigned axes() const {
    return shape == machine::ImageShape::Plane ? 2 : (shape > machine::ImageShape::Plane ? 3 : 1);
  }
  unsigned coordinates() const { return axes() + (layered ? 1 : 0); }
};

Geometry geometryOf(const Instruction& instruction);

/// How many coordinates the instruction gives, padding included. They follow the handle among the op's sources.
unsigned coordinatesGivenIn(const Instruction& instruction);

/// A row's check: the vector has enough coordinates for the geometry, and a length that ptxas takes.
std::string checkImageCoordinates(const Instruction& instruction);

/// Calls `visit` for each object that the lanes' handles name, with the lanes that name it. The handle is the op's
/// first source. Ends the launch at one that is no live object of that kind.
void forEachImageObject(machine::Warp& warp, const machine::Op& op, LaneMask lanes, machine::ImageObject::Kind kind,
                        llvm::function_ref<void(const machine::ImageObject&, LaneMask)> visit);

void reportOtherGeometry(machine::Warp& warp, const machine::Op& op, LaneMask lanes, const machine::Image& image);

} // namespace ptxi::isa
