// tex, tld4 and txq.

#include "isa/table/families.h"
#include "isa/texture/image_operand.h"
#include "machine/memory/access.h"
#include "machine/report.h"
#include "machine/texture/gradients.h"
#include "machine/texture/taps.h"
#include "numeric/soft_float.h"
#include "support/text.h"
#include "support/vectorised.h"

#include <llvm/ADT/STLExtras.h>

#include <algorithm>
#include <utility>

namespace ptxi::isa {
namespace {

using machine::ImageObject;
using machine::ImageShape;
using machine::Tap;
using numeric::LaneWords;

/// What a tex or tld4 asks for. The places of its operands are indices into the op's sources.
struct Fetch {
  static constexpr unsigned kAbsent = 0;

  Geometry geometry;
  bool integerCoordinates = false;
  std::optional<unsigned> gatheredChannel;
  ir::Type result = ir::Type::F32;
  unsigned levelAt = kAbsent;
  unsigned gradientsAt = kAbsent;
  unsigned offsetsAt = kAbsent;
};

/// One execution of a fetch, for lanes that name one texture.
class TextureFetch {
public:
  TextureFetch(machine::Warp& warp, const machine::Op& op, const ImageObject& texture, LaneMask lanes)
      : warp_(warp), op_(op), fetch_(op.data<Fetch>()), texture_(texture), format_(texture.image.format),
        lanes_(lanes) {}

  void run() {
    if (fetch_.gradientsAt != Fetch::kAbsent && texture_.sampler.anisotropic)
      machine::giveUp(warp_, op_, "ptxi has no anisotropic filtering");
    if (fetch_.gradientsAt != Fetch::kAbsent && texture_.image.levels > 1 && fetch_.geometry.axes() > 2)
      machine::giveUp(warp_, op_, "ptxi cannot choose the mipmap level of a volume or a cubemap by gradients");
    if (filters() && !format_.givesFloats())
      machine::giveUp(warp_, op_, "ptxi cannot filter a texture that is read as integers");
    if (!suitsTexture())
      reportOtherGeometry(warp_, op_, lanes_, texture_.image);
    else if (fetch_.integerCoordinates)
      machine::findIndexedTaps(texture_.image, lookups(), taps_);
    else
      (fetch_.gatheredChannel ? machine::findGatheredTaps : machine::findTaps)(texture_, lookups(), taps_);
    texels_.resize_for_overwrite(taps_.size());
    for (std::size_t i = 0; i < taps_.size(); ++i)
      readTexels(taps_[i], texels_[i]);
    writeResults();
  }

private:
  using Channels = std::array<LaneWords, 4>;

  /// A line is a plane of one row, and an image without layers has one layer.
  bool suitsTexture() const {
    const auto family = [](ImageShape shape) { return shape == ImageShape::Line ? ImageShape::Plane : shape; };
    const Geometry& geometry = fetch_.geometry;
    const bool byIndex = fetch_.integerCoordinates && geometry.shape == ImageShape::Line && !geometry.layered;
    return family(texture_.image.shape) == (byIndex ? ImageShape::Buffer : family(geometry.shape));
  }

  bool filters() const {
    return !fetch_.integerCoordinates && !fetch_.gatheredChannel &&
           (texture_.sampler.filtersTexels || texture_.sampler.filtersLevels);
  }

  LaneWords source(unsigned index) const {
    const machine::Slot slot = op_.sources()[index];
    LaneWords words;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      words[lane] = warp_.read(slot, lane);
    return words;
  }

  machine::Lookups lookups() const {
    const Geometry& geometry = fetch_.geometry;
    machine::Lookups lookups{lanes_};
    if (geometry.layered)
      lookups.layer = source(1);
    for (unsigned axis = 0; axis < geometry.axes(); ++axis) {
      lookups.at[axis] = source((geometry.layered ? 2 : 1) + axis);
      if (fetch_.offsetsAt != Fetch::kAbsent)
        std::ranges::transform(source(fetch_.offsetsAt + axis), lookups.offsets[axis].begin(),
                               [&](std::uint32_t given) { return offsetOf(given); });
    }
    if (fetch_.levelAt != Fetch::kAbsent)
      lookups.level = source(fetch_.levelAt);
    if (fetch_.gradientsAt != Fetch::kAbsent && texture_.image.levels > 1 && !fetch_.integerCoordinates)
      lookups.level = levelsOfGradients();
    return lookups;
  }

  LaneWords levelsOfGradients() const {
    const unsigned axes = fetch_.geometry.axes();
    LaneWords levels{};
    for (const unsigned lane : Lanes(lanes_)) {
      machine::Gradients gradients{};
      for (unsigned i = 0; i < 2 * axes; ++i)
        gradients[i / axes][i % axes] =
            std::bit_cast<float>(static_cast<std::uint32_t>(warp_.read(op_.sources()[fetch_.gradientsAt + i], lane)));
      levels[lane] = std::bit_cast<std::uint32_t>(machine::levelOfGradients(texture_.image, gradients));
    }
    return levels;
  }

  /// The unit has four bits for an offset, and six when it gathers.
  std::int32_t offsetOf(std::uint32_t given) const {
    const unsigned unused = fetch_.gatheredChannel ? 26 : 28;
    return static_cast<std::int32_t>(given << unused) >> unused;
  }

  void readTexels(const Tap& tap, Channels& texels) {
    LaneMask readers = 0;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      readers |= static_cast<LaneMask>(tap.addresses[lane] > Tap::kZeros) << lane;
    for (unsigned channel = 0; channel < format_.channels; ++channel) {
      texels[channel] = {};
      for (const unsigned lane : Lanes(tap.lanes & ~readers))
        texels[channel][lane] = tap.addresses[lane] == Tap::kBorder ? texture_.sampler.border[channel] : 0;
    }
    const machine::Access access = {format_.bytes(), machine::AccessKind::Load, ir::Space::Global};
    machine::forEachFootprint(warp_, op_, access, tap.addresses, tap.lanes & readers, [&](const auto& footprint) {
      for (unsigned channel = 0; channel < format_.channels; ++channel) {
        texels[channel] = channelIn(footprint, footprint.bytes, channel, texels[channel]);
        if (footprint.defined != nullptr && channel == fetch_.gatheredChannel.value_or(channel))
          noteUndefined(footprint, channel, fetch_.gatheredChannel ? tap.pass : channel);
      }
      machine::announce(warp_, op_, access, footprint);
    });
  }

  /// Replaces the footprint's lanes of `words`. `bytes` are the footprint's own, or their definedness.
  LaneWords channelIn(const machine::Footprint& footprint, const std::uint8_t* bytes, unsigned channel,
                      LaneWords words) const {
    const auto gather = [&]<class Stored>(Stored stored) {
      machine::forEachLane(footprint.lanes, [&](unsigned lane) {
        std::memcpy(&stored, bytes + footprint.offsets[lane] + channel * sizeof stored, sizeof stored);
        words[lane] = stored;
      });
    };
    if (format_.bits == 8)
      gather(std::uint8_t{});
    else if (format_.bits == 16)
      gather(std::uint16_t{});
    else
      gather(std::uint32_t{});
    return words;
  }

  void noteUndefined(const machine::Footprint& footprint, unsigned channel, unsigned result) {
    const unsigned width = format_.channelBytes();
    const LaneWords defined = channelIn(footprint, footprint.defined, channel, {});
    machine::forEachLane(footprint.lanes, [&](unsigned lane) {
      if (defined[lane] != machine::lowBits(format_.bits))
        undefined_.push_back(
            {lane, result, machine::undefinedAt(warp_, op_, footprint, lane, channel * width, width).origin});
    });
  }

  /// Gathered floats go through the filter too, which shows in a NaN.
  LaneWords resultAt(unsigned number) const {
    const unsigned channel = fetch_.gatheredChannel.value_or(number);
    if (channel >= format_.channels || taps_.empty())
      return {};
    llvm::SmallVector<numeric::WeightedChannel, 8> weighted;
    for (std::size_t i = 0; i < taps_.size(); ++i)
      if (!fetch_.gatheredChannel || taps_[i].pass == number)
        weighted.push_back({taps_[i].pass, taps_[i].lanes, taps_[i].weights, texels_[i][channel]});
    if (fetch_.gatheredChannel ? format_.givesFloats() : filters())
      return numeric::filterChannel(format_, channel, {weighted.data(), weighted.size()});
    LaneWords first{};
    for (const numeric::WeightedChannel& each : llvm::reverse(weighted))
      machine::assign(first.data(), each.stored.data(), each.lanes);
    return numeric::widenChannels(format_, channel, first);
  }

  void writeResults() {
    const unsigned packed = fetch_.result == ir::Type::F16x2 ? 2 : 1;
    const std::span<const machine::Slot> destinations = op_.destinations();
    for (unsigned i = 0; i < std::tuple_size_v<Channels> / packed; ++i) {
      const LaneWords words =
          fetch_.result == ir::Type::F16 || packed == 2 ? halvesAt(i * packed, packed) : resultAt(i);
      if (destinations[i].kind == machine::RowKind::Word)
        machine::assign(warp_.row<std::uint32_t>(destinations[i]), words.data(), lanes_);
      else
        for (const unsigned lane : Lanes(lanes_))
          warp_.write(destinations[i], lane, words[lane]);
      machine::markDefined(*warp_.frame, destinations[i], lanes_);
    }
    for (const UndefinedResult& each : undefined_)
      machine::setUndefined(*warp_.frame, destinations[each.result / packed], each.lane,
                            {~std::uint64_t{0}, each.origin});
  }

  LaneWords halvesAt(unsigned first, unsigned count) const {
    LaneWords halves{};
    for (unsigned i = 0; i < count; ++i) {
      const LaneWords floats = resultAt(first + i);
      for (const unsigned lane : Lanes(lanes_))
        halves[lane] |= numeric::convert(numeric::kF16, numeric::kF32, floats[lane]) << 16 * i;
    }
    return halves;
  }

  struct UndefinedResult {
    unsigned lane;
    unsigned result;
    machine::Origin origin;
  };

  machine::Warp& warp_;
  const machine::Op& op_;
  const Fetch& fetch_;
  const ImageObject& texture_;
  const numeric::TexelFormat& format_;
  LaneMask lanes_;
  machine::Taps taps_;
  llvm::SmallVector<Channels, 8> texels_; ///< Of each tap.
  std::vector<UndefinedResult> undefined_;
};

const machine::Op* fetchTexels(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  const auto& fetch = op.data<Fetch>();
  const auto requireDefined = [&](unsigned first, unsigned count) {
    for (unsigned i = 0; first != Fetch::kAbsent && i < count; ++i)
      machine::requireDefined(warp, op, lanes, op.sources()[first + i], "as a coordinate of a texture");
  };
  requireDefined(1, fetch.geometry.coordinates());
  requireDefined(fetch.levelAt, 1);
  requireDefined(fetch.gradientsAt, fetch.geometry.axes() <= 2 ? 2 * fetch.geometry.axes() : 0);
  requireDefined(fetch.offsetsAt, fetch.geometry.axes());
  forEachImageObject(warp, op, lanes, ImageObject::Kind::Texture, [&](const ImageObject& texture, LaneMask these) {
    vectorised([&] { TextureFetch(warp, op, texture, these).run(); });
  });
  // No texture is sparse, so every texel is resident.
  warp.fill(op.destinations().back(), lanes, 1);
  machine::markDefined(*warp.frame, op.destinations().back(), lanes);
  return op.next();
}

/// The last two operands are the offsets and the value for a depth comparison, which no CUDA texture makes.
const ir::Operand& offsetsOf(const Instruction& instruction) { return instruction.operands.end()[-2]; }

Semantics selectFetch(const Instruction& instruction) {
  Fetch fetch = {geometryOf(instruction), instruction.type(1) == ir::Type::S32};
  fetch.result = instruction.type(0);
  if (instruction.opcode() == "tld4")
    fetch.gatheredChannel = instruction.choice({"r", "g", "b", "a"});
  unsigned next = 1 + coordinatesGivenIn(instruction);
  if (instruction.has("level"))
    fetch.levelAt = next++;
  if (instruction.has("grad"))
    fetch.gradientsAt =
        std::exchange(next, next + instruction.operands[2].elements.size() + instruction.operands[3].elements.size());
  if (!offsetsOf(instruction).is(ir::Operand::Kind::Absent))
    fetch.offsetsAt = next;
  return {.handler = fetchTexels, .flow = Flow::Custom, .data = std::make_shared<Fetch>(fetch)};
}

std::string checkFetch(const Instruction& instruction) {
  const Geometry geometry = geometryOf(instruction);
  const unsigned length = std::bit_ceil(geometry.axes());
  const ir::Operand& offsets = offsetsOf(instruction);
  for (const ir::Operand& vector : std::span(instruction.operands).subspan(2)) {
    const std::size_t given = vector.elements.size();
    const bool fits = given == length || (std::has_single_bit(given) && given <= 4 &&
                                          (&vector == &offsets ? given > length : geometry.shape == ImageShape::Cube));
    if (vector.is(ir::Operand::Kind::Vector) && !fits)
      return concat("offsets and gradients have ", counted(length, "element"), " in this geometry");
  }
  if (geometry.shape == ImageShape::Cube && !offsets.is(ir::Operand::Kind::Absent))
    return "a cubemap takes no offsets";
  if (geometry.shape == ImageShape::Cube && instruction.type(1) == ir::Type::S32)
    return "the coordinates of a cubemap must be .f32";
  const bool compares = !instruction.operands.back().is(ir::Operand::Kind::Absent);
  if (compares && geometry.shape == ImageShape::Volume)
    return "a 3D texture takes no depth comparison";
  if (compares && !offsets.is(ir::Operand::Kind::Absent) && instruction.type(1) == ir::Type::S32)
    return "a depth comparison with offsets needs .f32 coordinates";
  return checkImageCoordinates(instruction);
}

/// The layers count as the next axis. An axis that the texture lacks gives 0, except for the height of a line.
std::uint32_t sizeOfTexture(const machine::Image& image, unsigned axis, std::uint32_t level) {
  if (level >= image.levels)
    return 0;
  const unsigned axes = image.shape == ImageShape::Cube ? 2 : Geometry{image.shape}.axes();
  if (image.layered && axis == axes)
    return image.layers();
  return axis < axes || (axis == 1 && image.shape == ImageShape::Line) ? image.level(level).size[axis] : 0;
}

const machine::Op* queryTexture(machine::Warp& warp, const machine::Op& op, LaneMask lanes) {
  forEachImageObject(warp, op, lanes, ImageObject::Kind::Texture, [&](const ImageObject& texture, LaneMask these) {
    for (const unsigned lane : Lanes(these))
      warp.write(op.dst[0], lane,
                 sizeOfTexture(texture.image, op.flags, op.sources().size() > 1 ? warp.read(op.src[1], lane) : 0));
  });
  return op.next();
}

Semantics selectTextureQuery(const Instruction& instruction) {
  return {.handler = queryTexture, .flags = instruction.choice({"width", "height", "depth"})};
}

constexpr Effects kFetches = {ValueFlow::Loaded, {Role::Value, reads(Role::Texture)}};
constexpr Effects kQueriesTexture = kCompares.with(1, Role::Texture);

constexpr Form fetchRow(std::string_view syntax, std::string_view operands, Gate gate) {
  return {syntax, operands, gate, kFetches, selectFetch, checkFetch};
}

#define PTXI_GEOMETRY " .1d|2d|3d|a1d@23/10|a2d@23/10|cube@30/10|acube@30/20 "
#define PTXI_FOUR PTXI_GEOMETRY ".v4 .u32|s32|f16@42/53|f32 .s32|f32", "d_{4}|p?, [t:generic, {c:b32}], "
#define PTXI_PAIRS PTXI_GEOMETRY ".v2 .f16x2 .s32|f32", "d_{2}|p?, [t:generic, {c:b32}], "
#define PTXI_OPTIONS "e:s32{*}?, f:1?"

// clang-format off
constexpr Form kTextureForms[] = {
    fetchRow("tex" PTXI_FOUR PTXI_OPTIONS, kAlways),
    fetchRow("tex" PTXI_PAIRS PTXI_OPTIONS, since(42, 53)),
    fetchRow("tex.base" PTXI_FOUR PTXI_OPTIONS, since(31, 20)),
    fetchRow("tex.base" PTXI_PAIRS PTXI_OPTIONS, since(42, 53)),
    fetchRow("tex.level" PTXI_FOUR "lod:1, " PTXI_OPTIONS, since(31, 20)),
    fetchRow("tex.level" PTXI_PAIRS "lod:1, " PTXI_OPTIONS, since(42, 53)),
    fetchRow("tex.grad" PTXI_FOUR "x:f32{*}, y:f32{*}, " PTXI_OPTIONS, since(31, 20)),
    fetchRow("tex.grad" PTXI_PAIRS "x:f32{*}, y:f32{*}, " PTXI_OPTIONS, since(42, 53)),
    fetchRow("tld4 .r|g|b|a .2d|a2d@43/30|cube@43/30|acube@43/30 .v4 .u32|s32|f32 .f32",
             "d_{4}|p?, [t:generic, {c:b32}], " PTXI_OPTIONS, since(22, 20)),
    {"txq .width|height|depth .b32", "d, [t:generic]", since(15, 10), kQueriesTexture, selectTextureQuery},
    {"txq.level .width|height|depth .b32", "d, [t:generic], lod:s32", since(43, 30), kQueriesTexture, selectTextureQuery},
};
// clang-format on

#undef PTXI_GEOMETRY
#undef PTXI_FOUR
#undef PTXI_PAIRS
#undef PTXI_OPTIONS

} // namespace

std::span<const Form> textureForms() { return kTextureForms; }

} // namespace ptxi::isa
