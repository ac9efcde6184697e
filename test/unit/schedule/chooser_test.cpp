#include "test_kernel.h"

#include <gtest/gtest.h>

namespace ptxi::schedule {
namespace {

/// The tickets that lanes 0 and 31 of each warp draw, on the two sides of a branch.
std::vector<std::uint32_t> ticketsUnder(Schedule schedule, std::uint64_t seed) {
  TestKernel kernel(R"(and.b32 %r1, %t, 31; setp.eq.u32 %p0, %r1, 0; setp.eq.u32 %p1, %r1, 31; @%p0 bra first;
    @%p1 atom.add.u32 %r0, [next], 1; bra both; first: atom.add.u32 %r0, [next], 1;
    both: or.pred %p2, %p0, %p1; @%p2 st.u32 [%mine], %r0;)",
                    ".global .u32 next;", 64, 3);
  kernel.run({.schedule = schedule, .seed = seed});
  std::vector<std::uint32_t> tickets;
  const std::vector<std::uint32_t> out = kernel.out();
  for (std::size_t first = 0; first < out.size(); first += kWarpSize)
    tickets.insert(tickets.end(), {out[first], out[first + kWarpSize - 1]});
  return tickets;
}

// The expected orders are those of the released version.
TEST(Chooser, TheReleasedSchedulesKeepTheirOrders) {
  using Tickets = std::vector<std::uint32_t>;
  EXPECT_EQ(ticketsUnder(Schedule::Default, 0), (Tickets{1, 0, 3, 2, 5, 4, 7, 6, 9, 8, 11, 10}));
  EXPECT_EQ(ticketsUnder(Schedule::Reverse, 0), (Tickets{11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}));
  EXPECT_EQ(ticketsUnder(Schedule::Random, 1), (Tickets{6, 7, 8, 9, 11, 10, 4, 5, 0, 1, 2, 3}));
  EXPECT_EQ(ticketsUnder(Schedule::Random, 2), (Tickets{10, 11, 8, 9, 7, 6, 4, 5, 0, 1, 3, 2}));
  EXPECT_EQ(ticketsUnder(Schedule::Random, 77), (Tickets{6, 7, 5, 4, 2, 3, 9, 8, 11, 10, 1, 0}));
}

} // namespace
} // namespace ptxi::schedule
