#include "repl/snippet/workspace.h"

#include "assemble/assemble.h"
#include "launch/data/buffer.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// Enough for any swizzled tile.
constexpr std::uint64_t kSharedAlignment = 1024;
constexpr std::uint64_t kGlobalAlignment = 256;

std::shared_ptr<const Contents> contentsOf(const launch::Array& array, const arch::Arch& arch) {
  std::vector<std::uint8_t> bytes(array.size());
  if (array.defined())
    array.writeTo(bytes);
  else
    machine::fillUndefined(bytes, arch.undefinedFill, 0);
  return Contents::of(bytes, std::vector<std::uint8_t>(array.defined() ? 0 : array.size()));
}

/// Where the last shared buffer lies, which only lowering can say.
machine::Address addressOfLastShared(const State& state) {
  std::string text;
  for (const Buffer& buffer : state.buffers)
    if (buffer.space == ir::Space::Shared)
      text += declarationOf(buffer, concat('$', text.size()));
  runtime::Context context(state.arch);
  const auto source = std::make_shared<SourceFile>("", text + "ret;");
  const runtime::LoadedModule program =
      context.load(assemble::assemble(source, {.snippetTarget = state.arch.target}).module);
  const std::vector<machine::SharedVariable>& shared =
      program->kernel(runtime::findKernel(program->module()), 0).shared;
  return std::ranges::find(shared, program->module().variables.back().name, &machine::SharedVariable::name)->offset;
}

void addSharedBuffer(State& state, const std::string& name, const launch::Array& array) {
  if (array.size() > state.arch.maxSharedBytes)
    throw Error(Status::Invalid, concat("a block has only ", byteSize(state.arch.maxSharedBytes),
                                        " of shared memory on ", state.arch.name));
  Buffer& added = state.buffers.append({.name = name,
                                        .symbol = symbolFor(name),
                                        .space = ir::Space::Shared,
                                        .type = array.type,
                                        .size = array.size(),
                                        .alignment = kSharedAlignment,
                                        .contents = contentsOf(array, state.arch)});
  added.address = addressOfLastShared(state);
}

/// Its address depends only on the last of the others, so they need no copy unless the limit is near.
void addGlobalBuffer(State& state, const std::string& name, const launch::Array& array, const runtime::Policy& policy) {
  State last = {state.arch};
  std::uint64_t inUse = 0;
  const Buffer* newest = nullptr;
  for (const Buffer& buffer : state.buffers) {
    inUse += buffer.isOnDevice() && !buffer.isFreed ? buffer.size : 0;
    newest = buffer.space == ir::Space::Global ? &buffer : newest;
  }
  if (newest != nullptr)
    last.buffers.append(*newest).isFreed = true;
  State& seen = inUse + array.size() > policy.memoryLimit ? state : last;
  Workspace workspace(seen, policy);
  workspace.allocate(name, array);
  workspace.store(seen);
  if (&seen == &last)
    state.buffers.append(last.buffers.back());
}

} // namespace

Workspace::Workspace(const State& state, const runtime::Policy& policy, Mirrors* mirrors)
    : mirrors_(mirrors), context_(state.arch, policy) {
  if (mirrors != nullptr)
    mirrors->keepOnly(state);
  machine::GlobalMemory& memory = context_.memory();
  for (const Buffer& buffer : state.buffers) {
    if (!buffer.isOnDevice())
      continue;
    const bool isDefined = buffer.isFreed || buffer.contents->defined.empty();
    const machine::GlobalMemory::Request request = {buffer.name.empty() ? buffer.symbol : buffer.name,
                                                    buffer.size,
                                                    isDefined,
                                                    buffer.kind,
                                                    buffer.space,
                                                    buffer.alignment,
                                                    buffer.address + machine::windowOf(buffer.space)};
    buffers_.push_back(buffer);
    if (isMirrored(buffer)) {
      mirrors->lend(buffer, memory, request);
      continue;
    }
    machine::Region& region = memory.allocate(request);
    if (buffer.isFreed) {
      memory.free(region);
      continue;
    }
    buffer.contents->bytes.copyTo(region.contents());
    buffer.contents->defined.copyTo({region.defined.load(), buffer.contents->defined.size()});
  }
  inherited_ = buffers_.size();
}

lower::Program& Workspace::load(std::shared_ptr<const ir::Module> module,
                                const std::function<bool(const Buffer&)>& imported) {
  lower::Imports imports;
  for (std::uint32_t id = 0; id < buffers_.size(); ++id)
    if (!buffers_[id].name.empty() && imported(buffers_[id]))
      imports[buffers_[id].symbol] = context_.memory().region(id);
  lower::Program& program = *modules_.emplace_back(context_.load(std::move(module), imports));

  const std::size_t known = buffers_.size();
  buffers_.resize(context_.memory().nextId());
  const std::vector<ir::Variable>& variables = program.module().variables;
  for (std::uint32_t i = 0; i < variables.size(); ++i)
    if (const machine::Region* region = program.regionOf(i); region != nullptr && region->id >= known)
      buffers_[region->id] = {.name = demangle(variables[i].name),
                              .symbol = variables[i].name,
                              .type = launch::elementTypeOf(variables[i]),
                              .size = region->size,
                              .alignment = variables[i].alignment,
                              .isOfModule = !program.module().isSnippet};
  return program;
}

machine::Region& Workspace::allocate(const std::string& name, const launch::Array& array) {
  machine::Region& region = context_.memory().allocate({name, array.size(), array.defined()});
  array.writeTo(region.contents());
  buffers_.push_back({.name = name,
                      .symbol = symbolFor(name),
                      .type = array.type,
                      .size = array.size(),
                      .alignment = kGlobalAlignment});
  return region;
}

machine::Region* Workspace::find(std::string_view name) {
  for (std::uint32_t id = buffers_.size(); id-- > 0;)
    if (const Buffer& buffer = buffers_[id];
        !buffer.name.empty() && !buffer.isFreed && isAnyOf(name, {buffer.name, buffer.symbol}))
      return context_.memory().region(id);
  return nullptr;
}

void Workspace::store(State& state) {
  const auto update = [&](Buffer& buffer, std::uint32_t id) {
    const machine::Region* region = context_.memory().region(id);
    buffer.isFreed |= region == nullptr || region->freed;
    if (buffer.isFreed)
      return;
    if (id < inherited_ && isMirrored(buffer))
      buffer.contents = mirrors_->takeBack(buffer, *region);
    else if (region->written || buffer.contents == nullptr)
      buffer.contents = Contents::copyOf(*region, buffer.contents.get());
    if (region->written)
      buffer.writer.reset();
  };
  std::uint32_t id = 0;
  state.buffers.editEach([&](Buffer& buffer) {
    if (buffer.isOnDevice() && id < inherited_)
      update(buffer, id++);
  });
  buffers_.resize(context_.memory().nextId());
  for (; id < buffers_.size(); ++id) {
    const machine::Region& region = *context_.memory().region(id);
    Buffer buffer = buffers_[id];
    buffer.space = region.space;
    buffer.kind = region.kind;
    buffer.size = region.allocatedSize;
    buffer.address = region.base - machine::windowOf(region.space);
    update(buffer, id);
    state.retireBuffer(buffer.name);
    state.buffers.append(std::move(buffer));
  }
}

std::string symbolFor(std::string_view name) {
  std::string symbol;
  for (const char character : name)
    if (std::isalnum(static_cast<unsigned char>(character)) != 0)
      symbol += character;
    else if (character == '_' || (!symbol.empty() && symbol.back() != '_'))
      symbol += '_';
  return symbol.empty() || symbol == "_" || std::isdigit(static_cast<unsigned char>(symbol[0])) != 0 ? "v" + symbol
                                                                                                     : symbol;
}

std::string dataNameFor(std::string_view pointer) {
  const std::string symbol = symbolFor(pointer);
  return symbol + (symbol.ends_with('_') ? "data" : "_data");
}

std::string declarationOf(const Buffer& buffer, std::string_view symbol) {
  return concat('.', ir::nameOf(buffer.space), " .align ", buffer.alignment, " .", ir::nameOf(bitsTypeOf(buffer.type)),
                ' ', symbol, '[', buffer.count(), "];\n");
}

const Buffer& addBuffer(State& state, const std::string& name, ir::Space space, const launch::Array& array,
                        const runtime::Policy& policy) {
  if (array.size() == 0)
    throw Error(Status::Invalid, "a buffer needs at least one element");
  const auto same = std::ranges::find(state.buffers, name, &Buffer::name);
  if (same != state.buffers.end() && same->space == space && same->size == array.size()) {
    Buffer& reused = state.buffers.edit(*same);
    reused.type = array.type;
    reused.object = Buffer::Object::None;
    reused.replicas = 0;
    reused.writer.reset();
    reused.contents = contentsOf(array, state.arch);
    return reused;
  }
  state.retireBuffer(name);
  if (space == ir::Space::Shared) {
    addSharedBuffer(state, name, array);
  } else {
    addGlobalBuffer(state, name, array, policy);
  }
  return state.buffers.back();
}

const Buffer& addReplicas(State& state, const std::string& name, const launch::Array& array, unsigned replicas,
                          const runtime::Policy& policy) {
  if (array.count % replicas != 0)
    throw Error(Status::Invalid, concat("the buffer holds all of its replicas, but ", counted(array.count, "element"),
                                        " cannot be shared evenly among ", replicas));
  Buffer& added = state.buffers.edit(addBuffer(state, name, ir::Space::Global, array, policy));
  added.replicas = replicas;
  return added;
}

} // namespace ptxi::repl
