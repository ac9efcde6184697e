#pragma once

#include "assemble/assemble.h"
#include "runtime/context.h"

namespace ptxi::check {

/// A kernel that is given by its body. It has 4 KiB of shared memory at S and as much global memory at G; `s` and `g`
/// point to the thread's own word of each. `t`, `lane` and `b` number the thread, its lane and its block, and the
/// predicates t0, t1, t32, w0, w1, b0 and b1 pick a thread, a warp or a block. Free registers: v, x, y, a, p and q.
struct RaceKernel {
  std::string body;
  unsigned threads = 64;
  unsigned blocks = 1;
  unsigned cluster = 1;
  unsigned globalBytes = 4096;
  std::string arch = "sm_90a";

  std::shared_ptr<const ir::Module> assemble() const {
    const std::string text = R"(.version 8.8
.target sm_90a
.address_size 64
.extern .func (.param .u64 result) malloc(.param .u64 size);
.extern .func free(.param .u64 pointer);
.entry k(.param .u64 memory) {
  .shared .align 1024 .b8 S[4096];
  .reg .b32 t, lane, b, s, v, x, y;
  .reg .b64 G, g, a;
  .reg .pred t0, t1, t32, w0, w1, b0, b1, p, q;
  mov.u32 t, %tid.x; mov.u32 lane, %laneid; mov.u32 b, %ctaid.x;
  mov.u32 s, S; mad.lo.u32 s, t, 4, s;
  ld.param.u64 G, [memory]; mad.wide.u32 g, t, 4, G;
  setp.eq.u32 t0, t, 0; setp.eq.u32 t1, t, 1; setp.eq.u32 t32, t, 32;
  shr.u32 x, t, 5; setp.eq.u32 w0, x, 0; setp.eq.u32 w1, x, 1;
  setp.eq.u32 b0, b, 0; setp.eq.u32 b1, b, 1;
)" + body + "ret;\n}\n";
    return assemble::assemble(std::make_shared<SourceFile>("k.ptx", text)).module;
  }

  /// Looks for races alone.
  schedule::Outcome run(const std::shared_ptr<const ir::Module>& module, schedule::RunOptions options) const {
    runtime::Context context(*arch::archNamed(arch));
    const machine::Region& memory = context.memory().allocate({"G", globalBytes, true});
    schedule::Launch launch = {runtime::findKernel(*module), {blocks, 1, 1}, {threads, 1, 1}};
    if (cluster > 1)
      launch.cluster = {cluster, 1, 1};
    launch.arguments = {runtime::argument(memory.base)};
    options.checks = findings::Checks::none().with(findings::FindingKind::DataRace);
    return context.launch(*context.load(module), launch, options);
  }
};

} // namespace ptxi::check
