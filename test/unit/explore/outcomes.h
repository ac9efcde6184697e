#pragma once

#include "../runtime/kernel_run.h"
#include "support/text.h"

#include <set>

namespace ptxi::explore {

using runtime::KernelRun;
using runtime::KernelText;
using Words = std::vector<std::uint32_t>;

/// A kernel in which the first thread of warp i runs `threads[i]`, and then stores %r0 + 4 * %r1 to word i of the
/// buffer. The warps are blocks, unless they are `inOneBlock`. They share the words x, y and z.
inline KernelText litmus(const std::vector<std::string>& threads, bool inOneBlock = false) {
  std::string body =
      concat("and.b32 %r9, %t, ", inOneBlock ? 31 : 0, "; setp.ne.u32 %p0, %r9, 0; @%p0 ret; shr.u32 %r9, %t, ",
             inOneBlock ? 5 : 0, "; mad.wide.u32 %mine, %r9, 4, %out; mov.u32 %r0, 0; mov.u32 %r1, 0;\n");
  for (std::size_t i = 0; i < threads.size(); ++i)
    body += concat("setp.ne.u32 %p0, %r9, ", i, "; @%p0 bra after", i, ";\n{ ", threads[i], " }\nafter", i, ":\n");
  const auto count = static_cast<unsigned>(threads.size());
  return {.body = body + "mad.lo.u32 %r0, %r1, 4, %r0; st.u32 [%mine], %r0;",
          .declarations = ".global .u32 x, y, z;",
          .threads = inOneBlock ? 32 * count : 1,
          .blocks = inOneBlock ? 1 : count};
}

inline KernelRun searched(KernelText kernel) {
  kernel.options.explore.all = true;
  return runKernel(kernel);
}

/// The first `count` words of the buffer, in each outcome of a search.
inline std::set<Words> outcomesOf(const KernelRun& run, std::size_t count) {
  const Words own(run.out.begin(), run.out.begin() + count);
  std::set<Words> outcomes = {own};
  for (const schedule::Variant& variant : run.outcome.exploration->variants) {
    Words words = own;
    for (const schedule::RegionChange& change : variant.changes)
      for (const schedule::RegionChange::Word& word : change.first)
        for (std::size_t i = word.offset / 4;
             change.name == "out" && i < std::min<std::size_t>(word.offset / 4 + 2, count); ++i)
          words[i] = word.actual >> 32 * (i % 2);
    outcomes.insert(words);
  }
  return outcomes;
}

} // namespace ptxi::explore
