#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kBarrierRules = {
    "Barriers",
    {
        {"different-barriers", FindingKind::BarrierDivergence, Severity::Error, Consequence::Continues,
         "All threads of a block must execute the same aligned barrier instruction, unless it has a thread count. "
         "bar.sync and __syncthreads are aligned.",
         "PTX ISA, bar"},
        {"skipped-barrier", FindingKind::BarrierDivergence, Severity::Warning, Consequence::Continues,
         "The conditions around an aligned barrier should be the same for all threads. From sm_70 the barrier "
         "completes once the lanes that skipped it have exited.",
         "PTX ISA, bar"},
        {"divided-warp-at-barrier", FindingKind::BarrierDivergence, Severity::Error, Consequence::Continues,
         "Before sm_70, all lanes of a warp that have not exited must reach a barrier together.", "PTX ISA, bar"},
        {"barrier-never-completes", FindingKind::BarrierDivergence, Severity::Error, Consequence::Hangs,
         "All lanes of a warp that have not exited must reach the same barrier. Lanes that wait elsewhere hang the "
         "warp.",
         "PTX ISA, bar"},
        {"barrier-operands-differ", FindingKind::BarrierDivergence, Severity::Error, Consequence::Faults,
         "The lanes of a warp must agree on the number of a barrier and on its thread count.", "PTX ISA, bar"},
        {"invalid-barrier-operand", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "A block has barriers 0 to 15, and a thread count must be a multiple of 32.", "PTX ISA, bar"},
        {"repeated-cluster-arrival", FindingKind::BarrierDivergence, Severity::Error, Consequence::Continues,
         "A thread that has arrived at the cluster's barrier must wait there before it arrives again.",
         "PTX ISA, barrier.cluster"},
    }};

} // namespace ptxi::findings
