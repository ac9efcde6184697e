// Moves between registers, and between state spaces' addresses.
#include "isa/alu/move.h"

#include "isa/alu/primitive.h"
#include "isa/table/families.h"
#include "isa/table/lanewise.h"
#include "machine/grid.h"
#include "machine/warp/definedness.h"
#include "numeric/gpu_float.h"

namespace ptxi::isa {
namespace {

using machine::Address;

template <class Word>
constexpr Word copyOf(Word value) {
  return value;
}

template <class Half, class Whole>
constexpr Whole packHalves(Half low, Half high) {
  return low | Whole{high} << 8 * sizeof(Half);
}

template <class Half, class Whole>
constexpr std::pair<Half, Half> unpackHalves(Whole value) {
  return {value, value >> 8 * sizeof(Half)};
}

/// Any other mov: the sources' bits, end to end, become the destinations'.
const Op* moveBits(Warp& warp, const Op& op, LaneMask lanes) {
  const std::size_t total = op.flags;
  const std::size_t sourceBytes = total / op.sources().size();
  const std::size_t destinationBytes = total / op.destinations().size();
  for (const unsigned lane : Lanes(lanes)) {
    std::array<std::uint8_t, 64> bytes{};
    for (std::size_t i = 0; i < op.sources().size(); ++i) {
      const std::uint64_t value = warp.read(op.sources()[i], lane);
      std::memcpy(&bytes[i * sourceBytes], &value, sourceBytes);
    }
    for (std::size_t i = 0; i < op.destinations().size(); ++i) {
      std::uint64_t value = 0;
      std::memcpy(&value, &bytes[i * destinationBytes], destinationBytes);
      warp.write(op.destinations()[i], lane, value);
    }
  }
  return op.next();
}

Semantics selectMove(const Instruction& instruction) {
  constexpr Traits kCopies{Flow::Bitwise};
  const unsigned bits = ir::bitsOf(instruction.type());
  const std::size_t into = instruction.operands[0].elements.size();
  const std::size_t from = instruction.operands[1].elements.size();
  if (instruction.type() == ir::Type::Pred && into == 0)
    return as(Primitive::Copy, maskwise<copyOf<LaneMask>>());
  if (into + from == 0 && bits <= 64)
    return as(Primitive::Copy,
              bits == 64 ? lanewise<copyOf<std::uint64_t>>(kCopies) : lanewise<copyOf<std::uint32_t>>(kCopies));
  if (into + from == 2 && bits == 32)
    return from == 2 ? as(Primitive::Pack, lanewise<packHalves<std::uint16_t, std::uint32_t>>(kCopies))
                     : as(Primitive::Unpack, lanewise<unpackHalves<std::uint16_t, std::uint32_t>>(kCopies));
  if (into + from == 2 && bits == 64)
    return from == 2 ? as(Primitive::Pack, lanewise<packHalves<std::uint32_t, std::uint64_t>>(kCopies))
                     : as(Primitive::Unpack, lanewise<unpackHalves<std::uint32_t, std::uint64_t>>(kCopies));
  return {.handler = moveBits,
          .flags = ir::bytesOf(instruction.type()) * instruction.vectorLength(),
          .flow = Flow::Bitwise};
}

template <class Word>
constexpr Word plusConstant(Word value, Flags<std::uint64_t> constant) {
  return value + *constant;
}

constexpr Address toGeneric(Address address, Flags<Address> window) {
  return *window + (address & (machine::kWindowSize - 1));
}
constexpr Address fromGeneric(Address address) { return address & (machine::kWindowSize - 1); }

Semantics selectConversion(const Instruction& instruction) {
  if (instruction.space() == ir::Space::Global)
    return as(Primitive::Copy, lanewise<copyOf<std::uint64_t>>({Flow::Bitwise}));
  if (instruction.has("to"))
    return as(Primitive::FromGeneric, lanewise<fromGeneric>({Flow::Bitwise}));
  return as(Primitive::ToGeneric, lanewise<toGeneric>({Flow::Bitwise}, machine::windowOf(instruction.space())));
}

const Op* testSpace(Warp& warp, const Op& op, LaneMask lanes) {
  const auto asked = machine::unpackFlags<ir::Space>(op.flags);
  for (const unsigned lane : Lanes(lanes)) {
    const Address address = warp.read(op.src[0], lane);
    const ir::Space space = machine::spaceOf(address);
    const bool ownBlock = (address & ~machine::kSharedOffsetMask) == machine::kSharedWindow + warp.block->sharedBase();
    bool within = space == asked;
    if (asked == ir::Space::Shared)
      within = ownBlock;
    else if (asked == ir::Space::SharedCluster)
      within = space == ir::Space::Shared;
    else if (asked == ir::Space::Global) // The windows of constants and parameters lie within the global one.
      within = space != ir::Space::Shared && space != ir::Space::Local;
    warp.write(op.dst[0], lane, within ? 1 : 0);
  }
  return op.next();
}

Semantics selectSpaceTest(const Instruction& instruction) {
  return {.handler = testSpace, .flags = machine::packFlags(instruction.space())};
}

std::string checkMove(const Instruction& instruction) {
  return ir::bitsOf(instruction.type()) * instruction.vectorLength() > 128 ? "a vector has at most 128 bits" : "";
}

template <class To, class From>
constexpr To extended(From value, Flags<Extension> how) {
  const auto mask = static_cast<To>(machine::lowBits(how->bits));
  const To sign = how->isSigned ? mask ^ mask >> 1 : 0;
  return ((static_cast<To>(value) & mask) ^ sign) - sign;
}

Handler refineResize(const Op& op, bool /*watched*/) {
  if (op.dst[0].kind == machine::RowKind::DoubleWord && op.src[0].kind == machine::RowKind::Word)
    return lanewise<extended<std::uint64_t, std::uint32_t>>().handler;
  if (op.dst[0].kind == machine::RowKind::Word && op.src[0].kind == machine::RowKind::DoubleWord)
    return lanewise<extended<std::uint32_t, std::uint64_t>>().handler;
  return op.handler;
}

const Op* resize(Warp& warp, const Op& op, LaneMask lanes) {
  const Flags<Extension> how = {machine::unpackFlags<Extension>(op.flags)};
  for (const unsigned lane : Lanes(lanes))
    warp.write(op.dst[0], lane, extended<std::uint64_t>(warp.read(op.src[0], lane), how));
  return op.next();
}

template <const numeric::Format& Format, class Word>
Word plusFloat(Word value, Flags<std::uint64_t> constant) {
  return numeric::gpu::add(Format, value, *constant);
}

template <class Index>
constexpr Address elementAddress(Address array, Index index, Flags<std::uint32_t> elementBytes) {
  return array + static_cast<Address>(index) * *elementBytes;
}

const Op* broadcast(Warp& warp, const Op& op, LaneMask lanes, std::uint64_t value) {
  warp.fill(op.dst[0], lanes, value);
  return op.next();
}

} // namespace

Semantics resizing(ir::Type type) {
  const Extension how = {static_cast<std::uint8_t>(ir::bitsOf(type)), ir::isSigned(type)};
  return {.handler = resize,
          .refine = refineResize,
          .flags = machine::packFlags(how),
          .flow = Flow::Bitwise,
          .primitive = Primitive::Extend};
}

Semantics offsetting(ir::Type type, std::uint64_t constant) {
  if (type == ir::Type::F32)
    return scalar<plusFloat<numeric::kF32, std::uint32_t>>({}, constant);
  if (type == ir::Type::F64)
    return scalar<plusFloat<numeric::kF64, std::uint64_t>>({}, constant);
  return ir::bitsOf(type) == 64 ? scalar<plusConstant<std::uint64_t>>({Flow::Upward}, constant)
                                : scalar<plusConstant<std::uint32_t>>({Flow::Upward}, constant);
}

Semantics indexing(ir::Type type, std::uint32_t elementBytes) {
  if (ir::bitsOf(type) == 64)
    return scalar<elementAddress<std::int64_t>>({}, elementBytes);
  return ir::bitsOf(type) == 32 ? scalar<elementAddress<std::int32_t>>({}, elementBytes)
                                : scalar<elementAddress<std::int16_t>>({}, elementBytes);
}

Semantics framing(std::uint64_t offset) {
  return {.handler = [](Warp& warp, const Op& op,
                        LaneMask lanes) { return broadcast(warp, op, lanes, warp.frame->localBase + op.flags); },
          .flags = offset,
          .primitive = Primitive::FrameAddress};
}

Semantics clocking(unsigned shift) {
  return {.handler =
              [](Warp& warp, const Op& op, LaneMask lanes) {
                ++warp.worker->changes; // A loop that waits for the clock is not stuck.
                return broadcast(warp, op, lanes, (warp.steps + warp.nanosecondsSlept) >> op.flags);
              },
          .flags = shift,
          .readsClock = true};
}

constexpr Effects kMoves = {ValueFlow::Moved, {Role::Value, Role::Carried}};
constexpr Effects kMakesGeneric = {ValueFlow::MadeGeneric, {Role::Value, Role::Carried}};
constexpr Effects kMakesSpecific = {ValueFlow::MadeSpecific, {Role::Value, Role::Carried}};

std::span<const Form> moveForms() {
  static constexpr Form kForms[] = {
      {"mov .pred", "d, !a%", kAlways, kMoves, selectMove},
      {"mov .b16|b32|b64|u16|u32|u64|s16|s32|s64", "d, a&%", kAlways, kMoves, selectMove},
      {"mov .f32|f64|b128@83/70", "d, a", kAlways, kMoves, selectMove},
      {"mov .b16|b32|b64|b128@83/70", "d, a{pack}", kAlways, kMoves, selectMove},
      {"mov .b16|b32|b64|b128@83/70", "d_{pack}, a&%", kAlways, kMoves, selectMove},
      {"mov .v2|v4 .b16|b32|b64|u16|u32|u64|s16|s32|s64|f32|f64", "d_{v}, a%{v}", kAlways, kMoves, selectMove,
       checkMove},
      {"cvta .global|local|shared|const@31/20|shared::cta@78/30|shared::cluster@78/90|param@77/70|param::entry@83/70 "
       ".u64",
       "d, a&", since(20, 20), kMakesGeneric, selectConversion},
      {"cvta.to "
       ".global|local|shared|const@31/20|shared::cta@78/30|shared::cluster@78/90|param@77/70|param::entry@83/70 "
       ".u64",
       "d, a", since(20, 20), kMakesSpecific, selectConversion},
      {"isspacep "
       ".global|local|shared|const@31/20|shared::cta@78/30|shared::cluster@78/90|param@77/70|param::entry@83/70",
       "p, a:addr", since(20, 20), kCompares, selectSpaceTest},
  };
  return kForms;
}

} // namespace ptxi::isa
