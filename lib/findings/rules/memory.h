#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kMemoryRules = {
    "Memory and undefined values",
    {
        {"access-out-of-bounds", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "An access must lie inside the variable or allocation that its address belongs to. A GPU uses whatever lies "
         "beside it. ptxi gives such a load zero, and drops such a store.",
         "CUDA C++ Programming Guide, Device Memory Accesses"},
        {"use-after-free", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "Memory must not be accessed once it is freed. That holds for an asynchronous copy that is still on its way, "
         "too.",
         "CUDA C++ Programming Guide, Dynamic Global Memory Allocation and Operations"},
        {"wild-address", FindingKind::OutOfBounds, Severity::Error, Consequence::FaultsAccess,
         "An address must be that of a variable or an allocation in the state space which the instruction names. A "
         "null pointer and a missing cvta are the usual causes.",
         "PTX ISA, Generic Addressing"},
        {"forbidden-access", FindingKind::OutOfBounds, Severity::Error, Consequence::FaultsAccess,
         "Constant memory and the parameters of a kernel are read-only, and atomics exist only for global and shared "
         "memory.",
         "PTX ISA, State Spaces; atom"},
        {"exited-block-access", FindingKind::OutOfBounds, Severity::Error, Consequence::FaultsAccess,
         "The shared memory of another block of the cluster may be accessed only until that block exits.",
         "CUDA C++ Programming Guide, Distributed Shared Memory"},
        {"wrong-address-space", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "An instruction that works on one state space, such as ldmatrix, needs a generic address to point into that "
         "space.",
         "PTX ISA, ldmatrix; mbarrier"},
        {"not-a-multimem-address", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "A multimem instruction needs the multimem address of a buffer with replicas. ptxi takes an ordinary address "
         "for that of a single replica.",
         "PTX ISA, multimem"},
        {"misaligned-address", FindingKind::Misaligned, Severity::Error, Consequence::FaultsAccess,
         "An address must be a multiple of the size of the access. The size of a vector is that of all its elements.",
         "PTX ISA, Addresses as Operands"},
        {"uniform-load-differs", FindingKind::Trap, Severity::Warning, Consequence::Continues,
         "All lanes of a warp must give ldu the same address.", "PTX ISA, ldu"},
        {"undefined-value", FindingKind::Uninitialized, Severity::Error, Consequence::Continues,
         "A value that nothing defined must not decide a branch, guard an instruction, form an address or a mask, be "
         "printed, or reach global memory. Loading it and computing with it are allowed.",
         "PTX ISA, State Spaces; the list of uses is ptxi's own"},
        {"undefined-copy", FindingKind::Uninitialized, Severity::Warning, Consequence::Continues,
         "Device memory should be written before it is copied to the host. cudaMalloc does not clear it.",
         "CUDA Runtime API, cudaMalloc"},
        {"bad-free", FindingKind::InvalidFree, Severity::Error, Consequence::Continues,
         "The device's free takes null, or a live pointer that the device's malloc returned, and it takes each pointer "
         "once.",
         "CUDA C++ Programming Guide, Dynamic Global Memory Allocation and Operations"},
    }};

} // namespace ptxi::findings
