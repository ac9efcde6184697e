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
        {"barriers-of-specialised-warps", FindingKind::BarrierDivergence, Severity::Warning, Consequence::Continues,
         "Whole warps meet at different aligned barrier instructions, in a kernel that uses setmaxnreg. PTX forbids "
         "that, but Triton ends its warp-specialised kernels so, and the hardware counts only warps.",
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
        {"barrier-counts-differ", FindingKind::BarrierDivergence, Severity::Error, Consequence::Continues,
         "All warps that meet at a barrier must give it the same thread count.", "PTX ISA, bar"},
        {"mixed-barrier-reduction", FindingKind::BarrierDivergence, Severity::Error, Consequence::Continues,
         "If one warp comes to a barrier with bar.red, all must come with the same reduction. It must not meet "
         "bar.sync or bar.arrive.",
         "PTX ISA, bar"},
        {"repeated-barrier-arrival", FindingKind::BarrierDivergence, Severity::Warning, Consequence::Continues,
         "A warp that has executed bar.arrive should not come to that barrier again before it has completed. The "
         "warp then counts twice, which some libraries rely on.",
         "PTX ISA, bar"},
        {"divided-cluster-wait", FindingKind::BarrierDivergence, Severity::Error, Consequence::Continues,
         "All lanes of a warp must execute the same barrier.cluster.wait.aligned.", "PTX ISA, barrier.cluster"},
        {"register-pool-exhausted", FindingKind::Deadlock, Severity::Error, Consequence::Continues,
         "setmaxnreg.inc waits until other warps of the block have given up enough registers with setmaxnreg.dec. If "
         "they never do, a GPU hangs.",
         "PTX ISA, setmaxnreg"},
        {"registers-of-exited-warps", FindingKind::Deadlock, Severity::Warning, Consequence::Continues,
         "setmaxnreg.inc should not count on the registers of warps that exit. Only setmaxnreg.dec is sure to return "
         "them to the block's pool.",
         "PTX ISA, setmaxnreg"},
        {"register-limit-wrong-way", FindingKind::Trap, Severity::Error, Consequence::Continues,
         "setmaxnreg.inc must not lower a warp's limit, and setmaxnreg.dec must not raise it.", "PTX ISA, setmaxnreg"},
        {"divided-register-limit", FindingKind::BarrierDivergence, Severity::Warning, Consequence::Continues,
         "All four warps of a warpgroup should set the same limit with setmaxnreg.", "PTX ISA, setmaxnreg"},
        {"repeated-cluster-arrival", FindingKind::BarrierDivergence, Severity::Error, Consequence::Continues,
         "A thread that has arrived at the cluster's barrier must wait there before it arrives again.",
         "PTX ISA, barrier.cluster"},
    }};

} // namespace ptxi::findings
