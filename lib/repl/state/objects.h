#pragma once

// What the hardware keeps in memory or in a register in a layout of its own: mbarriers, tensor maps and the descriptors
// of matrices.

#include "machine/async/tensor_map.h"
#include "machine/sync/mbarrier_fields.h"
#include "repl/state/state.h"
#include "runtime/policy.h"

namespace ptxi::repl {

/// Adds a shared buffer of `count` equal mbarriers. Throws Error.
const Buffer& addMbarriers(State& state, const std::string& name, machine::MbarrierFields fields, std::uint64_t count,
                           const runtime::Policy& policy);

/// Adds a buffer of `count` equal tensor maps. Throws Error if the driver would refuse the map.
const Buffer& addTensorMaps(State& state, const std::string& name, ir::Space space, const machine::TensorMap& map,
                            std::uint64_t count, const runtime::Policy& policy);

/// A map of a whole buffer whose rows follow each other with no gap.
machine::TensorMap denseMapOf(const Buffer& tensor, std::span<const std::uint64_t> dims,
                              std::span<const std::uint64_t> box);

/// The map that `:tensormap` describes with a buffer's name and words such as `dims=64,32`. Throws Error.
machine::TensorMap parseTensorMap(const State& state, std::span<const std::string_view> words);

/// The map at an offset in a buffer.
machine::TensorMap tensorMapIn(const Buffer& buffer, std::uint64_t offset);

/// Each of these gives one line for each field.
std::string describeMbarrier(const Held& held);
std::string describeTensorMap(const machine::TensorMap& map, const State& state);
std::string describeMatrixDescriptor(std::uint64_t bits, const State& state);

/// The buffer that holds an address of its space, or a generic one; null if none does.
const Buffer* bufferAt(const State& state, machine::Address address);
std::uint64_t offsetIn(const Buffer& buffer, machine::Address address);

} // namespace ptxi::repl
