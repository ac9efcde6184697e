#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kStreamRules = {
    "Streams and the host",
    {
        {"unordered-commands", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Launches, copies and fills that touch the same bytes, and of which one writes, must be ordered. A stream, an "
         "event, an edge of a graph, a synchronisation or the legacy default stream can order them.",
         "CUDA C++ Programming Guide, Streams"},
        {"missing-grid-dependency-wait", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "A programmatic dependent launch is ordered after the kernel before it only from its griddepcontrol.wait.",
         "CUDA C++ Programming Guide, Programmatic Dependent Launch and Synchronization"},
        {"use-unordered-with-lifetime", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Every use of memory from cudaMallocAsync must be ordered after the allocation and before cudaFreeAsync.",
         "CUDA C++ Programming Guide, Stream Ordered Memory Allocator"},
        {"transfer-of-freed-memory", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "A copy or a fill must not use memory that is freed before its turn comes.",
         "CUDA C++ Programming Guide, Stream Ordered Memory Allocator"},
        {"host-does-not-wait", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "The host must wait for a launch or an asynchronous copy before it uses the pinned or managed memory that the "
         "command writes, or overwrites what the command reads.",
         "CUDA Runtime API, API synchronization behavior"},
        {"endless-stream-wait", FindingKind::Deadlock, Severity::Error, Consequence::Hangs,
         "A stream that waits for a value needs the host or another stream to write that value.",
         "CUDA Driver API, cuStreamWaitValue32"},
        {"leaked-allocation", FindingKind::Leak, Severity::Warning, Consequence::Continues,
         "A program should free the memory that it has allocated before it ends. This is checked only on request.",
         "ptxi's own"},
    }};

} // namespace ptxi::findings
