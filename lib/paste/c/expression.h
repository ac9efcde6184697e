#pragma once

#include "paste/c/scalar.h"
#include "paste/tokens.h"

#include <functional>

namespace ptxi::paste {

/// The value of a variable, which is named as `variableName` names it. It may be empty: then no name is known.
using Lookup = std::function<std::optional<Scalar>(const std::string& name)>;

struct Evaluation {
  std::optional<Scalar> value;
  std::string problem; ///< Why there is no value.
};

/// Works out a C expression with C's types and conversions: operators, casts, sizeof and CUDA's bit casts.
Evaluation evaluate(Tokens expression, const Lookup& lookup);
Evaluation evaluate(std::string_view expression, const Lookup& lookup);

} // namespace ptxi::paste
