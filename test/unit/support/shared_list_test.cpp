#include "support/shared_list.h"

#include <gtest/gtest.h>

#include <random>

namespace ptxi {
namespace {

TEST(SharedList, EveryCopyStaysWhatAVectorWas) {
  std::mt19937 random(1); // NOLINT(cert-msc32-c,cert-msc51-cpp): the test must repeat.
  std::pair<SharedList<int>, std::vector<int>> now;
  auto& [list, vector] = now;
  std::vector<decltype(now)> copies;
  for (int step = 0; step < 2000; ++step) {
    vector.push_back(list.append(step));
    const std::size_t index = random() % vector.size();
    list.edit(list[index]) = vector[index] = -step;
    if (step % 300 == 299) {
      const auto isEven = [](int element) { return element % 2 == 0; };
      list.eraseIf(isEven);
      std::erase_if(vector, isEven);
    }
    if (step % 70 == 0) {
      const auto increment = [](int& element) { ++element; };
      list.editEach(increment);
      std::ranges::for_each(vector, increment);
    }
    if (step % 10 == 0)
      copies.push_back(now);
  }
  for (const auto& [shared, plain] : copies) {
    EXPECT_EQ(std::vector<int>(shared.begin(), shared.end()), plain);
    EXPECT_EQ(shared.size(), plain.size());
  }
}

} // namespace
} // namespace ptxi
