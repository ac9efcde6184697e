#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kMbarrierRules = {
    "Mbarriers",
    {
        {"mbarrier-not-initialized", FindingKind::Uninitialized, Severity::Error, Consequence::Faults,
         "mbarrier.init must come before every other operation on an mbarrier.",
         "PTX ISA, Lifecycle of the mbarrier object"},
        {"mbarrier-overwritten", FindingKind::Uninitialized, Severity::Error, Consequence::Faults,
         "Only mbarrier operations may touch an mbarrier, until mbarrier.inval ends its life.",
         "PTX ISA, mbarrier.inval"},
        {"mbarrier-invalidated-early", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "An mbarrier should not be invalidated while a tcgen05.commit has yet to arrive at it. Triton does that at "
         "the end of a pipeline, which is harmless unless the memory is used again at once.",
         "PTX ISA, mbarrier.inval"},
        {"mbarrier-count-out-of-range", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "An mbarrier counts 1 to 1,048,575 arrivals, and up to as many bytes.",
         "PTX ISA, Contents of the mbarrier object"},
        {"mbarrier-initialized-twice", FindingKind::Trap, Severity::Warning, Consequence::Continues,
         "An mbarrier that has been used should be ended with mbarrier.inval before it is initialised again.",
         "PTX ISA, mbarrier.init"},
        {"mbarrier-operand-out-of-range", FindingKind::Trap, Severity::Warning, Consequence::Continues,
         "The parity that a wait names should be 0 or 1, and the count of an arrival at least 1.",
         "PTX ISA, mbarrier.try_wait; mbarrier.arrive"},
        {"unseen-mbarrier-phase", FindingKind::BarrierDivergence, Severity::Warning, Consequence::Continues,
         "Some wait should see the end of each phase of an mbarrier before anyone arrives in the next.",
         "PTX ISA, Phase of the mbarrier object"},
        {"too-many-arrivals", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "A phase of an mbarrier takes no more arrivals than it lacks.",
         "PTX ISA, Contents of the mbarrier object; an H200 faults"},
        {"early-arrival", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "An arrival that is meant for the next phase must wait for the current phase to end. That phase may have all "
         "its arrivals and still lack the bytes of a copy.",
         "PTX ISA, Phase Completion of the mbarrier object"},
        {"no-complete-completes", FindingKind::Trap, Severity::Error, Consequence::Continues,
         "An arrival that is marked .noComplete must not complete the phase.", "PTX ISA, mbarrier.arrive"},
        {"remote-mbarrier-operation", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "A block may only arrive at the mbarrier of another block. It may not initialise it or wait at it.",
         "PTX ISA, mbarrier"},
        {"mbarrier-in-another-block", FindingKind::Trap, Severity::Error, Consequence::Faults,
         "The mbarrier that counts the bytes of a copy must be in the block that receives them.",
         "PTX ISA, cp.async.bulk; st.async"},
    }};

} // namespace ptxi::findings
