#include "launch/instance.h"

#include "launch/binding.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::launch {

Instance::Instance(const Plan& plan, const arch::Arch& arch, const runtime::Policy& policy)
    : context_(arch, policy), program_(context_.load(plan.module)) {
  addVariables();
  const auto variables = std::ssize(buffers_);
  const auto provide = [&](const Argument& argument) -> machine::Region& {
    const Array& array = argument.array;
    machine::Region& region =
        *allocations_.emplace_back(context_.allocate({argument.name, array.size(), array.defined()}));
    array.writeTo(region.contents());
    buffers_.insert(buffers_.end() - variables, {argument.name, array.type, array.shape, &region});
    return region;
  };
  const auto find = [&](std::string_view name) {
    return std::ranges::count(buffers_, name, &BufferView::name) == 1 ? buffer(name).region : nullptr;
  };
  launch_ = bindArguments(plan, arch, *program_, {provide, find});

  // Compilers declare arrays as bytes, so the user's type is the better one to show.
  for (const Argument& symbol : plan.symbols)
    if (const auto shown = std::ranges::find(buffers_, program_->symbol(symbol.name), &BufferView::region);
        shown != buffers_.end() && shown->region->size % ir::bytesOf(symbol.array.type) == 0)
      shown->type = symbol.array.type;
}

void Instance::addVariables() {
  const std::vector<ir::Variable>& variables = program_->module().variables;
  for (std::uint32_t i = 0; i < variables.size(); ++i)
    if (variables[i].space == ir::Space::Global && program_->regionOf(i) != nullptr)
      buffers_.push_back({demangle(variables[i].name), elementTypeOf(variables[i]), {}, program_->regionOf(i)});
}

schedule::Outcome Instance::run(const schedule::RunOptions& options) {
  for (BufferView& buffer : buffers_)
    buffer.tracksDefinedness = options.checks.has(findings::FindingKind::Uninitialized);
  return context_.launch(*program_, launch_, options);
}

const BufferView& Instance::buffer(std::string_view name) const {
  auto found = std::ranges::find(buffers_, name, &BufferView::name);
  if (found == buffers_.end())
    found = std::ranges::find(buffers_, program_->symbol(name), &BufferView::region);
  if (found != buffers_.end())
    return *found;
  std::vector<std::string_view> names;
  names.reserve(buffers_.size());
  for (const BufferView& buffer : buffers_)
    names.push_back(buffer.name);
  throw Error(Status::Invalid, concat("there is no buffer or .global variable ", quote(name), didYouMean(name, names)));
}

} // namespace ptxi::launch
