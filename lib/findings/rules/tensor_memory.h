#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kTensorMemoryRules = {
    "Tensor memory and Blackwell's products",
    {
        {"tensor-memory-not-allocated", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "An instruction may touch only columns of tensor memory that its block has allocated and not yet freed.",
         "PTX ISA, Tensor Memory Allocation"},
        {"tensor-memory-out-of-range", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "An access must lie within the 512 columns of tensor memory, and start at a lane that its shape allows.",
         "PTX ISA, Tensor Memory Addressing and Data Path Layout Organization"},
        {"tensor-lanes-of-other-warp", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "A warp may load and store only its own quarter of the lanes of tensor memory. Warp i of a warpgroup has the "
         "32 lanes from 32 i on.",
         "PTX ISA, Access restrictions of tcgen05.ld and tcgen05.st"},
        {"tensor-lanes-implied", FindingKind::OutOfBounds, Severity::Warning, Consequence::Continues,
         "The address of tcgen05.ld and tcgen05.st should name the lanes of the warp. A GB300 takes the warp's own "
         "quarter whatever the address says, and some libraries rely on that by naming the first.",
         "PTX ISA, Access restrictions of tcgen05.ld and tcgen05.st; the probes of meta-pytorch/ptxv"},
        {"tensor-operands-differ", FindingKind::MemberMask, Severity::Error, Consequence::Continues,
         "All lanes of a warp must give a collective tcgen05 instruction the same address and number of columns.",
         "PTX ISA, tcgen05.ld and tcgen05.alloc"},
        {"bad-tensor-allocation", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "tcgen05.alloc takes a power of two from 32 to 512 columns, or with .exclusive a multiple of 32, and must "
         "come before tcgen05.relinquish_alloc_permit. Both blocks of a pair must ask for the same number.",
         "PTX ISA, tcgen05.alloc"},
        {"tensor-memory-exhausted", FindingKind::Deadlock, Severity::Error, Consequence::Hangs,
         "A block must not ask for more tensor memory than it has left free, because tcgen05.alloc waits for room.",
         "PTX ISA, tcgen05.alloc"},
        {"bad-tensor-deallocation", FindingKind::InvalidFree, Severity::Error, Consequence::Continues,
         "tcgen05.dealloc must name columns that tcgen05.alloc returned, and that have not been freed since.",
         "PTX ISA, tcgen05.dealloc"},
        {"tensor-memory-leaked", FindingKind::Trap, Severity::Error, Consequence::Continues,
         "A block must free all its tensor memory with tcgen05.dealloc before it exits.",
         "PTX ISA, Tensor Memory Allocation"},
        {"block-has-no-peer", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "An instruction with .cta_group::2 needs a pair of running blocks, whose ranks in their cluster differ in the "
         "lowest bit.",
         "PTX ISA, CTA Pair"},
        {"invalid-product-descriptor", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "The descriptors and selectors of a matrix product must name a shape, types and a layout that its kind has.",
         "PTX ISA, Matrix Descriptors and Block Scaling"},
        {"invalid-tensor-sparsity", FindingKind::Trap, Severity::Error, Consequence::Continues,
         "Each group of sparsity metadata must name two different places, and for .tf32 be 0b0100 or 0b1110.",
         "PTX ISA, Sparse Matrices"},
        {"tensor-memory-race", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Work on tensor memory must be known to be complete before other work conflicts with it. tcgen05.st needs "
         "tcgen05.wait::st; tcgen05.mma, cp and shift need tcgen05.commit and a wait at its mbarrier, unless another "
         "of "
         "those three follows. Different warps must synchronise as well.",
         "PTX ISA, Memory Consistency Model for 5th generation of TensorCore operations"},
        {"tensor-load-not-awaited", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "tcgen05.wait::ld should come between tcgen05.ld and whatever overwrites its cells. A kernel that uses the "
         "loaded registers first works in practice, but PTX does not promise it.",
         "PTX ISA, Register dependencies, same thread"},
        {"missing-tcgen05-fence", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "A synchronisation that orders tcgen05 instructions should have tcgen05.fence::before_thread_sync before it "
         "and tcgen05.fence::after_thread_sync after it. Triton and CUTLASS do without, so only a kernel that has such "
         "a fence somewhere is held to this.",
         "PTX ISA, Specialized Inter-thread Synchronization for tcgen05 instructions"},
        {"tcgen05-operand-not-fenced", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "fence.proxy.async should come between an ordinary store to shared memory and the tcgen05.mma or tcgen05.cp "
         "that reads it. Triton 3.6 does without.",
         "PTX ISA, Shared Memory Accesses of tcgen05"},
    }};

} // namespace ptxi::findings
