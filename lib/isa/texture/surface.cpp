// suld, sust, sured and suq.

#include "findings/rules/textures.h"
#include "isa/memory/reduce_slots.h"
#include "isa/table/families.h"
#include "isa/texture/image_operand.h"
#include "machine/memory/access.h"
#include "machine/report.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::isa {
namespace {

using machine::AccessKind;
using machine::ImageObject;
using machine::ImageShape;

enum class SurfaceBoundary : std::uint8_t { Clamp, Zero, Trap };

struct SurfaceAccess {
  Geometry geometry;
  SurfaceBoundary boundary = SurfaceBoundary::Trap;
  /// `.p`: the first coordinate counts texels or elements, not bytes.
  bool byElement = false;
  unsigned elementBytes = 0;
  unsigned bytes = 0;
  unsigned dataAt = 0; ///< Among the op's sources.
  Reduction reduction;
};

/// The addresses of those lanes whose access takes place.
struct SurfacePlaces {
  machine::LaneAddresses addresses{};
  LaneMask lanes = 0;
};

/// A plane's instruction reaches the slices of any image that has rows.
bool suitsSurface(ImageShape asked, ImageShape given) {
  return asked == ImageShape::Plane ? given != ImageShape::Line : asked == given;
}

[[noreturn]] void trapOutsideSurface(machine::Warp& warp, const machine::Op& op, unsigned lane, unsigned axis,
                                     std::int64_t at, std::int64_t size) {
  machine::fault(warp, {findings::kTextureRules["surface-out-of-range"], op, laneBit(lane)},
                 [&](findings::Finding& finding) {
                   constexpr std::array kUnits = {"byte", "row", "slice"};
                   finding.message = concat("the access is at ", kUnits[axis], ' ', at, ", but the surface has ",
                                            counted(size, kUnits[axis]), axis == 0 ? " in a row" : "");
                 });
}

SurfacePlaces locateInSurface(machine::Warp& warp, const machine::Op& op, const machine::Image& image, LaneMask lanes,
                              std::int64_t bytes) {
  const auto& access = op.data<SurfaceAccess>();
  const Geometry& geometry = access.geometry;
  for (unsigned i = 0; i < geometry.coordinates(); ++i)
    machine::requireDefined(warp, op, lanes, op.sources()[1 + i], "as a coordinate of a surface");
  SurfacePlaces places;
  if (!suitsSurface(geometry.shape, image.shape)) {
    reportOtherGeometry(warp, op, lanes, image);
    return places;
  }
  const machine::ImageLevel level = image.level(0);
  const std::array<std::int64_t, 3> size = {std::int64_t{level.size[0]} * image.format.bytes(), level.size[1],
                                            level.size[2]};
  const std::array<std::int64_t, 3> last = {(size[0] / bytes - 1) * bytes, size[1] - 1, size[2] - 1};
  for (const unsigned lane : Lanes(lanes)) {
    // The unit has 16 bits for a layer.
    std::array<std::int64_t, 3> at = {0, 0,
                                      geometry.layered ? static_cast<std::uint16_t>(warp.read(op.src[1], lane)) : 0};
    for (unsigned axis = 0; axis < geometry.axes(); ++axis)
      at[axis] = static_cast<std::int32_t>(warp.read(op.sources()[(geometry.layered ? 2 : 1) + axis], lane));
    at[0] *= access.byElement ? bytes : 1;
    bool inside = true;
    for (unsigned axis = 0; axis < 3; ++axis) {
      if (at[axis] >= 0 && at[axis] <= last[axis])
        continue;
      if (access.boundary == SurfaceBoundary::Trap)
        trapOutsideSurface(warp, op, lane, axis, at[axis], size[axis]);
      inside &= access.boundary == SurfaceBoundary::Clamp && last[axis] >= 0;
      at[axis] = at[axis] < 0 ? 0 : last[axis];
    }
    places.addresses[lane] = level.rowAt(at[1], at[2]) + at[0];
    places.lanes |= inside ? laneBit(lane) : 0;
  }
  return places;
}

void loadFromSurface(machine::Warp& warp, const machine::Op& op, const machine::Image& image, LaneMask lanes) {
  const auto& access = op.data<SurfaceAccess>();
  const SurfacePlaces places = locateInSurface(warp, op, image, lanes, access.bytes);
  machine::loadSlots(warp, {&op, warp, places.lanes}, {access.bytes, AccessKind::Load, ir::Space::Global},
                     places.addresses, op.destinations(), access.elementBytes);
  for (const machine::Slot& slot : op.destinations()) {
    warp.fill(slot, lanes & ~places.lanes, 0);
    machine::markDefined(*warp.frame, slot, lanes & ~places.lanes);
  }
}

void storeToSurface(machine::Warp& warp, const machine::Op& op, const machine::Image& image, LaneMask lanes) {
  const auto& access = op.data<SurfaceAccess>();
  const SurfacePlaces places = locateInSurface(warp, op, image, lanes, access.bytes);
  machine::storeSlots(warp, {&op, warp, places.lanes}, {access.bytes, AccessKind::Store, ir::Space::Global},
                      places.addresses, op.sources().subspan(access.dataAt), access.elementBytes);
}

/// Channels for which the instruction has no value become zero.
void storeTexels(machine::Warp& warp, const machine::Op& op, const machine::Image& image, LaneMask lanes) {
  const numeric::TexelFormat& format = image.format;
  std::span<const machine::Slot> values = op.sources().subspan(op.data<SurfaceAccess>().dataAt);
  values = values.first(std::min<std::size_t>(values.size(), format.channels));
  const SurfacePlaces places = locateInSurface(warp, op, image, lanes, format.bytes());
  for (const machine::Slot& value : values)
    machine::requireDefined(warp, op, places.lanes, value, "in a store to a surface");
  const machine::Access access = {format.bytes(), AccessKind::Store, ir::Space::Global};
  machine::forEachFootprint(warp, op, access, places.addresses, places.lanes, [&](const machine::Footprint& footprint) {
    for (const unsigned lane : machine::StoringOrder(footprint.lanes)) {
      for (unsigned channel = 0; channel < format.channels; ++channel) {
        const std::uint32_t stored =
            channel < values.size() ? numeric::narrowChannel(format, warp.read(values[channel], lane)) : 0;
        std::memcpy(footprint.bytesOf(lane) + channel * format.channelBytes(), &stored, format.channelBytes());
      }
      if (footprint.defined != nullptr)
        std::memset(footprint.defined + footprint.offsets[lane], 0xff, access.size);
    }
    machine::noteWritten(warp, *footprint.region);
    machine::announce(warp, op, access, footprint);
  });
}

void reduceInSurface(machine::Warp& warp, const machine::Op& op, const machine::Image& image, LaneMask lanes) {
  const auto& access = op.data<SurfaceAccess>();
  Reduction reduction = access.reduction;
  if (access.byElement && image.format.kind == numeric::TexelFormat::Kind::Signed)
    reduction.type = ir::typeWith(ir::TypeKind::Signed, 8 * access.bytes);
  const SurfacePlaces places = locateInSurface(warp, op, image, lanes, access.bytes);
  reduceSlots(warp, op, places.lanes, {access.bytes, AccessKind::Atomic, ir::Space::Global, machine::Order::Relaxed},
              places.addresses, op.sources().subspan(access.dataAt), reduction);
}

template <void (*Body)(machine::Warp&, const machine::Op&, const machine::Image&, LaneMask)>
const machine::Op* onEachSurface(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  forEachImageObject(warp, op, lanes, ImageObject::Kind::Surface,
                     [&](const ImageObject& surface, LaneMask these) { Body(warp, op, surface.image, these); });
  return op.next();
}

template <auto Body>
Semantics accessingSurface(const Instruction& instruction) {
  const unsigned elementBytes = ir::bytesOf(instruction.type());
  const SurfaceAccess access = {geometryOf(instruction),
                                static_cast<SurfaceBoundary>(instruction.choice({"clamp", "zero"})),
                                instruction.has("p"),
                                elementBytes,
                                elementBytes * instruction.vectorLength(),
                                1 + coordinatesGivenIn(instruction),
                                reductionOf(instruction)};
  return {.handler = onEachSurface<Body>,
          .flow = Flow::Custom,
          .ordersBlocks = instruction.effects->useOf(0).memory == ir::MemoryEffect::Update,
          .data = std::make_shared<SurfaceAccess>(access)};
}

/// The slices of any image count as the next axis. An axis that the surface lacks gives 0.
void querySurface(machine::Warp& warp, const machine::Op& op, const machine::Image& image, LaneMask lanes) {
  std::array<std::uint32_t, 3> size = image.size;
  if (!image.layered && image.shape <= ImageShape::Plane)
    size[2] = 0;
  if (image.shape == ImageShape::Line)
    size = {size[0], size[2], 0};
  warp.fill(op.dst[0], lanes, size[op.flags]);
}

Semantics selectSurfaceQuery(const Instruction& instruction) {
  return {.handler = onEachSurface<querySurface>, .flags = instruction.choice({"width", "height", "depth"})};
}

std::string checkSurfaceAccess(const Instruction& instruction) {
  return ir::bitsOf(instruction.type()) * instruction.vectorLength() > 128 ? "a vector has at most 128 bits"
                                                                           : checkImageCoordinates(instruction);
}

constexpr Effects kLoadsSurface = {ValueFlow::Loaded, {Role::Value, reads(Role::Surface)}};
constexpr Effects kStoresSurface = {.operands = {writes(Role::Surface), Role::Sent}};

constexpr Form surfaceReductionRow(std::string_view syntax, Gate gate = since(20, 20)) {
  return {syntax,
          "[s:generic, {c:s32}], v",
          gate,
          kStoresSurface.with(0, updates(Role::Surface)),
          accessingSurface<reduceInSurface>,
          checkSurfaceAccess};
}

#define PTXI_GEOMETRY " .1d|2d|3d@30/20|a1d@30/20|a2d@30/20 "
#define PTXI_BOUNDARY " .trap|clamp@20/20|zero@20/20"

// clang-format off
constexpr Form kSurfaceForms[] = {
    {"suld.b" PTXI_GEOMETRY "?ca|cg|cs|cv ?v2|v4 .b8|b16|b32|b64" PTXI_BOUNDARY, "d~_{v}, [s:generic, {c:s32}]", since(15, 10),
     kLoadsSurface, accessingSurface<loadFromSurface>, checkSurfaceAccess},
    {"sust.b" PTXI_GEOMETRY "?wb|cg|cs|wt ?v2|v4 .b8|b16|b32|b64" PTXI_BOUNDARY, "[s:generic, {c:s32}], v~{v}", since(15, 10),
     kStoresSurface, accessingSurface<storeToSurface>, checkSurfaceAccess},
    {"sust.p .1d|2d|3d ?v2|v4 .b32" PTXI_BOUNDARY, "[s:generic, {c:s32}], v{v}", since(20, 20),
     kStoresSurface, accessingSurface<storeTexels>, checkSurfaceAccess},
    surfaceReductionRow("sured.b .add .1d|2d|3d .u32|u64|s32" PTXI_BOUNDARY),
    surfaceReductionRow("sured.b .min|max .1d|2d|3d .u32|s32|u64@81/50|s64@81/50" PTXI_BOUNDARY),
    surfaceReductionRow("sured.b .and|or .1d|2d|3d .b32" PTXI_BOUNDARY),
    surfaceReductionRow("sured.p .add|min|max|and|or .1d|2d|3d .b32" PTXI_BOUNDARY),
    surfaceReductionRow("sured.p .min|max .1d|2d|3d .b64" PTXI_BOUNDARY, since(81, 50)),
    {"suq .width|height|depth .b32", "d, [s:generic]", since(15, 10), kCompares.with(1, Role::Surface), selectSurfaceQuery},
};
// clang-format on

#undef PTXI_GEOMETRY
#undef PTXI_BOUNDARY

} // namespace

std::span<const Form> surfaceForms() { return kSurfaceForms; }

} // namespace ptxi::isa
