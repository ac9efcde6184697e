#include "trace/diff/step_matcher.h"

#include "support/text.h"

#include <llvm/ADT/SmallVector.h>

#include <algorithm>

namespace ptxi::trace {
namespace {

constexpr unsigned kToleratedBits = 18;

bool sameButForSpaces(std::string_view a, std::string_view b) {
  if (a == b)
    return true;
  std::string left(a);
  std::string right(b);
  std::erase(left, ' ');
  std::erase(right, ' ');
  return left == right;
}

/// The write of the same register as `write`, which is at `index` in its own step.
const Write* counterpartIn(const Step& step, const Write& write, std::size_t index) {
  if (index < step.writes.size() && step.writes[index].name == write.name)
    return &step.writes[index];
  const auto found = std::ranges::find(step.writes, write.name, &Write::name);
  return found == step.writes.end() ? nullptr : &*found;
}

std::string describeWrite(const Write& write, unsigned lane) {
  if (!write.values.has(lane))
    return concat(write.name, " is not written");
  return concat(write.name, " = ",
                showValue(write.type, write.values[lane], write.values.digits, write.undefined[lane]));
}

} // namespace

std::string describeDistance(ir::Type type, Bits a, Bits b) {
  constexpr std::uint64_t kMostWorthTelling = 1 << 16;
  const auto ulps = ulpsBetween(type, a, b);
  return ulps && *ulps <= kMostWorthTelling ? concat(", by ", counted(*ulps, "ulp")) : "";
}

StepMatcher::StepMatcher(const Parties& parties, const CompareOptions& options)
    : parties_(parties), tolerance_(options.tolerance), byThread_(options.by == By::Thread),
      withGpu_(involvesGpu(parties[0], parties[1])), tolerated_(tolerance_.exact() ? 0 : 1 << kToleratedBits) {
  locateRegions();
}

void StepMatcher::locateRegions() {
  moved_.clear();
  if (!byThread_)
    return;
  for (const Region& a : parties_[0].launch.memory)
    for (const Region& b : parties_[1].launch.memory)
      if (a.name == b.name && a.space == b.space && a.address != b.address)
        moved_.push_back({a.address, b.address, a.size});
}

std::optional<Difference> StepMatcher::compare(const Step& a, const Step& b, LaneMask lanes) {
  std::optional<Difference> difference = compareEffects(a, b, lanes);
  if (sameButForSpaces(a.text, b.text))
    return difference;
  if (!difference)
    difference = differenceAt({}, {}, a, b, lowestLane(lanes));
  difference->kind = "instruction";
  difference->message = "the instructions differ";
  return difference;
}

std::optional<Difference> StepMatcher::compareEffects(const Step& a, const Step& b, LaneMask lanes) {
  if (const LaneMask odd = (a.executed ^ b.executed) & lanes)
    return differenceAt("lanes", concat("the guard differs in ", describeLanes(odd)), a, b, lowestLane(odd));
  // A wrong address comes before the wrong value that it loads.
  if (const LaneMask odd = withGpu_ ? 0 : differingAccesses(a, b, lanes))
    return differenceAt("access", concat("the memory access differs in ", describeLanes(odd)), a, b, lowestLane(odd));
  return compareWrites(a, b, lanes);
}

std::optional<Difference> StepMatcher::compareWrites(const Step& a, const Step& b, LaneMask lanes) {
  const auto unmatched = [&](const Write& write) -> std::optional<Difference> {
    if (withGpu_ || (write.values.lanes & lanes) == 0)
      return std::nullopt;
    return differenceAt("value", concat("only one side writes ", write.name), a, b,
                        lowestLane(write.values.lanes & lanes));
  };
  for (std::size_t i = 0; i < a.writes.size(); ++i) {
    const Write& first = a.writes[i];
    const Write* second = counterpartIn(b, first, i);
    if (!second) {
      if (auto difference = unmatched(first))
        return difference;
    } else if (const LaneMask odd = differingLanes(first, *second, lanes)) {
      const unsigned lane = lowestLane(odd);
      const std::string distance = describeDistance(first.type, first.values[lane], second->values[lane]);
      Difference difference = differenceAt(
          "value", concat(first.name, " differs in ", describeLanes(odd), laneCount(odd) == 1 ? distance : ""), a, b,
          lane);
      for (const auto& [side, write] : {std::pair{&difference.sides[0], &first}, {&difference.sides[1], second}}) {
        side->value = write->values.has(lane) ? showBits(write->values[lane], write->values.digits) : "";
        if (a.writes.size() > 1 || !write->values.has(lane))
          side->at.effects = describeWrite(*write, lane);
      }
      return difference;
    }
  }
  for (std::size_t i = 0; i < b.writes.size(); ++i)
    if (!counterpartIn(a, b.writes[i], i))
      if (auto difference = unmatched(b.writes[i]))
        return difference;
  return std::nullopt;
}

LaneMask StepMatcher::differingLanes(const Write& a, const Write& b, LaneMask lanes) {
  if (byThread_ && (a.unstable || b.unstable))
    return 0;
  LaneMask odd = withGpu_ ? 0 : (a.values.lanes ^ b.values.lanes) & lanes;
  for (const unsigned lane : Lanes(a.values.lanes & b.values.lanes & lanes)) {
    const Bits x = a.values.values[lane];
    const Bits y = b.values.values[lane];
    if (x == y)
      continue;
    // A GPU does not know which of its bits are undefined, so there the interpreter's word is enough.
    const Bits ignored = withGpu_ ? a.undefined[lane] | b.undefined[lane] : a.undefined[lane] & b.undefined[lane];
    if (((x ^ y) & ~ignored) != 0 && !sameValue(a.type, x, y))
      odd |= laneBit(lane);
  }
  return odd;
}

LaneMask StepMatcher::differingAccesses(const Step& a, const Step& b, LaneMask lanes) const {
  if (a.accesses == b.accesses)
    return 0;
  LaneMask odd = 0;
  for (const unsigned lane : Lanes(lanes)) {
    const auto accessesOf = [&](const Step& step) {
      llvm::SmallVector<const Access*, 2> own;
      for (const Access& access : step.accesses)
        if (access.addresses.has(lane))
          own.push_back(&access);
      return own;
    };
    const auto same = [&](const Access* x, const Access* y) {
      return x->kind == y->kind && x->space == y->space && x->size == y->size &&
             samePointer(x->addresses[lane], y->addresses[lane]);
    };
    if (!std::ranges::equal(accessesOf(a), accessesOf(b), same))
      odd |= laneBit(lane);
  }
  return odd;
}

bool StepMatcher::sameValue(ir::Type type, Bits a, Bits b) {
  if (!ir::isFloat(type) && type != ir::Type::Pred ? samePointer(a, b) : a == b)
    return true;
  if (tolerance_.exact() || (a | b) >> 64 != 0)
    return false;
  const std::array pair{static_cast<std::uint64_t>(a), static_cast<std::uint64_t>(b)};
  constexpr std::uint64_t kGoldenRatio = 0x9e3779b97f4a7c15;
  auto& remembered = tolerated_[(pair[0] * kGoldenRatio + pair[1]) * kGoldenRatio >> (64 - kToleratedBits)];
  if (!ir::isFloat(type))
    return type != ir::Type::Pred && remembered == pair;
  if (!tolerance_.admits(type, a, b))
    return false;
  remembered = pair;
  return true;
}

/// Equal, or the same offset from a region that has moved.
bool StepMatcher::samePointer(Bits a, Bits b) const {
  if (a == b || (a | b) >> 64 != 0)
    return a == b;
  return std::ranges::any_of(moved_, [&](const Moved& region) {
    const std::uint64_t offset = static_cast<std::uint64_t>(a) - region.a;
    // Code forms pointers outside a buffer before it checks an index. Only a large one is surely no plain number.
    const std::uint64_t slack = std::min(region.a, region.b) >> 32 != 0 ? std::uint64_t{1} << 36 : 0;
    return offset == static_cast<std::uint64_t>(b) - region.b && offset + slack <= region.size + 2 * slack;
  });
}

Difference StepMatcher::differenceAt(std::string kind, std::string message, const Step& a, const Step& b,
                                     unsigned lane) const {
  return {std::move(kind), std::move(message), {parties_[0].sideAt(a, lane), parties_[1].sideAt(b, lane)}};
}

} // namespace ptxi::trace
