#include "launch/binding.h"

#include "launch/signature.h"
#include "launch/tensor_argument.h"
#include "machine/memory/multimem.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::launch {
namespace {

class ArgumentBinder {
public:
  explicit ArgumentBinder(BufferStore store) : store_(store) {}

  void addParameter(const Argument& argument, std::vector<std::uint8_t>& bytes, std::uint64_t size) {
    bytes = bytesOf(argument);
    bytes.resize(size);
    if (argument.tensor && !argument.isBuffer())
      maps_.emplace_back(argument.tensor.get(), bytes.data());
    if (argument.replica)
      replicaAddresses_.emplace_back(&argument, &bytes);
  }

  /// They come once every buffer has an address.
  void addReplicaAddresses() const {
    for (const auto& [argument, bytes] : replicaAddresses_) {
      const auto& [name, index] = *argument->replica;
      const auto replicas = replicaCounts_.find(name);
      const machine::Region* region = store_.find(name);
      if (replicas == replicaCounts_.end() || region == nullptr || index >= replicas->second)
        throw Error(Status::Invalid, concat("no one buffer called ", quote(name), " has a replica ", index),
                    argument->location);
      const std::vector<std::uint8_t> address =
          runtime::argument(region->base + region->size / replicas->second * index);
      std::copy_n(address.begin(), std::min(address.size(), bytes->size()), bytes->begin());
    }
  }

  void addSymbol(const Argument& symbol, machine::Region& region) {
    if (symbol.array.size() > region.size)
      throw Error(Status::Invalid,
                  concat(counted(symbol.array.size(), "byte"), " do not fit in ", quote(symbol.name), ", which has ",
                         region.size),
                  symbol.location);
    symbol.array.writeTo(region.contents());
    if (symbol.tensor)
      maps_.emplace_back(symbol.tensor.get(), region.bytes);
  }

  /// A tensor map holds an address, so it comes once every buffer has one.
  void encodeTensorMaps() const {
    for (const auto& [tensor, to] : maps_)
      if (tensor->ownBuffer)
        store_.provide(*tensor->ownBuffer);
    for (const auto& [tensor, to] : maps_) {
      const machine::Region* region = store_.find(tensor->buffer);
      if (region == nullptr)
        throw Error(Status::Invalid, concat("a tensor map needs exactly one buffer called ", quote(tensor->buffer)),
                    tensor->location);
      std::ranges::copy(tensor->encodeOver(*region), to);
    }
  }

private:
  std::vector<std::uint8_t> bytesOf(const Argument& argument) {
    if (argument.isBuffer()) {
      const machine::Region& region = store_.provide(argument);
      if (argument.tensor)
        maps_.emplace_back(argument.tensor.get(), region.bytes);
      if (argument.replicas != 0)
        replicaCounts_[argument.name] = argument.replicas;
      return runtime::argument(machine::multimemAddress(region.base, argument.replicas));
    }
    if (!argument.isStruct())
      return argument.array.bytes();
    std::vector<std::uint8_t> bytes;
    for (const Argument& field : argument.fields) {
      bytes.resize(machine::alignUp(bytes.size(), field.alignment()));
      std::ranges::copy(bytesOf(field), std::back_inserter(bytes));
    }
    return bytes;
  }

  BufferStore store_;
  /// Each tensor map, with the place for its encoding.
  std::vector<std::pair<const TensorArgument*, std::uint8_t*>> maps_;
  std::map<std::string, unsigned> replicaCounts_;
  std::vector<std::pair<const Argument*, std::vector<std::uint8_t>*>> replicaAddresses_;
};

} // namespace

machine::Region& findSymbol(const lower::Program& program, std::string_view name, const Location& location) {
  if (machine::Region* region = program.symbol(name))
    return *region;
  std::vector<std::string_view> names;
  for (const ir::Variable& variable : program.module().variables)
    if (variable.space == ir::Space::Global || variable.space == ir::Space::Const)
      names.push_back(variable.name);
  throw Error(Status::Invalid,
              concat("the module has no .global or .const variable ", quote(name), didYouMean(name, names)), location);
}

schedule::Launch bindArguments(const Plan& plan, const arch::Arch& arch, const lower::Program& program,
                               BufferStore store) {
  const Signature signature(*plan.module, plan.kernel());
  schedule::Launch launch = plan.launch;
  launch.arguments.resize(signature.size());
  ArgumentBinder binder(store);
  for (std::size_t i = 0; i < signature.size(); ++i) {
    if (signature[i].size > arch.maxParameterBytes) // The launch would refuse it too, but only once it was built.
      throw Error(Status::Invalid, concat("a parameter of ", byteSize(signature[i].size), " is over the limit of ",
                                          byteSize(arch.maxParameterBytes), " on ", arch.name));
    binder.addParameter(plan.arguments[i], launch.arguments[i], signature[i].size);
  }
  for (const Argument& symbol : plan.symbols)
    binder.addSymbol(symbol, findSymbol(program, symbol.name, symbol.location));
  binder.encodeTensorMaps();
  binder.addReplicaAddresses();
  return launch;
}

} // namespace ptxi::launch
