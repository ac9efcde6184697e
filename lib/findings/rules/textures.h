#pragma once

#include "findings/rule.h"

namespace ptxi::findings {

inline constexpr Topic kTextureRules = {
    "Textures and surfaces",
    {
        {"invalid-texture-handle", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "A texture instruction needs the handle of a texture object that has not been destroyed, and a surface "
         "instruction that of such a surface object.",
         "CUDA C++ Programming Guide, Texture Object API"},
        {"texture-geometry-differs", FindingKind::OutOfBounds, Severity::Warning, Consequence::Continues,
         "The geometry of a texture or surface instruction should be that of its object. Otherwise a GPU finds no "
         "texel: a fetch gives zeros. Linear memory takes only a 1D fetch with an integer index, and nothing else "
         "does.",
         "CUDA C++ Programming Guide, Texture Functions; measured on an H200"},
        {"surface-out-of-range", FindingKind::OutOfBounds, Severity::Error, Consequence::Faults,
         "The coordinates of a surface access with .trap must lie inside the surface. The first one counts bytes, not "
         "elements.",
         "PTX ISA, suld; sust"},
    }};

} // namespace ptxi::findings
