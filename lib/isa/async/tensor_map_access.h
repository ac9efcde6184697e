#pragma once

#include "findings/rules/copies.h"
#include "isa/async/async_issue.h"
#include "machine/async/tensor_map.h"

namespace ptxi::isa {

inline constexpr const findings::Rule& kInvalidTensorMap = findings::kCopyRules["invalid-tensor-map"];

/// Ends the launch for a tensor copy that a GPU answers with "illegal instruction".
[[noreturn]] void refuseBox(const LaneOperands& operands, const std::string& message,
                            const findings::Rule& rule = kInvalidTensorMap);

/// The valid map at a generic address. Reports one that was changed and not fenced.
machine::TensorMap readMap(const LaneOperands& operands, machine::Address address);

} // namespace ptxi::isa
