#pragma once

#include "check/race/order/clock.h"

// What the history keeps of an access: its class, and a record for each line of 128 bytes that it touched.
namespace ptxi::check {

inline constexpr unsigned kLineBytes = 128;

/// A set of a line's bytes.
using ByteMask = __uint128_t;

/// `count` is at least 1.
constexpr ByteMask byteRange(unsigned first, unsigned count) { return ~ByteMask{0} >> (kLineBytes - count) << first; }

/// `lanes` is not empty. std::has_single_bit counts all bits, which is a call on a processor without popcnt.
constexpr bool isOneLane(LaneMask lanes) { return (lanes & (lanes - 1)) == 0; }

/// Lanes of one access that are evenly spaced within one line. A row of 32 words is one section, and so is a broadcast.
struct Section {
  LaneMask lanes = 0;
  std::uint8_t origin = 0; ///< Where lane 0 would be, modulo 256.
  std::uint8_t stride = 0;
  std::uint8_t size = 0;
  /// No lane has a byte outside [begin, end).
  std::uint8_t begin = 0;
  std::uint8_t end = 0;

  static Section ofLane(unsigned lane, std::uint8_t offset, std::uint8_t size) {
    return {laneBit(lane), offset, 0, size, offset, static_cast<std::uint8_t>(offset + size)};
  }

  unsigned offsetOf(unsigned lane) const { return static_cast<std::uint8_t>(origin + lane * stride); }
  /// Whether a lane can meet only itself in the other, if their stride is not 0.
  bool hasShapeOf(const Section& other) const {
    // Lanes that are 256 bytes apart have the same origin.
    const int distance = (static_cast<int>(lowestLane(lanes)) - static_cast<int>(lowestLane(other.lanes))) * stride;
    return origin == other.origin && stride == other.stride && size == other.size &&
           std::abs(distance) < static_cast<int>(kLineBytes);
  }
  bool mayOverlap(const Section& other) const { return begin < other.end && other.begin < end; }

  ByteMask bytes() const {
    if (stride == 0)
      return byteRange(origin, size);
    const unsigned first = lowestLane(lanes);
    const LaneMask shifted = lanes >> first;
    const bool dense = stride == size && (shifted & (shifted + 1)) == 0;
    return dense ? byteRange(offsetOf(first), std::bit_width(shifted) * size) : bytesWithGaps();
  }
  /// The lanes that touch any of the bytes [first, first + count).
  LaneMask lanesTouching(unsigned first, unsigned count) const;
  LaneMask lanesTouching(ByteMask bytes) const { return lanes & ~lanesWithin(~bytes); }
  /// The lanes that touch nothing but `bytes`.
  LaneMask lanesWithin(ByteMask bytes) const;

private:
  ByteMask bytesWithGaps() const;
};

/// An access that has happened.
struct Record {
  const machine::Op* op = nullptr;
  Epoch epoch;
  Section section;
  /// Of two strong accesses of different classes to one line, the later has the higher position.
  std::uint32_t position = 0;
};

/// All that decides whether two accesses to one byte must be ordered, apart from who makes them.
struct alignas(4) AccessClass {
  enum Trait : std::uint8_t {
    Asynchronous = 1,
    Volatile = 2,
    /// It is volatile, and no flag behind a fence. Within a warp it does not count as strong.
    BareVolatile = 4,
    /// It is a volatile store of something that its thread made from a volatile load of the same bytes.
    Update = 8,
    /// It is a weak store, over which a strong one has put another value.
    Overwritten = 16,
  };

  machine::AccessKind kind = machine::AccessKind::Load;
  /// The size of a strong access; 0 for a weak one.
  std::uint8_t strongSize = 0;
  /// A strong access's scope, as a level. It is the device's if it takes in all threads that can reach the memory.
  std::uint8_t level = 0;
  std::uint8_t traits = 0;

  constexpr bool writes() const { return kind != machine::AccessKind::Load; }
  constexpr bool isStrong() const { return strongSize != 0; }
  constexpr bool isWeakLoad() const { return !writes() && !isStrong(); }
  /// Whether it is exempt from races with others like it that store the same.
  constexpr bool mayShareValues() const {
    return kind == machine::AccessKind::Store && !is(Asynchronous) && !is(Overwritten);
  }
  constexpr bool is(Trait trait) const { return (traits & trait) != 0; }
  bool operator==(const AccessClass& other) const {
    return std::bit_cast<std::uint32_t>(*this) == std::bit_cast<std::uint32_t>(other);
  }
};

/// Whether a thread learns, from an access of that class by that op, which strong writes came before it.
inline bool observes(const AccessClass& accessClass, const machine::Op& op) {
  return accessClass.isStrong() && accessClass.kind != machine::AccessKind::Store &&
         !accessClass.is(AccessClass::Asynchronous) && op.detail->resultRead;
}

} // namespace ptxi::check
