#include "findings/finding.h"

#include "support/text.h"

namespace ptxi::findings {

Finding makeFinding(const Rule& rule, std::string message) {
  return {.kind = rule.kind, .severity = rule.severity, .message = std::move(message), .rule = &rule};
}

std::string describeThreads(ir::Dim3 block, unsigned warp, LaneMask lanes) {
  return concat(laneCount(lanes) == 1 ? "thread " : "threads ", laneRanges(lanes, warp * kWarpSize), " of block (",
                block.x, ',', block.y, ',', block.z, ')');
}

} // namespace ptxi::findings
