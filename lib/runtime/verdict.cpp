#include "runtime/verdict.h"

#include "findings/library_kernels.h"

namespace ptxi::runtime {

void judge(std::vector<findings::Finding>& findings, const Policy& policy) {
  findings::excuseLibraryKernel(findings);
  if (policy.strict)
    for (findings::Finding& finding : findings)
      finding.severity = Severity::Error;
}

} // namespace ptxi::runtime
