#pragma once

#include "ir/dim3.h"
#include "launch/data/array.h"
#include "support/source.h"

namespace ptxi::launch {

struct TensorArgument;

/// The ordinary address of one replica of a buffer.
struct ReplicaArgument {
  std::string buffer;
  unsigned index = 0;
};

/// One parameter of a kernel, or the first contents of a module's variable.
struct Argument {
  /// With a name it is a buffer, and the kernel gets its address. Without, it is passed by value.
  std::string name;
  Array array;
  Location location; ///< Where a file gave it.
  /// For a tensor map, whose array holds zeros until the launch is loaded.
  std::shared_ptr<const TensorArgument> tensor;
  /// With these it is a struct, passed by value and laid out as C would. They are values and buffers.
  std::vector<Argument> fields;
  /// If not 0, the buffer is that many equal replicas, and the kernel gets their multimem address.
  unsigned replicas = 0;
  /// For such an address, whose array holds zero until the launch is loaded.
  std::optional<ReplicaArgument> replica;

  bool isBuffer() const { return !name.empty(); }
  bool isStruct() const { return !fields.empty(); }
  /// Of what the kernel gets, which for a buffer is its address.
  std::uint64_t alignment() const;
  std::uint64_t size() const;
};

/// The buffers among the arguments and their fields.
std::vector<Argument*> buffersAmong(std::vector<Argument>& arguments);

/// A launch as the user asked for it: what is missing gets a default later.
struct Spec {
  std::string kernel;
  std::optional<ir::Dim3> grid;
  std::optional<ir::Dim3> block;
  std::optional<ir::Dim3> cluster;
  std::optional<std::uint32_t> sharedBytes;
  std::vector<Argument> arguments;
  /// A launch file lists every argument, so there one too few is a mistake and gets no default.
  bool argumentsComplete = false;
  std::vector<Argument> symbols;

  /// Takes whatever `other` gives. Its arguments replace the whole list, unless they are fewer and all name buffers
  /// in it: then they replace just those.
  void overrideWith(const Spec& other);
};

/// One value for every element, `iota`, `random`, `random:SEED`, `zeros` or `ones`. Throws Error.
Array::Contents parseFill(ir::Type type, std::string_view text);

/// `TYPE[COUNT]`, `TYPE[COUNT]:CONTENTS`, `TYPE:CONTENTS`, `bytes:HEX` or `@FILE`, where CONTENTS is values between
/// commas, a fill or `@FILE`. Paths start from `folder`. Throws Error.
Array parseArray(std::string_view text, const std::string& folder = "");

/// `--arg`: an array, with `NAME=` before it for a buffer; or a struct, `{FIELD; FIELD}`. Throws Error.
Argument parseArgument(std::string_view text, const std::string& folder = "");

} // namespace ptxi::launch
