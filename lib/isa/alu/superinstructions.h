#pragma once

#include "machine/op.h"

// An op that reads the result of the one before waits for it to pass through memory. For the pairs in which compilers
// compute addresses and bit fields, one handler runs both lane functions, and hands the result on in a host register.
namespace ptxi::isa {

/// A handler for `first` that also runs its Op::target, `second`; or null. It may swap the sources of `second`.
machine::Handler superinstructionFor(const machine::Op& first, machine::Op& second);

} // namespace ptxi::isa
