#pragma once

#include "isa/table/form.h"

namespace ptxi::isa {

/// The rows of one file.
struct Family {
  std::string_view title;
  std::span<const Form> forms;
};

std::span<const Family> families();

/// The rows of all families, in order. ir::Instruction::form is an index into these.
std::span<const Form* const> allForms();

} // namespace ptxi::isa
