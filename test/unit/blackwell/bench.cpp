#include "bench.h"

#include "assemble/assemble.h"
#include "runtime/context.h"
#include "support/text.h"

#include <gtest/gtest.h>

namespace ptxi::blackwell {
namespace {

constexpr unsigned kSharedWords = TensorBench::kSharedBytes / 4;
constexpr unsigned kBlockWords = kSharedWords + 128 * TensorBench::kColumns;

} // namespace

KernelResult Kernel::run() const {
  const std::string ptx = concat(".version 9.4\n.target ", target, R"(
.address_size 64
.entry k(.param .u64 buffer) {
  .shared .align 1024 .b8 tile[16384]; .shared .align 8 .b64 bar; .shared .align 4 .b32 slot;
  .reg .b32 %t, %rank, %smem, %tmem, %r<16>; .reg .b16 %h<4>; .reg .b8 %c0; .reg .b64 %data, %a<8>;
  .reg .b128 %w; .reg .pred %p<4>;
  mov.u32 %t, %tid.x; mov.u32 %rank, %cluster_ctarank; mov.u32 %smem, tile; ld.param.u64 %data, [buffer];
)",
                                 body, "\n}\n");
  const auto module = assemble::assemble(std::make_shared<SourceFile>("k.ptx", ptx)).module;
  runtime::Context context(arch::archFor(module->target));
  const machine::Region& data = context.memory().allocate({.name = "data", .size = 4 * words.size(), .zeroed = true});
  std::memcpy(data.bytes, words.data(), data.size);
  const schedule::Outcome outcome = context.launch(*context.load(module),
                                                   {.kernel = runtime::findKernel(*module),
                                                    .grid = {blocks},
                                                    .block = {threads},
                                                    .cluster = ir::Dim3{cluster},
                                                    .arguments = {runtime::argument(data.base)}},
                                                   {});
  KernelResult result = {.words = words};
  std::memcpy(result.words.data(), data.bytes, data.size);
  for (const findings::Finding& finding : outcome.findings)
    result.verdict += concat(result.verdict.empty() ? "" : " ", finding.rule->id);
  if (outcome.end == schedule::Outcome::End::GaveUp)
    result.verdict += outcome.diagnostics.front().message;
  return result;
}

std::uint64_t evaluate(const std::string& code, const std::string& target) {
  const KernelResult result =
      Kernel{concat("mov.b32 %r1, 0;", code, "st.v2.b32 [%data], {%r0, %r1};"), {0, 0}, target, 1}.run();
  EXPECT_EQ(result.verdict, "") << code;
  return result.words[0] | std::uint64_t{result.words[1]} << 32;
}

TensorBench::TensorBench(unsigned blocks) : blocks_(blocks), words_(blocks * kBlockWords) {}

void TensorBench::putShared(unsigned block, unsigned bit, std::uint32_t value) {
  const std::uint64_t placed = std::uint64_t{value} << bit % 32;
  words_[block * kBlockWords + bit / 32] |= placed;
  words_[block * kBlockWords + bit / 32 + 1] |= placed >> 32;
}

std::uint32_t& TensorBench::cell(unsigned block, unsigned lane, unsigned column) {
  return words_[block * kBlockWords + kSharedWords + lane * kColumns + column];
}

unsigned TensorBench::bitOf(unsigned offset, unsigned line, unsigned k, unsigned bits, unsigned perPiece) {
  return 8 * (offset + line / 8 * 512 + line % 8 * 16 + k / perPiece * 128) + k % perPiece * bits;
}

std::string TensorBench::run(const std::string& code, const std::string& target) {
  const std::string group = concat(".cta_group::", blocks_);
  std::string body = concat("mad.wide.u32 %a2, %rank, ", 4 * kBlockWords, R"(, %data;
  setp.lt.u32 %p0, %t, 32; add.u32 %r0, %t, %rank; setp.eq.u32 %p1, %r0, 0; setp.eq.u32 %p2, %t, 0;
  @%p0 tcgen05.alloc)",
                            group, R"(.sync.aligned.shared::cta.b32 [slot], 128;
  @%p2 mbarrier.init.shared.b64 [bar], 1;
  mad.wide.u32 %a3, %t, 128, %a2; mad.lo.u32 %r4, %t, 128, %smem;
)");
  for (unsigned offset = 0; offset < 128; offset += 16)
    body += concat("ld.v4.b32 {%r0, %r1, %r2, %r3}, [%a3+", offset, "]; st.shared.v4.b32 [%r4+", offset,
                   "], {%r0, %r1, %r2, %r3};\n");
  body += concat("fence.proxy.async; bar.sync 0; ld.shared.u32 %tmem, [slot];\n"
                 "and.b32 %r15, %t, 96; mad.lo.u32 %r15, %r15, 65536, %tmem; mad.wide.u32 %a3, %t, ",
                 4 * kColumns, ", %a2;\n");
  const std::string eight = "{%r0, %r1, %r2, %r3, %r4, %r5, %r6, %r7}";
  for (unsigned column = 0; column < kColumns; column += 8)
    body += concat("ld.v8.b32 ", eight, ", [%a3+", kSharedBytes + 4 * column,
                   "]; tcgen05.st.sync.aligned.32x32b.x8.b32 [%r15+", column, "], ", eight, ";\n");
  body += concat(R"(tcgen05.wait::st.sync.aligned; barrier.cluster.arrive; barrier.cluster.wait;
  @!%p1 bra WAIT;
  shr.u32 %r0, %smem, 4; or.b32 %r0, %r0, 0x80000; mov.b64 %a0, {%r0, 0x4020}; add.u64 %a1, %a0, 512;
  )",
                 code, "\nmov.b16 %h0, ", blocks_ == 2 ? 3 : 1, "; tcgen05.commit", group,
                 R"(.mbarrier::arrive::one.shared::cluster.multicast::cluster.b64 [bar], %h0;
WAIT:
  mbarrier.try_wait.parity.shared.b64 %p3, [bar], 0; @!%p3 bra WAIT;
)");
  for (unsigned column = 0; column < kColumns; column += 8)
    body += concat("tcgen05.ld.sync.aligned.32x32b.x8.b32 ", eight, ", [%r15+", column, "]; st.v8.b32 [%a3+",
                   kSharedBytes + 4 * column, "], ", eight, ";\n");
  body += concat("tcgen05.wait::ld.sync.aligned; barrier.cluster.arrive; barrier.cluster.wait; @%p0 tcgen05.dealloc",
                 group, ".sync.aligned.b32 %tmem, 128;");
  KernelResult result = Kernel{body, words_, target, 128, blocks_, blocks_}.run();
  words_ = std::move(result.words);
  return result.verdict;
}

} // namespace ptxi::blackwell
