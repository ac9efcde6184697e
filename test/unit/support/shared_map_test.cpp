#include "support/shared_map.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxi {
namespace {

std::vector<std::pair<std::string, int>> entriesOf(const auto& map) {
  std::vector<std::pair<std::string, int>> entries;
  for (const auto& entry : map)
    entries.emplace_back(entry); // NOLINT(performance-inefficient-vector-operation): SharedMap has no size.
  return entries;
}

TEST(SharedMap, EveryCopyStaysWhatAPlainMapWas) {
  std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  std::pair<SharedMap<int>, std::map<std::string, int>> now;
  std::vector<decltype(now)> copies;
  for (int step = 0; step < 6000; ++step) {
    const std::string name = std::to_string(random() % 400);
    if (random() % 6000 < static_cast<unsigned>(step)) {
      now.first.erase(name);
      now.second.erase(name);
    } else {
      now.first[name] = now.second[name] = step;
    }
    ASSERT_EQ(now.first.contains(name), now.second.contains(name));
    if (step % 100 == 0)
      copies.push_back(now);
  }
  for (const auto& [shared, plain] : copies)
    EXPECT_EQ(entriesOf(shared), entriesOf(plain));
}

} // namespace
} // namespace ptxi
