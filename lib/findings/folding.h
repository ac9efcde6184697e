#pragma once

#include "findings/finding.h"

namespace ptxi::findings {

/// Two findings are one mistake if this is the same for both. It is made of the rule and the pair of source lines with
/// their inlining, in either order. Without line information, the instruction stands for the pair.
std::string identityOf(const Finding& finding);

/// A load that races with the store it should follow may find nothing written yet. That is the race's doing, so this
/// takes out the uses of such a value.
void dropConsequencesOfRaces(std::vector<Finding>& findings);

/// Without line information, each copy of an unrolled loop is a finding. This keeps the first few that break one rule
/// on one variable, and counts the others in a note.
void abridgeUnlocated(std::vector<Finding>& findings);

} // namespace ptxi::findings
