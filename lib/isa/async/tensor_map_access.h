#pragma once

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "machine/async/tensor_map.h"

namespace ptxi::isa {

/// Ends the launch for a tensor copy that a GPU answers with "illegal instruction".
[[noreturn]] void refuseBox(const LaneOperands& operands, const std::string& message,
                            const findings::Rule& rule = findings::kCopyRules["invalid-tensor-map"]);

/// The valid map at a generic address. Reports one that was changed and not fenced.
machine::TensorMap readMap(const LaneOperands& operands, machine::Address address);

} // namespace ptxi::isa
