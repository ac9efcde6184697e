#pragma once

#include "paste/compile/unit.h"

namespace ptxi::paste {

/// The compiler's PTX for a unit as a paste of asm statements, whose operands are the unit's variables and whose
/// places are those of the C. `unitName` is how `.file` ends for the unit.
Paste splice(const Unit& unit, std::string_view ptx, std::string_view unitName, const Holdings& holdings);

/// A module whose `.loc` lines name the places of the pastes that `text` was made of.
std::string withPastesPlaces(std::string_view ptx, const SourceFile& text, std::string_view unitName);

/// Where in a text a compiler's line and column are. Column 0 stands for the line's first word.
SourceRange placeIn(const SourceFile& text, unsigned line, unsigned column);

} // namespace ptxi::paste
