#include "kernel_run.h"

#include "assemble/assemble.h"
#include "support/text.h"

namespace ptxi::runtime {

std::string KernelRun::verdict() const {
  std::string verdict;
  for (const findings::Finding& finding : outcome.findings)
    verdict += concat(verdict.empty() ? "" : ", ", nameOf(finding.severity), ": ", nameOf(finding.kind));
  if (outcome.end == schedule::Outcome::End::GaveUp)
    return verdict + "gave up";
  return verdict.empty() ? "clean" : verdict;
}

std::string KernelRun::text() const {
  std::string text;
  for (const findings::Finding& finding : outcome.findings)
    text += render(toDiagnostic(finding));
  for (const Diagnostic& diagnostic : outcome.diagnostics)
    text += render(diagnostic);
  return text;
}

KernelRun runKernel(const KernelText& kernel) {
  const std::string ptx =
      concat(".version 8.8\n.target ", kernel.target, "\n.address_size 64\n", kernel.declarations, R"(
.entry k(.param .u64 buffer) {
  .reg .b32 %t, %r<10>, %x, %y; .reg .b64 %out, %mine, %a<4>; .reg .pred %p<4>;
  mov.u32 %t, %tid.x; mov.u32 %x, %ctaid.x; mov.u32 %y, %ntid.x; mad.lo.u32 %t, %x, %y, %t;
  ld.param.u64 %out, [buffer]; mad.wide.u32 %mine, %t, 4, %out;
)",
             kernel.body, "\n}\n");
  const auto module = assemble::assemble(std::make_shared<SourceFile>("k.ptx", ptx)).module;
  arch::Arch arch = arch::archFor(module->target);
  if (kernel.amend)
    kernel.amend(arch);
  Context context(arch);
  KernelRun run{.out = std::vector<std::uint32_t>(kernel.threads * kernel.blocks)};
  const machine::Region& out = context.memory().allocate({.name = "out", .size = 4 * run.out.size(), .zeroed = true});
  const schedule::Launch launch{.kernel = findKernel(*module),
                                .grid = {kernel.blocks},
                                .block = {kernel.threads},
                                .arguments = {argument(out.base)}};
  run.outcome = context.launch(*context.load(module), launch, kernel.options);
  std::memcpy(run.out.data(), out.bytes, out.size);
  return run;
}

} // namespace ptxi::runtime
