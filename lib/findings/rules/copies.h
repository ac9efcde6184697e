#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kCopyRules = {
    "Asynchronous and tensor copies",
    {
        {"exit-during-copy", FindingKind::OutOfBounds, Severity::Warning, Consequence::Continues,
         "A block should wait for its bulk copies before it exits, because they still use its shared memory. In "
         "practice that memory outlasts them.",
         "PTX ISA, cp.async.bulk.wait_group"},
        {"exit-during-remote-copy", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "A block must not exit while a copy between blocks still uses its shared memory.",
         "CUDA C++ Programming Guide, Distributed Shared Memory"},
        {"copy-source-too-large", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "The source size of cp.async must not exceed the size of the copy.", "PTX ISA, cp.async"},
        {"bulk-size-misaligned", FindingKind::Misaligned, Severity::Error, Consequence::Faults,
         "The size of a bulk copy must be a multiple of 16 bytes.", "PTX ISA, cp.async.bulk"},
        {"multicast-outside-cluster", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "The mask of a multicast copy may name only blocks that the cluster has.", "PTX ISA, cp.async.bulk"},
        {"needs-cluster-launch", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "st.async and red.async work only in a kernel that is launched in clusters.",
         "PTX ISA, st.async; an H200 faults"},
        {"invalid-tensor-map", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "A tensor copy needs a valid tensor map in param, const or global memory, and the map must suit the copy's "
         "rank and reduction.",
         "PTX ISA, cp.async.bulk.tensor; CUDA Driver API, cuTensorMapEncodeTiled"},
        {"tensor-map-not-fenced", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "A kernel that changes a tensor map must release and then acquire it through the tensormap proxy before a "
         "copy uses it.",
         "PTX ISA, fence.proxy.tensormap"},
        {"box-misaligned", FindingKind::Misaligned, Severity::Error, Consequence::Faults,
         "The box of a tensor copy must start at a multiple of 16 bytes within its row.",
         "PTX ISA, Tensors; an H200 faults"},
        {"box-out-of-range", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "The box of a tensor copy must fit into shared memory, and only a load may start before the tensor.",
         "PTX ISA, cp.async.bulk.tensor; an H200 faults"},
    }};

} // namespace ptxi::findings
