#pragma once

#include "support/diagnostic.h"

#include <array>
#include <optional>
#include <span>
#include <stdexcept>

namespace ptxi::findings {

/// The broad class of a rule. A check can be switched off by its kind.
enum class FindingKind : std::uint8_t {
  OutOfBounds,
  Misaligned,
  Uninitialized,
  DataRace,
  MemberMask,
  BarrierDivergence,
  Deadlock,
  Trap,
  InvalidFree,
  PrintfFormat,
  Leak,
};

/// "out-of-bounds" and so on, in the order of FindingKind.
std::span<const std::string_view> findingKindNames();
std::string_view nameOf(FindingKind kind);
std::optional<FindingKind> findingKindNamed(std::string_view name);

/// What becomes of a launch that breaks a rule.
enum class Consequence : std::uint8_t {
  Continues,
  FaultsAccess, ///< A GPU ends the launch, but ptxi can leave the access out and go on.
  Faults,
  Hangs,
};

/// One way in which a kernel can be wrong. The rules are the rows of the topics in findings/rules.
struct Rule {
  /// It never changes, because users' suppression files hold it.
  std::string_view id;
  FindingKind kind;
  Severity severity;
  Consequence consequence;
  /// What a kernel must do. The first sentence can stand alone.
  std::string_view help;
  /// Who says so.
  std::string_view source;
};

/// The rules of one topic. A site names its rule as `kBarrierRules["skipped-barrier"]`.
template <std::size_t Size>
class Topic {
public:
  constexpr Topic(const char* title, const Rule (&rules)[Size]) : title_(title), rules_(std::to_array(rules)) {}

  constexpr std::string_view title() const { return title_; }
  constexpr std::span<const Rule> rules() const { return rules_; }

  /// An id that the topic lacks does not compile.
  consteval const Rule& operator[](std::string_view id) const {
    for (const Rule& rule : rules_)
      if (rule.id == id)
        return rule;
    throw std::out_of_range("the topic has no such rule");
  }

private:
  std::string_view title_;
  std::array<Rule, Size> rules_;
};

/// Which rules are looked for, and what happens at a fault.
class Checks {
public:
  static constexpr Checks all() { return Checks(0xffff); }
  /// Only the kinds that cannot be switched off.
  static constexpr Checks none() {
    using enum FindingKind;
    return Checks(0).with(OutOfBounds).with(Misaligned).with(Deadlock).with(Trap).with(InvalidFree);
  }

  /// A checker that costs time asks this before it starts. A site that has found something just reports it.
  constexpr bool has(FindingKind kind) const { return (bits_ >> static_cast<unsigned>(kind) & 1) != 0; }
  constexpr Checks with(FindingKind kind) const {
    return Checks(bits_ | 1U << static_cast<unsigned>(kind), keepsGoing_);
  }

  /// The same checks, but a launch goes on past Consequence::FaultsAccess.
  constexpr Checks keepingGoing(bool keepsGoing = true) const { return Checks(bits_, keepsGoing); }

  /// Whatever ends a launch is reported even when its kind is switched off.
  constexpr bool reports(const Rule& rule) const {
    return has(rule.kind) || rule.consequence != Consequence::Continues;
  }
  /// A hang whose cause is not checked is still a deadlock.
  constexpr FindingKind kindOf(const Rule& rule) const {
    return rule.consequence == Consequence::Hangs && !has(rule.kind) ? FindingKind::Deadlock : rule.kind;
  }
  constexpr bool endsLaunch(const Rule& rule) const {
    return rule.consequence == Consequence::FaultsAccess ? !keepsGoing_ : rule.consequence != Consequence::Continues;
  }

private:
  constexpr explicit Checks(unsigned bits, bool keepsGoing = false) : bits_(bits), keepsGoing_(keepsGoing) {}
  unsigned bits_;
  bool keepsGoing_;
};

} // namespace ptxi::findings
