#pragma once

#include <thread>

namespace ptxi::schedule {

/// Moves a new thread to the `distance`-th core after the caller's, and leaves it free to move on. Linux tends to start
/// it on the caller's own core, and can take longer to move it than a whole launch does.
void spreadOut(std::jthread& thread, unsigned distance);

} // namespace ptxi::schedule
