#pragma once

#include "launch/data/array.h"
#include "repl/snippet/mirrors.h"
#include "runtime/context.h"

namespace ptxi::repl {

/// A context that holds a copy of a state's memory. Every workspace gives a buffer the same address.
class Workspace {
public:
  /// With `mirrors`, global buffers are not copied, and only a run that they observe may change them.
  Workspace(const State& state, const runtime::Policy& policy, Mirrors* mirrors = nullptr);

  runtime::Context& context() { return context_; }
  /// The module's variables are the buffers in `imported` that have their symbols; the others are new.
  lower::Program& load(std::shared_ptr<const ir::Module> module, const std::function<bool(const Buffer&)>& imported);
  /// Throws Error.
  machine::Region& allocate(const std::string& name, const launch::Array& array);

  /// The newest buffer or variable with that name or symbol; null if there is none.
  machine::Region* find(std::string_view name);

  /// Copies into the state what has changed or is new. A new buffer takes over its name.
  void store(State& state);

private:
  bool isMirrored(const Buffer& buffer) const {
    return mirrors_ != nullptr && buffer.space == ir::Space::Global && !buffer.isFreed;
  }

  Mirrors* mirrors_;
  runtime::Context context_;
  std::vector<runtime::LoadedModule> modules_;
  std::vector<Buffer> buffers_; ///< By Region::id.
  std::size_t inherited_ = 0;
};

/// The name with only those characters that PTX and C allow.
std::string symbolFor(std::string_view name);
/// The name of a buffer that is made for a pointer: `p_data`.
std::string dataNameFor(std::string_view pointer);
/// `.shared .align 16 .f32 tile[32];`
std::string declarationOf(const Buffer& buffer, std::string_view symbol);

/// Adds a global or shared buffer. One of the same name, space and size is filled anew, so that pointers stay valid.
/// Throws Error.
const Buffer& addBuffer(State& state, const std::string& name, ir::Space space, const launch::Array& array,
                        const runtime::Policy& policy);
/// Adds a global buffer that holds `replicas` equal replicas. Throws Error.
const Buffer& addReplicas(State& state, const std::string& name, const launch::Array& array, unsigned replicas,
                          const runtime::Policy& policy);

} // namespace ptxi::repl
