#pragma once

#include "assemble/assemble.h"
#include "schedule/execution.h"
#include "support/text.h"

namespace ptxi::schedule {

/// A kernel with a zeroed buffer of one word a thread, run without the runtime and its checkers. Its body finds ready:
/// %t, its thread's number in the grid; %b, its block's; %out, the buffer; %mine, the address of word %t of it; and the
/// registers %r0-9, %a0-3 (64 bits) and %p0-3.
class TestKernel {
public:
  explicit TestKernel(std::string_view body, std::string_view declarations = "", unsigned threads = 32,
                      unsigned blocks = 1)
      : arch_(arch::archFor({90})), memory_(1 << 30, arch_.undefinedFill),
        program_(assembled(body, declarations), arch_, memory_),
        out_(memory_.allocate({.name = "out", .size = std::uint64_t{4} * threads * blocks, .zeroed = true})) {
    const auto address = std::bit_cast<std::array<std::uint8_t, sizeof out_.base>>(out_.base);
    launch_ = {.kernel = static_cast<std::uint32_t>(program_.module().functions.size() - 1),
               .grid = {blocks},
               .block = {threads},
               .arguments = {{address.begin(), address.end()}}};
  }

  lower::Program& program() { return program_; }
  const Launch& launch() const { return launch_; }
  const machine::Kernel& lowered(const lower::Options& options = {}) {
    return program_.kernel(launch_.kernel, 0, options);
  }

  Outcome run(RunOptions options = {}) {
    Execution execution(program_, launch_, std::move(options));
    execution.run();
    return execution.outcome();
  }

  std::vector<std::uint32_t> out() const {
    std::vector<std::uint32_t> words(out_.size / 4);
    std::memcpy(words.data(), out_.bytes, out_.size);
    return words;
  }

private:
  static std::shared_ptr<const ir::Module> assembled(std::string_view body, std::string_view declarations) {
    const std::string ptx = concat(".version 8.8\n.target sm_90\n.address_size 64\n", declarations, R"(
.entry k(.param .u64 buffer) {
  .reg .b32 %t, %b, %r<10>, %x, %y; .reg .b64 %out, %mine, %a<4>; .reg .pred %p<4>;
  mov.u32 %x, %tid.x; mov.u32 %b, %ctaid.x; mov.u32 %y, %ntid.x; mad.lo.u32 %t, %b, %y, %x;
  ld.param.u64 %out, [buffer]; mad.wide.u32 %mine, %t, 4, %out;
)",
                                   body, "\n}\n");
    return assemble::assemble(std::make_shared<SourceFile>("k.ptx", ptx)).module;
  }

  arch::Arch arch_;
  machine::GlobalMemory memory_;
  lower::Program program_;
  machine::Region& out_;
  Launch launch_;
};

} // namespace ptxi::schedule
