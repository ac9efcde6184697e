#include "launch/defaults.h"

#include "launch/parameter_uses.h"
#include "launch/signature.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::launch {
namespace {

class DefaultChooser {
public:
  DefaultChooser(std::uint64_t threads, std::set<std::string> takenNames)
      : threads_(std::min(threads, kMostElements)), takenNames_(std::move(takenNames)) {}

  std::string choose(const ir::Variable& parameter, std::size_t position, std::map<std::uint64_t, ParameterUse>& uses) {
    // Compilers call parameters KERNEL_param_N.
    const std::string name =
        parameter.name.find("_param_") == std::string::npos ? parameter.name : concat("arg", position);
    const ir::Type declared = plainType(parameter.type);
    if (ir::bytesOf(declared) != parameter.size)
      return chooseStruct(name, parameter.size, uses);
    ParameterUse use = uses[0];
    if (ir::kindOf(parameter.type) != ir::TypeKind::Bits || ir::bytesOf(use.type) != parameter.size)
      use.type = declared;
    use.isPointer =
        (use.isPointer || parameter.pointee) && parameter.size == sizeof(std::uint64_t) && !ir::isFloat(use.type);
    return chooseField(name, use);
  }

private:
  /// Room for a vector a thread, and for a square matrix whose side is a warp.
  static constexpr std::uint64_t kElementsPerThread = 32;
  static constexpr std::uint64_t kMostElements = 1 << 24;

  std::string chooseField(std::string name, const ParameterUse& use) {
    if (!use.isPointer)
      return concat(ir::nameOf(use.type), ':', ir::isFloat(use.type) || ir::bitsOf(use.type) < 32 ? 1 : threads_);
    while (!takenNames_.insert(name).second)
      name += '_';
    const std::string_view contents = use.written && !use.read ? "" : ":iota";
    return concat(name, '=', ir::nameOf(plainType(use.element)), '[',
                  std::min(threads_ * kElementsPerThread, kMostElements), ']', use.updated ? ":0" : contents);
  }

  /// The bytes that the kernel does not load by their offset are zeros.
  std::string chooseStruct(const std::string& name, std::uint64_t size,
                           const std::map<std::uint64_t, ParameterUse>& uses) {
    std::string fields;
    std::uint64_t end = 0;
    const auto padTo = [&](std::uint64_t offset) { return offset > end ? concat("u8[", offset - end, "]:0; ") : ""; };
    for (const auto& [offset, use] : uses) {
      const unsigned bytes = ir::bytesOf(use.type);
      if (offset < end || offset >= size || bytes > size - offset || offset % bytes != 0 || size % bytes != 0)
        continue;
      fields += concat(padTo(offset), chooseField(concat(name, '.', offset), use), "; ");
      end = offset + bytes;
    }
    if (fields.empty())
      return concat("u8[", size, "]:0");
    fields += padTo(size);
    return concat('{', fields.substr(0, fields.size() - 2), '}');
  }

  std::uint64_t threads_;
  std::set<std::string> takenNames_;
};

} // namespace

std::vector<std::string> defaultArguments(const ir::Module& module, const ir::Function& kernel, std::size_t first,
                                          std::uint64_t threads, std::set<std::string> takenNames) {
  const Signature signature(module, kernel);
  ParameterUses uses = findParameterUses(module, kernel);
  DefaultChooser chooser(threads, std::move(takenNames));
  std::vector<std::string> arguments;
  for (std::size_t i = first; i < signature.size(); ++i)
    arguments.push_back(chooser.choose(signature[i], i, uses[kernel.parameters[i].index]));
  return arguments;
}

} // namespace ptxi::launch
