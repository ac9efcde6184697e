#pragma once

// Findings about commands, in words.

#include "findings/finding.h"
#include "runtime/order/host_pages.h"

namespace ptxi::runtime {

findings::Finding explainConflict(const Conflict& conflict);
findings::Finding explainHostTouch(const HostTouch& touch, const machine::Region* region);

/// Puts the finding at the line of a call of the program, if that is known. `kernel` is as in CallSite::place.
void placeAtCall(findings::Finding& finding, const CallSite* site, std::string_view kernel = {});
/// A finding at a call of the program, which names the calling function where the line is not known.
findings::Finding findingAtCall(const findings::Rule& rule, std::string message, const CallSite* site);
/// Says which memory the finding is about, and where the program allocated it.
void attachMemory(findings::Finding& finding, const machine::Region& region);
/// Adds a note such as "the copy was issued here", if anything is known of the place.
void noteCall(findings::Finding& finding, std::string_view what, const CallSite* site, std::string_view kernel = {});

} // namespace ptxi::runtime
