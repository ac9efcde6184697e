// Video instructions, on one part of a word or on all its halves or bytes at once.
//
// Current GPUs lack most of them, and ptxas expands them into code that departs from the manual. We follow that code.

#include "isa/alu/integer_math.h"
#include "isa/table/families.h"
#include "isa/table/wide.h"
#include "support/text.h"

namespace ptxi::isa {
namespace integer {
namespace {

// clang-format off
enum class VideoOperation : std::uint8_t {
  Equal, NotEqual, Less, LessOrEqual, Greater, GreaterOrEqual,
  Add, Subtract, Average, Difference, Minimum, Maximum, ShiftLeft, ShiftRight,
};
// clang-format on

VideoOperation videoOperationOf(const Instruction& in) {
  constexpr std::array<std::string_view, 8> kNames = {"vadd", "vsub", "vavrg", "vabsdiff",
                                                      "vmin", "vmax", "vshl",  "vshr"};
  for (unsigned index = 0; index < kNames.size(); ++index)
    if (in.opcode().starts_with(kNames[index]))
      return static_cast<VideoOperation>(static_cast<unsigned>(VideoOperation::Add) + index);
  return static_cast<VideoOperation>(in.choice({"eq", "ne", "lt", "le", "gt", "ge"}));
}

template <class T>
constexpr T applyVideoOperation(VideoOperation operation, T a, T b) {
  switch (operation) {
  case VideoOperation::Equal: return T{a == b};
  case VideoOperation::NotEqual: return T{a != b};
  case VideoOperation::Less: return T{a < b};
  case VideoOperation::LessOrEqual: return T{a <= b};
  case VideoOperation::Greater: return T{a > b};
  case VideoOperation::GreaterOrEqual: return T{a >= b};
  case VideoOperation::Add: return a + b;
  case VideoOperation::Subtract: return a - b;
  case VideoOperation::Average: return (a + b + T{a + b >= 0}) >> 1;
  case VideoOperation::Difference: return a < b ? b - a : a - b;
  case VideoOperation::Minimum: return std::min(a, b);
  case VideoOperation::Maximum: return std::max(a, b);
  case VideoOperation::ShiftLeft: return a << b;
  case VideoOperation::ShiftRight: return a >> b;
  }
  return 0;
}

/// Whether operand d, a or b is signed. vset names no type for d, and takes that of a.
bool isSignedVideoOperand(const Instruction& in, unsigned operand) {
  const bool typesD = in.mnemonic->types.size() == 3;
  return ir::isSigned(in.type(typesD || operand == 0 ? operand : operand - 1));
}

/// A byte, a half or the whole of a word.
struct WordPart {
  std::uint8_t index : 2;
  std::uint8_t bytes : 3;
  bool isSigned : 1;

  constexpr unsigned bits() const { return 8 * bytes; }
  constexpr unsigned shift() const { return index * bits(); }
  constexpr S64 of(U32 word) const { return extend(word >> shift(), bits(), isSigned); }
};

WordPart wordPartOf(const Instruction& in, unsigned operand) {
  const std::string_view selector = in.operands[operand].selector;
  WordPart part = {0, 4, isSignedVideoOperand(in, operand)};
  if (!selector.empty()) {
    part.index = selector[1] - '0';
    part.bytes = selector[0] == 'b' ? 1 : 2;
  }
  return part;
}

enum class Secondary : std::uint8_t { Add, Minimum, Maximum, None };

struct ScalarVideo {
  VideoOperation operation;
  Secondary secondary;
  WordPart d, a, b;
  bool saturates;
  bool wraps;

  constexpr bool shifts() const { return operation >= VideoOperation::ShiftLeft; }
  constexpr bool sums() const { return operation == VideoOperation::Add || operation == VideoOperation::Subtract; }
};

constexpr S64 saturateVideo(S64 value, const ScalarVideo& mode) {
  // A shift keeps 34 bits, and saturates to a word even if only a part of it is merged.
  if (mode.shifts())
    return extend(saturate(extend(value, 34, true), 32, mode.d.isSigned), 32, true);
  // For a part, a negative value counts as too large.
  if (mode.d.bytes < 4)
    return static_cast<S64>(std::min<U64>(value, lowBits<U64>(mode.d.bits() - mode.d.isSigned)));
  // An unsigned sum or difference has no upper bound.
  const bool unbounded = (mode.sums() || mode.operation == VideoOperation::Difference) && !mode.d.isSigned;
  return unbounded ? std::max<S64>(value, 0) : saturate(value, 32, mode.d.isSigned);
}

constexpr U32 scalarVideo(U32 a, U32 b, U32 c, Flags<ScalarVideo> mode) {
  S64 second = mode->b.of(b);
  if (mode->shifts())
    second = mode->wraps ? second % 32 : std::min<S64>(second, 32);
  S64 value = applyVideoOperation(mode->operation, mode->a.of(a), second);
  if (mode->saturates)
    value = saturateVideo(value, *mode);
  if (mode->sums())
    value = extend(value, 32, true);

  const S64 other = extend(c, 32, mode->d.isSigned);
  const bool less = mode->d.isSigned ? value < other : static_cast<U64>(value) < static_cast<U64>(other);
  const U32 word = value;
  switch (mode->secondary) {
  case Secondary::Add: return word + c;
  case Secondary::Minimum: return less ? word : c;
  case Secondary::Maximum: return less ? c : word;
  case Secondary::None: break;
  }
  // .h1 receives the result's high half, where every other part receives its low bits.
  const U32 placed = mode->d.bytes == 2 ? word : word << mode->d.shift();
  const U32 mask = lowBits<U32>(mode->d.bits()) << mode->d.shift();
  return (c & ~mask) | (placed & mask);
}

constexpr U32 scalarVideoOfTwo(U32 a, U32 b, Flags<ScalarVideo> mode) { return scalarVideo(a, b, 0, mode); }

Semantics selectScalarVideo(const Instruction& in) {
  const ScalarVideo mode = {videoOperationOf(in), static_cast<Secondary>(in.choice({"add", "min", "max"})),
                            wordPartOf(in, 0),    wordPartOf(in, 1),
                            wordPartOf(in, 2),    in.has("sat"),
                            in.has("wrap")};
  const bool readsC = mode.secondary != Secondary::None || mode.d.bytes < 4;
  return readsC ? scalar<scalarVideo>({}, mode) : scalar<scalarVideoOfTwo>({}, mode);
}

struct VideoProduct {
  WordPart a, b;
  bool negatesProduct;
  bool negatesC;
  bool plusOne;
  bool saturates;
  std::uint8_t scale;
};

/// The factors and c enter as signed words, whatever their types.
constexpr U32 videoMultiplyAdd(U32 a, U32 b, S32 c, Flags<VideoProduct> mode) {
  const S64 product = extend(mode->a.of(a), 32, true) * extend(mode->b.of(b), 32, true);
  const S64 sum = (mode->negatesProduct ? -product : product) + (mode->negatesC ? -S64{c} : c) + mode->plusOne;
  const bool isSigned = mode->a.isSigned || mode->b.isSigned || mode->negatesProduct || mode->negatesC;
  const S64 scaled = isSigned ? sum >> mode->scale : static_cast<S64>(static_cast<U64>(sum) >> mode->scale);
  return mode->saturates ? saturate(scaled, 32, isSigned) : scaled;
}

bool negatesVideoProduct(const Instruction& in) { return in.operands[1].negated != in.operands[2].negated; }

Semantics selectVideoMultiplyAdd(const Instruction& in) {
  constexpr std::array<std::uint8_t, 3> kScales = {7, 15, 0};
  return scalar<videoMultiplyAdd>({}, VideoProduct{wordPartOf(in, 1), wordPartOf(in, 2), negatesVideoProduct(in),
                                                   in.operands[3].negated, in.has("po"), in.has("sat"),
                                                   kScales[in.choice({"shr7", "shr15"})]});
}

struct PackedVideo {
  /// For each part of the result, a nibble that names a part of b:a.
  U16 picksA, picksB;
  VideoOperation operation;
  std::uint8_t bits;    ///< Of a part.
  std::uint8_t enabled; ///< The parts that are computed, as a mask.
  bool signedD : 1;
  bool signedA : 1;
  bool signedB : 1;
  bool saturates : 1;
  bool accumulates : 1;
};

/// One part of the result for all lanes, which goes into `c`. Each step is a loop of its own, so that it is vectorised.
void packedVideoPart(const U32* a, const U32* b, std::array<U32, kWarpSize>& c, const PackedVideo& mode,
                     unsigned part) {
  const unsigned bits = mode.bits;
  const auto pick = [&](U32 picks, bool isSigned) {
    const unsigned place = (picks >> 4 * part & 7) * bits;
    const U32* words = place < 32 ? a : b;
    const U32 sign = U32{isSigned} << (bits - 1);
    std::array<S32, kWarpSize> values;
    for (unsigned lane = 0; lane < kWarpSize; ++lane)
      values[lane] = static_cast<S32>(((words[lane] >> place % 32 & lowBits<U32>(bits)) ^ sign) - sign);
    return values;
  };
  std::array<S32, kWarpSize> values = pick(mode.picksA, mode.signedA);
  const std::array<S32, kWarpSize> others = pick(mode.picksB, mode.signedB);
  [&]<std::size_t... Operation>(std::index_sequence<Operation...>) {
    const auto applyToAll = [&](auto operation) {
      for (unsigned lane = 0; lane < kWarpSize; ++lane)
        values[lane] = applyVideoOperation(operation(), values[lane], others[lane]);
    };
    ((mode.operation == VideoOperation{Operation}
          ? applyToAll(std::integral_constant<VideoOperation, VideoOperation{Operation}>())
          : void()),
     ...);
  }
  (std::make_index_sequence<static_cast<std::size_t>(VideoOperation::ShiftLeft)>());

  using Limits = std::numeric_limits<S32>;
  const S32 least = mode.saturates ? saturate(Limits::min(), bits, mode.signedD) : Limits::min();
  const S32 most = mode.saturates ? saturate(Limits::max(), bits, mode.signedD) : Limits::max();
  const unsigned shift = mode.accumulates ? 0 : part * bits;
  const U32 taken = mode.accumulates ? ~0U : lowBits<U32>(bits) << shift;
  const U32 kept = mode.accumulates ? ~0U : ~taken;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    c[lane] = (c[lane] & kept) + (static_cast<U32>(std::min(std::max(values[lane], least), most)) << shift & taken);
}

const Op* packedVideo(Warp& warp, const Op& op, LaneMask lanes) {
  const auto mode = machine::unpackFlags<PackedVideo>(op.flags);
  std::array<U32, kWarpSize> c;
  std::copy_n(warp.row<U32>(op.src[2]), kWarpSize, c.begin());
  for (const unsigned part : Lanes(mode.enabled))
    packedVideoPart(warp.row<U32>(op.src[0]), warp.row<U32>(op.src[1]), c, mode, part);
  machine::assign(warp.row<U32>(op.dst[0]), c.data(), lanes);
  return op.next();
}

unsigned videoPartCount(const Instruction& in) { return in.opcode().back() - '0'; }

Semantics selectPackedVideo(const Instruction& in) {
  const bool halves = videoPartCount(in) == 2;
  const auto digitsOf = [&](unsigned operand, std::string_view otherwise) {
    const std::string_view selector = in.operands[operand].selector;
    return selector.empty() ? otherwise : selector.substr(1);
  };
  PackedVideo mode = {.operation = videoOperationOf(in),
                      .bits = static_cast<std::uint8_t>(halves ? 16 : 8),
                      .signedD = isSignedVideoOperand(in, 0),
                      .signedA = isSignedVideoOperand(in, 1),
                      .signedB = isSignedVideoOperand(in, 2),
                      .saturates = in.has("sat"),
                      .accumulates = in.has("add")};
  for (const char digit : digitsOf(0, halves ? "10" : "3210"))
    mode.enabled |= 1 << (digit - '0');
  for (const char digit : digitsOf(1, halves ? "10" : "3210"))
    mode.picksA = mode.picksA << 4 | (digit - '0');
  for (const char digit : digitsOf(2, halves ? "32" : "7654"))
    mode.picksB = mode.picksB << 4 | (digit - '0');
  return {.handler = tunedWide<packedVideo>(), .flags = machine::packFlags(mode), .pure = true};
}

/// Whether the selector is `letter`, then digits below `limit`.
bool isVideoSelector(std::string_view selector, char letter, unsigned limit) {
  const auto inRange = [&](char digit) { return static_cast<unsigned>(digit - '0') < limit; };
  return selector.size() > 1 && selector[0] == letter && std::all_of(selector.begin() + 1, selector.end(), inRange);
}

std::string checkWordParts(const Instruction& in) {
  for (const ir::Operand& operand : in.operands) {
    const std::string_view selector = operand.selector;
    const bool named = isVideoSelector(selector, 'b', 4) || isVideoSelector(selector, 'h', 2);
    if (!selector.empty() && !(named && selector.size() == 2))
      return concat(in.opcode(), " selects with .b0 to .b3, .h0 or .h1, not with ", quote(concat('.', selector)));
  }
  return {};
}

std::string checkScalarVideo(const Instruction& in) {
  const bool merges = !in.operands[0].selector.empty();
  const bool combines = in.has("add") || in.has("min") || in.has("max");
  if (merges && combines)
    return "a selector on the destination cannot be combined with .add, .min or .max";
  if ((merges || combines) && in.operands[3].is(ir::Operand::Kind::Absent))
    return concat(merges ? "a selector on the destination" : "a secondary operation", " needs a fourth operand");
  return checkWordParts(in);
}

std::string checkVideoMultiplyAdd(const Instruction& in) {
  if (negatesVideoProduct(in) && in.operands[3].negated)
    return "vmad can negate the product or c, but not both";
  if (in.has("po") && (negatesVideoProduct(in) || in.operands[3].negated))
    return "vmad.po cannot negate the product or c";
  return checkWordParts(in);
}

std::string checkPackedVideo(const Instruction& in) {
  const unsigned parts = videoPartCount(in);
  const char letter = parts == 2 ? 'h' : 'b';
  const std::string_view mask = in.operands[0].selector;
  if (!mask.empty() && !(isVideoSelector(mask, letter, parts) &&
                         std::adjacent_find(mask.begin() + 1, mask.end(), std::less_equal()) == mask.end()))
    return concat("the destination's mask is .", letter, " and descending digits below ", parts);
  for (const unsigned operand : {1, 2}) {
    const std::string_view picks = in.operands[operand].selector;
    if (!picks.empty() && !(isVideoSelector(picks, letter, 2 * parts) && picks.size() == parts + 1))
      return concat("a source's selector is .", letter, " and ", parts, " digits below ", 2 * parts);
  }
  return {};
}

constexpr Form scalarVideoRow(std::string_view syntax, std::string_view operands = "d.sel, a:1.sel, b:2.sel, c?") {
  return {syntax, operands, since(20, 20), kComputes, selectScalarVideo, checkScalarVideo};
}

constexpr Form packedVideoRow(std::string_view syntax, std::string_view operands = "d.sel, a:1=.sel, b:2=.sel, c=") {
  return {syntax, operands, since(30, 30), kComputes, selectPackedVideo, checkPackedVideo};
}

constexpr Form kVideoRows[] = {
    scalarVideoRow("vadd .u32|s32 .u32|s32 .u32|s32 ?sat ?add|min|max"),
    scalarVideoRow("vsub .u32|s32 .u32|s32 .u32|s32 ?sat ?add|min|max"),
    scalarVideoRow("vabsdiff .u32|s32 .u32|s32 .u32|s32 ?sat ?add|min|max"),
    scalarVideoRow("vmin .u32|s32 .u32|s32 .u32|s32 ?sat ?add|min|max"),
    scalarVideoRow("vmax .u32|s32 .u32|s32 .u32|s32 ?sat ?add|min|max"),
    scalarVideoRow("vshl .u32|s32 .u32|s32 .u32 ?sat .clamp|wrap ?add|min|max"),
    scalarVideoRow("vshr .u32|s32 .u32|s32 .u32 ?sat .clamp|wrap ?add|min|max"),
    scalarVideoRow("vset .u32|s32 .u32|s32 .eq|ne|lt|le|gt|ge ?add|min|max", "d.sel, a.sel, b:1.sel, c?"),
    {"vmad .u32|s32 .u32|s32 .u32|s32 ?po ?sat ?shr7|shr15", "d, -a:1.sel, -b:2.sel, -c", since(20, 20), kComputes,
     selectVideoMultiplyAdd, checkVideoMultiplyAdd},

    packedVideoRow("vadd2 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vsub2 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vavrg2 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vabsdiff2 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vmin2 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vmax2 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vset2 .u32|s32 .u32|s32 .eq|ne|lt|le|gt|ge ?add", "d.sel, a=.sel, b:1=.sel, c="),
    packedVideoRow("vadd4 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vsub4 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vavrg4 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vabsdiff4 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vmin4 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vmax4 .u32|s32 .u32|s32 .u32|s32 ?sat|add"),
    packedVideoRow("vset4 .u32|s32 .u32|s32 .eq|ne|lt|le|gt|ge ?add", "d.sel, a=.sel, b:1=.sel, c="),
};

} // namespace
} // namespace integer

std::span<const Form> videoForms() { return integer::kVideoRows; }

} // namespace ptxi::isa
