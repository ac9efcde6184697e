#include "isa/table/table.h"

#include "isa/table/families.h"

namespace ptxi::isa {

std::span<const Family> families() {
  static const std::vector<Family> all = {
      // Integers and bits.
      {"Integer arithmetic", integerForms()},
      {"Carry chains", carryForms()},
      {"Logic and shifts", logicForms()},
      {"Bits and fields", bitForms()},
      {"Video", videoForms()},

      // Floating point.
      {"Floating point", floatForms()},
      {"Half precision", halfForms()},
      {"Comparison and selection", compareForms()},
      {"Conversion", convertForms()},
      {"Narrow and stochastic conversion", narrowConvertForms()},
      {"Arithmetic on four narrow floats", narrowArithmeticForms()},
      {"Pairs of f32, mixed precision and three operands", fusedFloatForms()},

      {"Approximations", approximateForms()},

      // Data movement, control and warps.
      {"Moves and addresses", moveForms()},
      {"Loads and stores", memoryForms()},
      {"Atomics", atomicForms()},
      {"Multimem", multimemForms()},
      {"Control and the stack", controlForms()},
      {"Shuffles", shuffleForms()},
      {"Other warp collectives", warpForms()},
      {"Barriers and fences", synchroniseForms()},

      // Matrices, asynchronous copies and clusters.
      {"Matrix moves", matrixMoveForms()},
      {"Warp matrix products", mmaForms()},
      {"Narrow and block-scaled warp matrix products", narrowMmaForms()},
      {"Warpgroup matrix products", wgmmaForms()},
      {"Asynchronous copies", asyncCopyForms()},
      {"Mbarriers", mbarrierForms()},
      {"Bulk copies and proxy fences", bulkCopyForms()},
      {"Tensor copies", tensorCopyForms()},
      {"Tensor maps", tensorMapForms()},
      {"Clusters", clusterForms()},
      {"Cluster launch control", launchControlForms()},

      // Tensor memory.
      {"Allocating tensor memory", tensorAllocationForms()},
      {"Loads and stores of tensor memory", tensorMoveForms()},
      {"Copies, shifts and commits in tensor memory", tensorPipelineForms()},
      {"Products in tensor memory", tensorProductForms()},

      // Textures and surfaces.
      {"Textures", textureForms()},
      {"Surfaces", surfaceForms()},
  };
  return all;
}

std::span<const Form* const> allForms() {
  static const std::vector<const Form*> all = [] {
    std::vector<const Form*> forms;
    for (const Family& family : families())
      for (const Form& form : family.forms)
        forms.push_back(&form);
    return forms;
  }();
  return all;
}

} // namespace ptxi::isa
