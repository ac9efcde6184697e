#include "repl/display/drawing.h"

#include "isa/sync/shuffle.h"
#include "repl/display/display.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// One step of a record, as one thread saw it.
class Drawing {
public:
  Drawing(const History& history, std::size_t step, unsigned thread, unsigned width)
      : history_(history), index_(step), step_(history.steps[step]), instruction_(*step_.instruction),
        operands_(instruction_.operands), thread_(thread), width_(width) {}

  /// Empty if the instruction has no picture.
  std::string picture() const {
    if (instruction_.effects->flow == ir::ValueFlow::Shuffled)
      return shuffle();
    if (instruction_.effects->flow == ir::ValueFlow::MatrixProduct ||
        instruction_.operandIn(ir::Role::MatrixRow) != nullptr)
      return "':print matrix' shows its operands, and the lane and register that hold each element\n";
    if (std::ranges::any_of(operands_, [](const ir::Operand& operand) { return !operand.selector.empty(); }))
      return selectors();
    // No effect tells these apart: each has a picture of its own.
    using Painter = std::string (Drawing::*)() const;
    constexpr std::pair<std::string_view, Painter> kPainters[] = {
        {"prmt", &Drawing::permutation}, {"lop3", &Drawing::truthTable}, {"bfe", &Drawing::extraction},
        {"bfi", &Drawing::insertion},    {"shf", &Drawing::funnel},      {"cvt", &Drawing::conversion},
        {"mov", &Drawing::packing}};
    const auto* painter =
        std::ranges::find(kPainters, instruction_.opcode(), &std::pair<std::string_view, Painter>::first);
    return painter == std::end(kPainters) ? "" : (this->*painter->second)();
  }

  std::string operandValues() const {
    std::string text;
    for (const bool isResult : {false, true})
      for (const ir::Operand* operand : isResult ? instruction_.registersWritten() : instruction_.registersRead()) {
        const Held held = isResult ? resultIn(*operand) : sourceIn(*operand, thread_);
        const ir::Type view = viewOf(*operand, step_.function->registers[operand->index].type);
        text += row(concat(isResult ? "gives " : "takes ", nameOf(*operand)),
                    formatHeld(held, viewFor(view, std::span(&held, 1))));
      }
    return text;
  }

private:
  std::string nameOf(const ir::Operand& operand) const {
    return operand.is(ir::Operand::Kind::Register) ? history_.nameOf(*step_.function, operand.index)
           : operand.is(ir::Operand::Kind::Sink)   ? "_"
                                                   : hex(operand.value);
  }

  Held sourceIn(const ir::Operand& operand, unsigned thread) const {
    return operand.is(ir::Operand::Kind::Register)
               ? history_.valueBefore(index_, *step_.function, operand.index, thread)
               : Held::of(operand.value);
  }
  Held resultIn(const ir::Operand& operand) const {
    return operand.is(ir::Operand::Kind::Register)
               ? history_.valueBefore(index_ + 1, *step_.function, operand.index, thread_)
               : Held();
  }
  std::uint64_t source(std::size_t position) const { return sourceIn(operands_[position], thread_).bits; }
  const ir::Operand& destination() const {
    return operands_[0].is(ir::Operand::Kind::Pair) ? operands_[0].elements[0] : operands_[0];
  }

  static std::string row(const std::string& label, std::string_view text) {
    return concat("  ", leftAligned(label + ' ', 14), text, '\n');
  }

  static std::string bitsOf(const Held& held, unsigned bits) {
    std::string digits;
    while (bits-- > 0)
      digits += concat((held.undefined >> bits & 1) != 0 ? '?'
                       : (held.bits >> bits & 1) != 0    ? '1'
                                                         : '0',
                       bits % 8 == 0 && bits != 0 ? " " : "");
    return digits;
  }

  std::string bitRow(const ir::Operand& operand, bool isResult) const {
    return row(nameOf(operand),
               bitsOf(isResult ? resultIn(operand) : sourceIn(operand, thread_), ir::bitsOf(instruction_.type())));
  }

  /// Carets under a field of the row above.
  std::string marks(std::uint64_t first, std::uint64_t length, std::string_view meaning) const {
    const unsigned bits = ir::bitsOf(instruction_.type());
    if (length == 0 || first >= bits)
      return "";
    std::string text;
    for (unsigned bit = bits; bit-- > 0;)
      text += concat(bit >= first && bit - first < length ? '^' : ' ', bit % 8 == 0 && bit != 0 ? " " : "");
    return row("", concat(text, "  bits ", std::min<std::uint64_t>(first + length, bits) - 1, "..", first, meaning));
  }

  std::string shuffle() const {
    const unsigned columns = width_ >= 16 + 3 * kWarpSize ? kWarpSize : kWarpSize / 2;
    std::string text;
    for (unsigned first = 0; first < kWarpSize; first += columns) {
      std::string lanes;
      std::string sources;
      for (unsigned lane = first; lane < first + columns; ++lane) {
        const unsigned thread = step_.warp * kWarpSize + lane;
        const isa::ShuffleSource from =
            isa::shuffleSourceOf(instruction_, static_cast<int>(lane), sourceIn(operands_[2], thread).bits,
                                 sourceIn(operands_[3], thread).bits);
        lanes += rightAligned(concat(lane), 3);
        sources += rightAligned(!hasLane(step_.executed, lane) ? "." : from.inRange ? concat(from.lane) : "=", 3);
      }
      text += row("lane", lanes) + row("gets from", sources);
    }
    return text + "  = keeps its own value, as its source is out of range; . did not take part\n";
  }

  /// The nibble with which `prmt` picks a byte of its result.
  unsigned selectorOfByte(unsigned byte) const {
    const unsigned c = source(3) % 4;
    const std::array<unsigned, 7> byMode = {c + byte,
                                            (c - byte) % 8,
                                            c,
                                            std::max(c, byte),
                                            std::min(c, byte),
                                            c % 2 * 2 + byte % 2,
                                            static_cast<unsigned>(source(3) >> 4 * byte & 15)};
    return byMode[instruction_.choice({"f4e", "b4e", "rc8", "ecl", "ecr", "rc16"})];
  }

  static std::string byteOf(const Held& held, unsigned byte) {
    return (held.undefined >> 8 * byte & 0xff) != 0 ? "??" : hex(held.bits >> 8 * byte & 0xff, 2).substr(2);
  }

  std::string permutation() const {
    std::string numbers;
    std::string bytes;
    for (unsigned byte = 8; byte-- > 0;) {
      numbers += rightAligned(concat(byte), 3);
      bytes += ' ' + byteOf(sourceIn(operands_[1 + byte / 4], thread_), byte % 4);
    }
    std::string text = row("byte", numbers) + row(concat(nameOf(operands_[2]), ':', nameOf(operands_[1])), bytes);
    for (unsigned byte = 4; byte-- > 0;) {
      const unsigned pick = selectorOfByte(byte);
      text += concat("  byte ", byte, " of ", nameOf(operands_[0]), " = ", byteOf(resultIn(operands_[0]), byte), ", ",
                     pick >= 8 ? "the sign of byte " : "byte ", pick % 8, " (byte ", pick % 4, " of ",
                     nameOf(operands_[1 + pick % 8 / 4]), ")\n");
    }
    return text;
  }

  /// A sum of products in which no term can be widened, and none is covered by those before it.
  static std::string formulaOf(unsigned table) {
    constexpr std::array<unsigned, 3> kColumns = {0xf0, 0xcc, 0xaa};
    for (const auto& [known, formula] : {std::pair{0x00U, "0"},
                                         {0xff, "1"},
                                         {0x96, "a ^ b ^ c"},
                                         {0x69, "~(a ^ b ^ c)"},
                                         {0x6a, "(a & b) ^ c"},
                                         {0x78, "a ^ (b & c)"}})
      if (table == known)
        return formula;
    std::string formula;
    unsigned covered = 0;
    for (const unsigned inputs : {1, 2, 4, 3, 5, 6, 7})
      for (unsigned negated = 0; negated < 8; ++negated) {
        unsigned rows = 0xff;
        std::string term;
        for (const unsigned input : Lanes(inputs)) {
          rows &= hasLane(negated, input) ? ~kColumns[input] : kColumns[input];
          term += concat(term.empty() ? "" : " & ", hasLane(negated, input) ? "~" : "", "abc"[input]);
        }
        if ((rows & ~table) == 0 && (rows & ~covered) != 0) {
          formula +=
              concat(covered == 0 ? "" : " | ", term.size() > 2 && rows != table ? concat('(', term, ')') : term);
          covered |= rows;
        }
      }
    return formula;
  }

  std::string truthTable() const {
    const unsigned table = source(4) & 0xff;
    std::string results;
    for (unsigned inputs = 0; inputs < 8; ++inputs)
      results += concat("  ", table >> inputs & 1, ' ');
    return concat(row("table " + hex(table, 2), formulaOf(table)), row("a b c", "000 001 010 011 100 101 110 111"),
                  row("result", results), bitRow(operands_[1], false), bitRow(operands_[2], false),
                  bitRow(operands_[3], false), bitRow(destination(), true));
  }

  /// The 32-bit forms look only at the low byte of a position or a length.
  std::uint64_t fieldSize(std::size_t position) const {
    return source(position) & (ir::bitsOf(instruction_.type()) == 32 ? 0xff : 0xffffffff);
  }

  std::string extraction() const {
    return bitRow(operands_[1], false) + marks(fieldSize(2), fieldSize(3), " are taken") + bitRow(operands_[0], true) +
           marks(0, fieldSize(3),
                 ir::isSigned(instruction_.type()) ? " get them, and the rest their sign" : " get them");
  }

  std::string insertion() const {
    return bitRow(operands_[1], false) + marks(0, fieldSize(4), " are taken") + bitRow(operands_[2], false) +
           bitRow(operands_[0], true) + marks(fieldSize(3), fieldSize(4), " get them");
  }

  std::string funnel() const {
    const std::uint64_t count =
        instruction_.has("clamp") ? std::min<std::uint64_t>(source(3) & 0xffffffff, 32) : source(3) % 32;
    const std::uint64_t start = instruction_.has("l") ? 32 - count : count;
    return bitRow(operands_[2], false) + marks(0, start, " become the upper part") + bitRow(operands_[1], false) +
           marks(start, 32, " become the lower part") + bitRow(operands_[0], true);
  }

  std::string selectors() const {
    std::string text;
    for (const ir::Operand& operand : operands_) {
      if (operand.selector.empty())
        continue;
      const unsigned bits = operand.selector[0] == 'b' ? 8 : 16;
      const std::string_view digits = operand.selector.substr(1);
      // In the SIMD forms the parts of both sources are numbered in one row.
      const bool isSimd = instruction_.opcode().ends_with('2') || instruction_.opcode().ends_with('4');
      std::string parts;
      for (const char digit : digits) {
        const unsigned start = (digit - '0') * bits;
        const ir::Operand& holder = isSimd && operand.read && !operand.written ? operands_[1 + start / 32] : operand;
        const Held held = operand.written ? resultIn(operand) : sourceIn(holder, thread_);
        parts += concat(parts.empty() ? "" : ", ", nameOf(holder), '[', start % 32 + bits - 1, "..", start % 32,
                        "] = ", held.isDefined() ? hex(held.bits >> start % 32 & ((1U << bits) - 1), bits / 4) : "?");
      }
      text +=
          row(concat(nameOf(operand), '.', operand.selector), concat(operand.written ? "writes " : "takes ", parts));
    }
    return text + operandValues();
  }

  static std::string partOf(const Held& held, ir::Type part, unsigned start) {
    return formatHeld({held.bits >> start & ir::allOnes(part), 0, held.undefined >> start & ir::allOnes(part)},
                      {part, ir::bitsOf(part)});
  }

  /// The first source of a packed conversion goes to the highest part.
  std::string conversion() const {
    const ir::Type to = instruction_.type(0);
    const ir::Type from = instruction_.type(1);
    if (partTypeOf(to) == to || ir::bitsOf(to) != 2 * ir::bitsOf(partTypeOf(to)) || ir::bitsOf(partTypeOf(to)) < 8)
      return partTypeOf(to) == to && !instruction_.has("pack")
                 ? ""
                 : operandValues() + "  the first source goes to the higher bits\n";
    const bool isFromPair = partTypeOf(from) != from;
    const unsigned bits = ir::bitsOf(to) / 2;
    std::string text;
    for (const unsigned half : {1, 0}) {
      const ir::Operand& origin = operands_[isFromPair || half == 1 ? 1 : 2];
      const unsigned start = isFromPair ? half * ir::bitsOf(from) / 2 : 0;
      const bool isShown =
          !isFromPair || (ir::bitsOf(partTypeOf(from)) >= 8 && ir::bitsOf(from) == 2 * ir::bitsOf(partTypeOf(from)));
      text += concat("  ", nameOf(operands_[0]), '[', (half + 1) * bits - 1, "..", half * bits,
                     "] = ", partOf(resultIn(operands_[0]), partTypeOf(to), half * bits), ", from ", nameOf(origin),
                     isFromPair ? concat('[', start + ir::bitsOf(from) / 2 - 1, "..", start, ']') : "",
                     isShown ? " = " + partOf(sourceIn(origin, thread_), partTypeOf(from), start) : "", '\n');
    }
    return text;
  }

  std::string packing() const {
    const bool packs = operands_[1].is(ir::Operand::Kind::Vector);
    if (packs == operands_[0].is(ir::Operand::Kind::Vector))
      return "";
    const std::vector<ir::Operand>& parts = operands_[packs ? 1 : 0].elements;
    const std::size_t bits = ir::bitsOf(instruction_.type()) / parts.size();
    std::string text;
    for (std::size_t i = parts.size(); i-- > 0;)
      text += concat("  ", nameOf(operands_[packs ? 0 : 1]), '[', (i + 1) * bits - 1, "..", i * bits,
                     packs ? "] comes from " : "] goes to ", nameOf(parts[i]), '\n');
    return text + operandValues();
  }

  const History& history_;
  std::size_t index_;
  const History::Step& step_;
  const ir::Instruction& instruction_;
  const std::vector<ir::Operand>& operands_;
  unsigned thread_;
  unsigned width_;
};

} // namespace

std::string drawLastInstruction(const History& history, unsigned thread, unsigned width) {
  if (history.isCutShort)
    throw Error(Status::Unsupported,
                concat("the run took more than ", History::kMaxSteps, " steps, which is all that is recorded"));
  const auto heading = [&](const History::Step& step) {
    return concat("line ", history.module->source->lineOf(step.instruction->range.offset), ", lane ",
                  thread % kWarpSize, ": ", history.textOf(*step.instruction), '\n');
  };
  std::string plain;
  for (std::size_t index = history.steps.size(); index-- > 0;) {
    const History::Step& step = history.steps[index];
    const bool isShuffle = step.instruction->effects->flow == ir::ValueFlow::Shuffled;
    if (step.warp != thread / kWarpSize || step.isByUser || step.writes.empty() ||
        (!isShuffle && !hasLane(step.executed, thread % kWarpSize)))
      continue;
    const Drawing drawing(history, index, thread, width);
    if (const std::string picture = drawing.picture(); !picture.empty())
      return heading(step) + picture;
    // In a kernel the user is stepping, and means the instruction that has just run.
    if (!history.snippet)
      return heading(step) + drawing.operandValues();
    plain = plain.empty() && !history.isGlue(*step.instruction) ? heading(step) + drawing.operandValues() : plain;
  }
  if (plain.empty())
    throw Error(Status::Invalid, concat("no instruction has given lane ", thread % kWarpSize, " a result"));
  return plain;
}

} // namespace ptxi::repl
