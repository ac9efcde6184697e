#pragma once

#include "machine/chooser.h"

#include <random>

namespace ptxi::schedule {

/// Takes each option with equal probability. Golden traces depend on its draws, so their number and order are fixed.
class RandomChooser final : public machine::Chooser {
public:
  explicit RandomChooser(std::uint64_t seed) : random_(seed) {}

  std::size_t choose(const machine::Choice& choice) override { return random_() % choice.options; }

private:
  std::mt19937_64 random_;
};

} // namespace ptxi::schedule
