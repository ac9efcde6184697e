#pragma once

#include "ir/type.h"
#include "schedule/coverage.h"

#include <map>

// What every front end says about the schedules that a launch did not take.
namespace ptxi::launch {

/// The element types of buffers, by name. Any other buffer is shown as words in hex.
using ElementTypes = std::map<std::string, ir::Type, std::less<>>;

/// One sentence, with no full stop.
std::string describe(const schedule::Certificate& certificate);

/// What keeps a certificate from holding, as a list of nouns.
std::string describeObstacles(const schedule::Certificate& certificate);

/// Whole lines.
std::string describe(const schedule::Exploration& exploration, const ElementTypes& types = {});

} // namespace ptxi::launch
