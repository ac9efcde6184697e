#pragma once

// What an instruction did, packed for the page. assets/effects.js unpacks it.

#include "trace/event.h"

namespace ptxi::trace {

std::string packEffects(const Step& step, Banks banks);
std::string packEffects(const Async& issue, Banks banks);

} // namespace ptxi::trace
