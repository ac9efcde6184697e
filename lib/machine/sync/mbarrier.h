#pragma once

#include "machine/async/transfer.h"

#include <utility>

namespace ptxi::machine {

/// Who does something to an mbarrier, for the findings that it may cause.
struct Actor {
  Warp& warp;
  const Op& op;
  LaneMask lanes;
};

/// An mbarrier counts the arrivals and the bytes that its phase still lacks. The phase ends when both are zero.
class Mbarrier {
public:
  static constexpr std::uint32_t kMaxCount = (1U << 20) - 1;

  /// Its shared address, with its block's rank.
  static PhasedBarrier nameAt(Place place) { return place.region->base + place.offset - kSharedWindow; }
  /// What mbarrier.pending_count reads in a state.
  static std::uint32_t pendingIn(std::uint64_t state);
  static bool parityOf(std::uint64_t state) { return state >> 63 != 0; }

  /// A count out of range ends the launch, here and below.
  Mbarrier(const Actor& actor, Place place, std::uint32_t count);
  /// Takes up the state that an earlier launch left in memory, if it looks like one.
  static std::optional<Mbarrier> adopt(Place place);

  PhasedBarrier name() const { return nameAt(place_); }
  const Block& block() const { return *place_.region->block; }
  const Op* initialisedAt() const { return initialisedAt_; }
  std::uint64_t phase() const { return phase_; }
  std::uint32_t pending() const { return pending_; }
  /// The 64 bits that the hardware keeps.
  std::uint64_t state() const;
  /// Whether memory still holds what the last operation left there.
  bool intact() const;

  /// Ends the launch, as a GPU does, if the phase lacks fewer arrivals.
  void requireRoomFor(const Actor& actor, std::uint64_t count) const;
  void arrive(const Actor& actor, std::uint32_t count, bool drops = false);
  /// Makes the current phase wait for one more arrival.
  void raisePending(const Actor& actor);
  void expectBytes(const Actor& actor, std::uint32_t bytes);
  void completeBytes(const Actor& actor, std::uint32_t bytes);

  /// Notes a wait that has found the phase open, and says whether another had before.
  bool noteFailedWait(const Op& op) { return std::exchange(awaitedAt_, &op) != nullptr; }
  /// A wait has found that the last phase is over.
  void noteEndSeen() { endSeen_ = true; }
  /// Null unless a wait has failed in this phase.
  const Op* awaitedAt() const { return awaitedAt_; }

  /// "the mbarrier at offset 8 of shared variable 'full'".
  std::string describe() const { return describeAt(place_); }
  static std::string describeAt(Place place);
  /// "lacks 3 of 128 arrivals, and lacks 512 bytes that expect_tx announced".
  std::string describeProgress() const;

private:
  explicit Mbarrier(Place place) : place_(place) {}

  void requireInRange(const Actor& actor, std::string_view what, std::uint32_t count, std::uint32_t least) const;
  void update(const Actor& actor);

  Place place_;
  const Op* initialisedAt_ = nullptr;
  const Op* awaitedAt_ = nullptr;
  /// Whether some wait has seen the end of the last phase, if there was one.
  bool endSeen_ = true;
  std::uint64_t phase_ = 0;
  std::uint32_t expected_ = 0;
  std::uint32_t pending_ = 0;
  std::int64_t bytes_ = 0; ///< Negative when more have come than were expected.
};

/// The mbarriers of a cluster that are initialised.
class Mbarriers {
public:
  void clear() { all_.clear(); }
  void initialise(const Actor& actor, Place place, std::uint32_t count);
  void invalidate(Place place);
  /// Ends the launch if there is none at that place, or if ordinary stores have overwritten it.
  Mbarrier& at(const Actor& actor, Place place);

  /// Changes whenever one of them does.
  std::uint64_t digest() const;
  void explainDeadlock(const Grid& grid, std::vector<Note>& notes) const;

private:
  std::map<PhasedBarrier, Mbarrier> all_;
};

} // namespace ptxi::machine
