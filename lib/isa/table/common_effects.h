#pragma once

// The effects that rows of several families state.

#include "ir/effects.h"

namespace ptxi::isa {

using ir::AsyncClass;
using ir::AsyncStep;
using ir::Collective;
using ir::Effects;
using ir::kComputes;
using ir::reads;
using ir::Role;
using ir::updates;
using ir::ValueFlow;
using ir::writes;

inline constexpr Effects kAddition = {ValueFlow::Summed, {Role::Value, Role::Carried, Role::Carried}};
inline constexpr Effects kSubtraction = {ValueFlow::Summed, {Role::Value, Role::Carried, Role::Subtracted}};
inline constexpr Effects kMultiplyAndAdd = {ValueFlow::Summed, {Role::Value, Role::Value, Role::Value, Role::Carried}};
inline constexpr Effects kMultiplication = {ValueFlow::Multiplied};
inline constexpr Effects kNegation = {ValueFlow::Negated};
inline constexpr Effects kSelects = {ValueFlow::Selected, {Role::Value, Role::Carried, Role::Carried}};
inline constexpr Effects kConverts = {ValueFlow::Converted, {Role::Value, Role::Carried}};
inline constexpr Effects kPermutes = {ValueFlow::Permuted};
inline constexpr Effects kCompares = {ValueFlow::Compared};
inline constexpr Effects kMakesToken = {.opaque = true};

/// For an instruction that writes no register and accesses no memory, such as a branch or a fence.
inline constexpr Effects kNoData = {};

/// For an instruction that commits, awaits or fences asynchronous work.
constexpr Effects orders(AsyncClass work, AsyncStep step, Collective collective = Collective::None) {
  return {.collective = collective, .async = work, .step = step};
}

} // namespace ptxi::isa
