#pragma once

#include "machine/texture/image.h"

namespace ptxi::machine {

/// How the normalised coordinates change from one pixel to the next, along x and along y.
using Gradients = std::array<std::array<float, 2>, 2>;

/// The level of detail that tex.grad chooses in a line or a plane: about the logarithm of the longer gradient's length
/// in texels.
float levelOfGradients(const Image& image, const Gradients& gradients);

} // namespace ptxi::machine
