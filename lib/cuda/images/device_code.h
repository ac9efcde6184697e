#pragma once

#include "assemble/assemble.h"
#include "cuda/images/fat_binary.h"

namespace ptxi::cuda {

/// Throws the Error for device code that is `what` instead of PTX.
[[noreturn]] void refuseWithoutPtx(std::string_view what);

/// What a module is made from: PTX or fat binaries, one for each translation unit. Every function throws Error.
class DeviceCode {
public:
  DeviceCode() = default;
  /// The program's own code, which stays where it is.
  explicit DeviceCode(const char* wrapper) : fatBinaries_(unitsAt(wrapper)) {}

  /// Takes the PTX for the card from PTX, fat binaries, an object file or an archive.
  void add(std::string_view input, ir::Target card);
  bool empty() const { return ptx_.empty() && fatBinaries_.empty(); }

  /// Those of the PTX in the program's own code.
  std::vector<ir::Target> targets() const;

  /// Links the units. The diagnostics say where ptxi runs other code than the card would.
  assemble::Assembly assemble(std::string name, ir::Target card) const;

private:
  void addFatBinary(std::span<const char> fatBinary, ir::Target card);

  std::vector<std::span<const char>> fatBinaries_;
  std::vector<std::string> ptx_;
  std::vector<Diagnostic> notes_;
};

} // namespace ptxi::cuda
