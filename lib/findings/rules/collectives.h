#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kCollectiveRules = {
    "Warp collectives",
    {
        {"lane-outside-own-mask", FindingKind::MemberMask, Severity::Error, Consequence::Continues,
         "A lane that executes a collective must be in the member mask that it gives.",
         "PTX ISA, shfl.sync; vote.sync; bar.warp.sync"},
        {"mask-names-inactive-lane", FindingKind::MemberMask, Severity::Error, Consequence::Continues,
         "Before sm_70, all lanes that a member mask names must execute the instruction together. Lanes that have "
         "exited or do not exist may not be named.",
         "PTX ISA, shfl.sync"},
        {"mask-names-skipping-lane", FindingKind::MemberMask, Severity::Warning, Consequence::Continues,
         "A member mask should not name lanes that skip the collective and go on working. From sm_70 the collective "
         "completes once they exit. This is a warning because nvcc turns some valid programs into this shape.",
         "CUDA C++ Programming Guide, Warp Shuffle Functions"},
        {"masks-differ", FindingKind::MemberMask, Severity::Error, Consequence::Continues,
         "Lanes that name each other in a collective must give the same member mask.",
         "CUDA C++ Programming Guide, Warp Shuffle Functions"},
        {"collective-never-completes", FindingKind::MemberMask, Severity::Error, Consequence::Hangs,
         "Every lane that a collective names, and that has not exited, must reach the same operation with the same "
         "mask. A lane that waits elsewhere, as at a barrier, hangs the warp.",
         "PTX ISA, shfl.sync"},
        {"aligned-instruction-skipped", FindingKind::MemberMask, Severity::Error, Consequence::Continues,
         "All lanes of a warp must execute an instruction that is marked .aligned.", "PTX ISA, mma; ldmatrix"},
        {"matrix-needs-whole-warp", FindingKind::MemberMask, Severity::Error, Consequence::Continues,
         "A matrix instruction needs all 32 lanes, so none may have exited and the warp may not be a partial one.",
         "PTX ISA, mma; wmma.mma"},
        {"wmma-addresses-differ", FindingKind::MemberMask, Severity::Error, Consequence::Continues,
         "All lanes of wmma.load and wmma.store must give the same address and stride.", "PTX ISA, wmma.load"},
        {"wmma-tile-misaligned", FindingKind::Misaligned, Severity::Warning, Consequence::Continues,
         "The start and the stride of a wmma tile should be multiples of 16 bytes. Whether less will do depends on "
         "ptxas.",
         "PTX ISA, Matrix Storage for WMMA"},
        {"invalid-sparsity-metadata", FindingKind::Trap, Severity::Warning, Consequence::Continues,
         "The metadata of a sparse product must name two different parts of each chunk of A, in ascending order "
         "under .sp::ordered_metadata. Other values give an undefined result.",
         "PTX ISA, Sparse matrix storage"},
    }};

} // namespace ptxi::findings
