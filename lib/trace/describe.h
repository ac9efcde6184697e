#pragma once

// Events in words.

#include "trace/event.h"

namespace ptxi::trace {

/// "(1,0,0)"
std::string describe(ir::Dim3 position);

/// What a step did for one lane: "%r1 = 0x00000007 (7), reads x+16". Empty if there is nothing to say.
std::string describeEffects(const Launch& launch, const Step& step, unsigned lane);

/// What happened, without the warp and without any line number: "lanes 0-4 call vprintf".
std::string describe(const Event& event);

} // namespace ptxi::trace
