#include "race_kernel.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::check {
namespace {

TEST(Sections, TellLanesApartAtAnyPitchAndDistance) {
  for (const std::string_view base : {"mov.u64 a, S; cvta.shared.u64 a, a;", "mov.u64 a, G;"})
    for (const unsigned pitch : {4, 8, 12, 16, 32, 48, 64, 128})
      for (const unsigned distance : {0, 1, 2, 4, 8, 16, 24}) {
        const RaceKernel kernel = {
            .body = concat(base, "mad.wide.u32 g, t, ", pitch, ", a; st.u32 [g], t; xor.b32 x, t, ", distance,
                           "; mad.wide.u32 g, x, ", pitch, ", a; ld.u32 v, [g]; setp.eq.u32 p, v, 99; @p trap;"),
            .threads = 32};
        EXPECT_EQ(kernel.run(kernel.assemble(), {}).status(), distance != 0 ? Status::Finding : Status::Ok)
            << kernel.body;
      }
}

} // namespace
} // namespace ptxi::check
