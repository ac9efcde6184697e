#include "repl/arguments.h"

#include "launch/instance.h"
#include "launch/signature.h"
#include "launch/tensor_argument.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

class ArgumentBinder {
public:
  ArgumentBinder(const std::set<std::string>& existing, Device& device, exec::Program& program)
      : existing_(existing), device_(device), program_(program) {}

  exec::Launch run(const launch::Plan& plan) {
    exec::Launch launch = plan.launch;
    const launch::Signature signature(*plan.module, plan.kernel());
    for (std::size_t i = 0; i < signature.size(); ++i)
      launch.arguments.emplace_back(bytesOf(plan.arguments[i])).resize(signature[i].size);
    for (const std::vector<launch::Argument>* list : {&plan.arguments, &plan.symbols})
      for (const launch::Argument& argument : *list)
        if (argument.tensor && argument.tensor->ownBuffer)
          bytesOf(*argument.tensor->ownBuffer);

    // A tensor map holds an address, so it comes once every buffer has one.
    for (std::size_t i = 0; i < signature.size(); ++i)
      if (const launch::Argument& argument = plan.arguments[i]; argument.tensor)
        encode(*argument.tensor, argument.isBuffer() ? device_.find(argument.name)->bytes : launch.arguments[i].data());
    for (const launch::Argument& symbol : plan.symbols)
      setSymbol(symbol);
    return launch;
  }

private:
  std::vector<std::uint8_t> bytesOf(const launch::Argument& argument) {
    if (argument.isBuffer())
      return session::argument(existing_.contains(argument.name)
                                   ? device_.find(argument.name)->base
                                   : device_.allocate(argument.name, argument.array).base);
    if (!argument.isStruct())
      return argument.array.bytes();
    std::vector<std::uint8_t> bytes;
    for (const launch::Argument& field : argument.fields) {
      bytes.resize(machine::alignUp(bytes.size(), field.alignment()));
      std::ranges::copy(bytesOf(field), std::back_inserter(bytes));
    }
    return bytes;
  }

  void encode(const launch::TensorArgument& tensor, std::uint8_t* to) {
    machine::Region* region = device_.find(tensor.buffer);
    if (region == nullptr)
      throw Error(Status::Invalid, concat("a tensor map needs a global buffer called ", quote(tensor.buffer)),
                  tensor.location);
    std::ranges::copy(tensor.encodeOver({.region = region}), to);
  }

  void setSymbol(const launch::Argument& symbol) {
    machine::Region& region = launch::findSymbol(program_, symbol.name, symbol.location);
    if (symbol.array.size() > region.size)
      throw Error(Status::Invalid,
                  concat(counted(symbol.array.size(), "byte"), " do not fit in ", quote(symbol.name), ", which has ",
                         region.size),
                  symbol.location);
    symbol.array.writeTo(region.contents());
    if (symbol.tensor)
      encode(*symbol.tensor, region.bytes);
    region.written = true;
  }

  const std::set<std::string>& existing_;
  Device& device_;
  exec::Program& program_;
};

} // namespace

exec::Launch bindArguments(const launch::Plan& plan, const std::set<std::string>& existing, Device& device,
                           exec::Program& program) {
  return ArgumentBinder(existing, device, program).run(plan);
}

} // namespace ptxi::repl
