#include "machine/sync/mbarrier.h"

#include "findings/rules/mbarriers.h"
#include "machine/report.h"
#include "machine/sync/mbarrier_fields.h"
#include "support/text.h"

#include <llvm/ADT/Hashing.h>

namespace ptxi::machine {
namespace {

std::uint64_t stateInMemory(Place place) {
  std::uint64_t state = 0;
  std::memcpy(&state, place.region->bytes + place.offset, sizeof state);
  return state;
}

void storeState(Place place, std::uint64_t state) {
  std::memcpy(place.region->bytes + place.offset, &state, sizeof state);
  if (std::uint8_t* defined = place.region->defined)
    std::memset(defined + place.offset, 0xff, sizeof state);
}

} // namespace

std::uint32_t Mbarrier::pendingIn(std::uint64_t state) { return MbarrierFields::decode(state).pending; }

Mbarrier::Mbarrier(const Actor& actor, Place place, std::uint32_t count)
    : place_(place), initialisedAt_(&actor.op), expected_(count), pending_(count) {
  requireInRange(actor, "arrivals", count, 1);
  storeState(place_, state());
}

std::optional<Mbarrier> Mbarrier::adopt(Place place) {
  const MbarrierFields fields = MbarrierFields::decode(stateInMemory(place));
  Mbarrier barrier(place);
  barrier.phase_ = fields.parity ? 1 : 0;
  barrier.expected_ = fields.expected;
  barrier.pending_ = fields.pending;
  barrier.bytes_ = fields.bytes;
  return barrier.expected_ != 0 && barrier.intact() ? std::optional(barrier) : std::nullopt;
}

std::uint64_t Mbarrier::state() const { return MbarrierFields{expected_, pending_, bytes_, phase_ % 2 != 0}.encode(); }

bool Mbarrier::intact() const { return stateInMemory(place_) == state(); }

void Mbarrier::requireRoomFor(const Actor& actor, std::uint64_t count) const {
  if (count > pending_)
    fault(actor.warp, {findings::kMbarrierRules["too-many-arrivals"], actor.op, actor.lanes},
          [&](findings::Finding& finding) {
            finding.message =
                concat(counted(count, "arrival"), " at ", describe(), ", whose phase ", describeProgress());
            if (initialisedAt_ != nullptr)
              finding.notes.push_back(noteAt(*actor.warp.grid, *initialisedAt_, "it was initialised here"));
            finding.notes.push_back(
                remark("a GPU faults at more arrivals than the phase lacks; elect one thread to arrive, "
                       "raise the count, or wait for the phase to end first"));
          });
}

void Mbarrier::arrive(const Actor& actor, std::uint32_t count, bool drops) {
  requireRoomFor(actor, count);
  if (count == 0)
    report(actor.warp, {findings::kMbarrierRules["mbarrier-operand-out-of-range"], actor.op, actor.lanes},
           [&](findings::Finding& finding) {
             finding.message = concat("this arrival at ", describe(), " has a count of 0");
           });
  if (!std::exchange(endSeen_, true))
    report(actor.warp, {findings::kMbarrierRules["unseen-mbarrier-phase"], actor.op, actor.lanes},
           [&](findings::Finding& finding) {
             finding.message = concat("this arrival is in phase ", phase_, " of ", describe(),
                                      ", but no wait has seen the end of phase ", phase_ - 1);
             finding.notes = {
                 remark("a wait can tell only the last phase from the current one, so it may miss that one")};
           });
  pending_ -= count;
  expected_ -= drops ? std::min(count, expected_) : 0;
  update(actor);
}

void Mbarrier::raisePending(const Actor& actor) {
  requireInRange(actor, "arrivals", pending_ + laneCount(actor.lanes), 1);
  pending_ += laneCount(actor.lanes);
  update(actor);
}

void Mbarrier::expectBytes(const Actor& actor, std::uint32_t bytes) {
  requireInRange(actor, "bytes", bytes, 0);
  bytes_ += bytes;
  requireInRange(actor, "bytes", std::abs(bytes_), 0);
  update(actor);
}

void Mbarrier::completeBytes(const Actor& actor, std::uint32_t bytes) {
  requireInRange(actor, "bytes", bytes, 0);
  bytes_ -= bytes;
  requireInRange(actor, "bytes", std::abs(bytes_), 0);
  update(actor);
}

void Mbarrier::requireInRange(const Actor& actor, std::string_view what, std::uint32_t count,
                              std::uint32_t least) const {
  if (count < least || count > kMaxCount)
    fault(actor.warp, {findings::kMbarrierRules["mbarrier-count-out-of-range"], actor.op, actor.lanes},
          [&](findings::Finding& finding) {
            finding.message =
                concat(describe(), " cannot count ", count, ' ', what, "; the range is ", least, " to ", kMaxCount);
          });
}

void Mbarrier::update(const Actor& actor) {
  if (pending_ == 0 && bytes_ == 0) {
    ++phase_;
    pending_ = expected_;
    awaitedAt_ = nullptr;
    endSeen_ = false;
    actor.warp.grid->notify(&Observer::onPhaseEnd, *actor.warp.block->cluster, name());
  }
  storeState(place_, state());
}

std::string Mbarrier::describeAt(Place place) {
  const Block& block = *place.region->block;
  return concat("the mbarrier at offset ", place.offset, " of ", place.region->describe(),
                block.cluster->blocks.size() > 1 ? concat(" in the block of rank ", block.rank) : "");
}

std::string Mbarrier::describeProgress() const {
  const std::string arrivals =
      pending_ == 0 ? "has all its arrivals" : concat("lacks ", pending_, " of ", counted(expected_, "arrival"));
  if (bytes_ < 0)
    return concat(arrivals, ", and has got ", counted(-bytes_, "byte"), " more than expect_tx announced");
  return bytes_ == 0 ? arrivals
                     : concat(arrivals, ", and lacks ", counted(bytes_, "byte"), " that expect_tx announced");
}

void Mbarriers::initialise(const Actor& actor, Place place, std::uint32_t count) {
  // Threads that all initialise one barrier alike, before it is used, do no harm.
  if (const auto found = all_.find(Mbarrier::nameAt(place));
      found != all_.end() && found->second.intact() && (found->second.phase() != 0 || found->second.pending() != count))
    report(actor.warp, {findings::kMbarrierRules["mbarrier-initialized-twice"], actor.op, actor.lanes},
           [&](findings::Finding& finding) {
             finding.message = concat(Mbarrier::describeAt(place), " is initialised again while it is still valid");
             finding.notes = {remark("put mbarrier.inval before this")};
           });
  all_.insert_or_assign(Mbarrier::nameAt(place), Mbarrier(actor, place, count));
}

void Mbarriers::invalidate(Place place) {
  all_.erase(Mbarrier::nameAt(place));
  storeState(place, 0);
}

Mbarrier& Mbarriers::at(const Actor& actor, Place place) {
  auto found = all_.find(Mbarrier::nameAt(place));
  // In the REPL, shared memory outlives the launch that initialised it.
  if (found == all_.end() && actor.warp.grid->module().isSnippet)
    if (const std::optional<Mbarrier> adopted = Mbarrier::adopt(place))
      found = all_.emplace(adopted->name(), *adopted).first;
  if (found != all_.end() && found->second.intact())
    return found->second;
  const bool absent = found == all_.end();
  const findings::Rule& rule =
      absent ? findings::kMbarrierRules["mbarrier-not-initialized"] : findings::kMbarrierRules["mbarrier-overwritten"];
  fault(actor.warp, {rule, actor.op, actor.lanes, nullptr, place.region}, [&](findings::Finding& finding) {
    finding.message = concat(Mbarrier::describeAt(place), absent ? " is not initialised" : " has been overwritten");
    if (!absent && found->second.initialisedAt() != nullptr)
      finding.notes.push_back(noteAt(*actor.warp.grid, *found->second.initialisedAt(), "it was initialised here"));
    finding.notes.push_back(remark(absent ? "one thread must run mbarrier.init, and a barrier of the block or the "
                                            "cluster must come between that and every use"
                                          : "only mbarrier operations may touch it, until mbarrier.inval"));
  });
}

std::uint64_t Mbarriers::digest() const {
  llvm::hash_code digest = 0;
  for (const auto& [name, barrier] : all_)
    digest = llvm::hash_combine(digest, name, barrier.phase(), barrier.state());
  return digest;
}

void Mbarriers::explainDeadlock(const Grid& grid, std::vector<Note>& notes) const {
  for (const auto& [name, barrier] : all_)
    if (barrier.awaitedAt() != nullptr)
      notes.push_back(noteAt(grid, *barrier.awaitedAt(),
                             concat("phase ", barrier.phase(), " of ", barrier.describe(), " can never complete: it ",
                                    barrier.describeProgress())));
}

} // namespace ptxi::machine
