#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kControlRules = {
    "Control flow and progress",
    {
        {"trap-executed", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "trap and brkpt end the launch with an error.", "PTX ISA, trap; brkpt"},
        {"failed-assertion", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "An assert whose condition is false ends the launch.", "CUDA C++ Programming Guide, Assertion"},
        {"branch-index-out-of-range", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "The index of brx.idx must be less than the length of its list of targets.", "PTX ISA, brx.idx"},
        {"bad-indirect-call", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "An indirect call must go to a function whose parameters match the call's arguments.", "PTX ISA, call"},
        {"stack-overflow", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "Recursive calls and alloca must fit in the stack that the program has asked for, which is 1 KiB a thread "
         "unless it sets cudaLimitStackSize.",
         "CUDA C++ Programming Guide, Call Stack"},
        {"bad-conditional-handle", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "cudaGraphSetConditional needs a handle from cudaGraphConditionalHandleCreate whose graph still exists.",
         "CUDA Runtime API, cudaGraphSetConditional"},
        {"endless-loop", FindingKind::Deadlock, Severity::Error, Consequence::Hangs,
         "A loop that waits needs some thread that can still run and end the wait. Before sm_70 the lanes of one warp "
         "cannot wait for each other, and on any GPU a block cannot wait for one that is not resident.",
         "PTX ISA, Independent Thread Scheduling"},
        {"endless-wait", FindingKind::Deadlock, Severity::Error, Consequence::Hangs,
         "Every wait at a barrier or an mbarrier needs the arrivals and bytes that end it to come from threads that "
         "can still run.",
         "PTX ISA, bar; mbarrier"},
    }};

} // namespace ptxi::findings
