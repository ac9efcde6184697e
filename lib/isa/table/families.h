#pragma once

#include "isa/table/form.h"

namespace ptxi::isa {

// Each is defined in the file of its name, and listed in table.cpp.

// Integers and bits.
std::span<const Form> integerForms();
std::span<const Form> carryForms();
std::span<const Form> logicForms();
std::span<const Form> bitForms();
std::span<const Form> videoForms();

// Floating point.
std::span<const Form> floatForms();
std::span<const Form> halfForms();
std::span<const Form> compareForms();
std::span<const Form> convertForms();
std::span<const Form> narrowConvertForms();
std::span<const Form> narrowArithmeticForms();
std::span<const Form> fusedFloatForms();

// Approximations.
std::span<const Form> approximateForms();

// Data movement, control and warps.
std::span<const Form> moveForms();
std::span<const Form> memoryForms();
std::span<const Form> atomicForms();
std::span<const Form> multimemForms();
std::span<const Form> controlForms();
std::span<const Form> shuffleForms();
std::span<const Form> warpForms();
std::span<const Form> synchroniseForms();

// Matrices, asynchronous copies and clusters.
std::span<const Form> matrixMoveForms();
std::span<const Form> mmaForms();
std::span<const Form> narrowMmaForms();
std::span<const Form> wgmmaForms();
std::span<const Form> asyncCopyForms();
std::span<const Form> mbarrierForms();
std::span<const Form> bulkCopyForms();
std::span<const Form> tensorCopyForms();
std::span<const Form> tensorMapForms();
std::span<const Form> clusterForms();
std::span<const Form> launchControlForms();

// Tensor memory, in the folder tcgen05.
std::span<const Form> tensorAllocationForms();
std::span<const Form> tensorMoveForms();
std::span<const Form> tensorPipelineForms();
std::span<const Form> tensorProductForms();

// Textures and surfaces.
std::span<const Form> textureForms();
std::span<const Form> surfaceForms();

} // namespace ptxi::isa
