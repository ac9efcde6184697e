#pragma once

// The ways in which a program describes a copy. Each `copyOf` checks one as CUDA does, and throws Failure.

#include "cuda/entry.h"

namespace ptxi::cuda {

/// A cudaMemcpyKind: these bits, or kEitherDirection.
inline constexpr unsigned kToDevice = 1;
inline constexpr unsigned kFromDevice = 2;
inline constexpr unsigned kWithinDevice = kToDevice | kFromDevice;
inline constexpr unsigned kEitherDirection = 4;

/// A cudaMemcpy3DParms.
struct RuntimeCopy3d {
  Handle sourceArray;
  Extent sourcePosition;
  PitchedPointer source;
  Handle targetArray;
  Extent targetPosition;
  PitchedPointer target;
  Extent extent;
  unsigned direction;
};

/// The part that the sides of the driver's copies have in common.
struct CopyPlace {
  unsigned type;
  Address onHost;
  Address onDevice;
  Handle array;
};

/// A CUDA_MEMCPY2D.
struct DriverCopy2d {
  struct Side {
    std::size_t x;
    std::size_t y;
    CopyPlace place;
    std::size_t pitch;
  };

  Side from;
  Side to;
  std::size_t width;
  std::size_t height;
};

/// A CUDA_MEMCPY3D, or a CUDA_MEMCPY3D_PEER.
struct DriverCopy3d {
  struct Side {
    Extent position;
    std::size_t level;
    CopyPlace place;
    void* reserved;
    std::size_t pitch;
    std::size_t height;
  };

  Side from;
  Side to;
  Extent size;
};

/// A copy to or from a __device__ or __constant__ variable.
struct SymbolCopy {
  unsigned side; ///< kToDevice if the symbol is the target, or kFromDevice.
  const void* symbol;
  Address other;
  std::size_t size;
  std::size_t offset;
  unsigned direction;
};

runtime::Copy copyOf(Device& device, Pitched to, Pitched from, Extent extent, unsigned direction);
runtime::Copy copyOf(Device& device, const RuntimeCopy3d* copy);
runtime::Copy copyOf(Device& device, const DriverCopy2d* copy);
runtime::Copy copyOf(Device& device, const DriverCopy3d* copy);
runtime::Copy copyOf(Device& device, const SymbolCopy& copy);

/// Both give the same copy back, with its positions folded into its pointers.
void describeCopy(Device& device, const runtime::Copy& copy, RuntimeCopy3d* description);
void describeCopy(Device& device, const runtime::Copy& copy, DriverCopy3d* description);

machine::Region& regionOfSymbol(Device& device, const void* symbol);

} // namespace ptxi::cuda
