#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kRaceRules = {
    "Races",
    {
        {"unordered-accesses", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Two accesses to the same bytes, of which one writes, must be ordered by a barrier, or by a release and an "
         "acquire. Shuffles and votes do not order memory.",
         "PTX ISA, Conflict and Data-races"},
        {"missing-acquire", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "A thread that reads data after it has seen a flag must acquire that flag, with an .acquire read or a fence "
         "after the read. Atomics are relaxed by default.",
         "PTX ISA, Release and Acquire Patterns"},
        {"scope-too-narrow", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Strong accesses are free of races only if the scope of each takes in the other thread.",
         "PTX ISA, Morally strong operations"},
        {"mixed-size-atomics", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Strong accesses are free of races only if they touch exactly the same bytes.",
         "PTX ISA, Morally strong operations"},
        {"volatile-within-warp", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "From sm_70, lanes of one warp that exchange data through memory need bar.warp.sync between the store and the "
         "load. volatile does not keep them in step.",
         "CUDA C++ Programming Guide, Independent Thread Scheduling"},
        {"lanes-store-to-one-address", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "The lanes of one store must not write different values to the same bytes, because it is undefined which "
         "value stays.",
         "CUDA C++ Programming Guide, SIMT Architecture"},
        {"missing-async-wait", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Memory that an asynchronous copy or a wgmma uses may be touched only after a wait that covers that work. "
         "Other threads than the issuer need a barrier after that wait.",
         "PTX ISA, cp.async.wait_group; Completion Mechanisms for Asynchronous Copy Operations"},
        {"missing-proxy-fence", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "Bulk copies and wgmma work through the async proxy, so fence.proxy.async must separate them from ordinary "
         "accesses to the same bytes.",
         "PTX ISA, Async proxy"},
        {"missing-proxy-fence-for-write", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "A bulk copy that overwrites what an ordinary store wrote needs fence.proxy.async after that store. Compilers "
         "that reuse shared memory may leave it out.",
         "PTX ISA, Proxies"},
        {"barrier-scope-too-narrow", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "Data that goes to another block through an mbarrier needs the scope .cluster on both the arrival and the "
         "wait. The default is .cta, which libraries use to say that a buffer is free.",
         "PTX ISA, mbarrier.arrive; mbarrier.try_wait"},
        {"stale-read-only-load", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "ld.global.nc and ldu must not read what the same launch has written. No barrier or fence updates the "
         "read-only cache. Compilers use it for __ldg and for const __restrict__ pointers.",
         "PTX ISA, ld.global.nc; an H200 gave the old value"},
        {"unused-racing-load", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "A load should not race, even if its value is never used. Triton's spare warps load what only the first warp "
         "stores back, which does no harm.",
         "PTX ISA, Conflict and Data-races"},
        {"racing-guess", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "The first guess of a compare-and-swap loop should be a volatile load. A plain one races, though a stale "
         "value only costs a retry. The toolkit's own atomicAdd of bf16 has such a load before sm_90.",
         "PTX ISA, Conflict and Data-races"},
        {"leader-taken-for-lane-0", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "Code should not count on elect.sync to choose lane 0. An H100 does, and Triton relies on it, but PTX leaves "
         "the choice open. Only the adversarial schedule chooses another lane.",
         "PTX ISA, elect.sync"},
        {"lost-update", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "A word that several threads update needs an atomic or a lock. Another thread's write can fall between a "
         "volatile load and the volatile store of the new value.",
         "PTX ISA, volatile Operation; Atomicity"},
        {"unfenced-hand-over", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "Volatile data that is handed over through a flag needs a fence before the flag is set, and another after it "
         "is read. The scope of each must take in the other thread.",
         "PTX ISA, Release and Acquire Patterns"},
        {"block-may-have-exited", FindingKind::OutOfBounds, Severity::Error, Consequence::Continues,
         "Something must keep a block alive while another block accesses its shared memory. A cluster barrier before "
         "the exit does that.",
         "CUDA C++ Programming Guide, Distributed Shared Memory"},
        {"wgmma-register-in-flight", FindingKind::DataRace, Severity::Error, Consequence::Continues,
         "The accumulator and the A registers of a wgmma may be touched only after a wgmma.wait_group that covers it.",
         "PTX ISA, wgmma.mma_async"},
        {"wgmma-register-reused", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "An A register of a wgmma should not be given another value while that wgmma is in flight. nvcc may reuse a "
         "register like this, and ptxas then runs the products one at a time.",
         "PTX ISA, wgmma.mma_async"},
        {"missing-wgmma-fence", FindingKind::DataRace, Severity::Warning, Consequence::Continues,
         "wgmma.fence must come before the first wgmma, and after other instructions have written its registers. ptxas "
         "13.0 adds it unasked.",
         "PTX ISA, wgmma.fence"},
    }};

} // namespace ptxi::findings
