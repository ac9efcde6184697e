#include "repl/snippet/defaults.h"

#include "repl/snippet/workspace.h"
#include "repl/state/objects.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::repl {
namespace {

/// The box of a default tensor map is one row of this many u32, and each thread has its own.
constexpr std::uint64_t kBoxElements = 16;
constexpr std::uint64_t kOuterExtent = 4;

bool isDescriptor(const Input& input) {
  return input.role != nullptr && input.role->kind == Role::Kind::MatrixDescriptor;
}

Buffer::Object objectFor(const Input& input) {
  const ir::Role role = input.address != nullptr ? input.address->role : ir::Role::Value;
  return role == ir::Role::Mbarrier                                ? Buffer::Object::Mbarrier
         : role == ir::Role::TensorMap || role == ir::Role::Tensor ? Buffer::Object::TensorMap
                                                                   : Buffer::Object::None;
}

/// `gather4` and `scatter4` name a column and four rows.
bool movesFourRows(const ir::Instruction& instruction) {
  return instruction.has("tile::gather4") || instruction.has("tile::scatter4");
}

std::string commandFor(const Buffer& buffer) {
  return concat("':buffer ", buffer.name, buffer.space == ir::Space::Shared ? " shared " : " ",
                buffer.replicas != 0 ? concat("replicas=", buffer.replicas, ' ') : "", ir::nameOf(buffer.type), '[',
                buffer.count(), "]:iota'");
}

std::string withCommas(std::span<const std::uint64_t> numbers) {
  std::string text;
  for (const std::uint64_t number : numbers)
    text += concat(text.empty() ? "" : ",", number);
  return text;
}

} // namespace

bool Defaults::needsBuffer(const Input& input) {
  return isDescriptor(input) ||
         (input.address != nullptr &&
          (ir::bitsOf(input.type) == 64 || (input.address->space == ir::Space::Shared && !input.address->isGeneric)));
}

bool Defaults::suits(const Buffer& buffer, const Input& input) {
  if (input.address == nullptr)
    return true;
  // A tensor map has a rank, and a bulk copy a size.
  const ir::Role role = input.address->role;
  return buffer.space == input.address->space && (role == ir::Role::Replicated) == (buffer.replicas != 0) &&
         (objectFor(input) == Buffer::Object::None || buffer.object == objectFor(input)) && role != ir::Role::Tensor &&
         (role != ir::Role::BulkData || buffer.size >= input.address->extent);
}

std::string Defaults::plainFor(const Input& input) const {
  if (input.role == nullptr)
    return input.type == ir::Type::Pred ? "lane & 1" : "lane";
  if (input.role->kind == Role::Kind::Tensor)
    return input.role->position == 0                 ? concat(kBoxElements, "*tid")
           : movesFourRows(*input.role->instruction) ? concat(input.role->position - 1)
                                                     : "0";
  // Each warp may load and store only its own quarter of the lanes.
  if (input.role->kind == Role::Kind::TensorAddress &&
      input.role->instruction->effects->collective == ir::Collective::Warp &&
      input.role->instruction->operandIn(ir::Role::ColumnCount) == nullptr && state_.threads > kWarpSize)
    return "(tid & 96) << 16";
  const std::uint32_t value = constantFor(*input.role, state_.threads).value_or(0);
  return input.role->kind == Role::Kind::MemberMask || value > 0xffff ? hex(value) : concat(value);
}

std::string Defaults::withNewBuffer(const Input& input) {
  if (input.address == nullptr)
    return descriptorOfMatrix(input);
  switch (objectFor(input)) {
  case Buffer::Object::Mbarrier: return addressOfMbarrier(input, *input.address);
  case Buffer::Object::TensorMap: return addressOfTensorMap(input, *input.address);
  case Buffer::Object::None: break;
  }
  return addressOfData(input, *input.address);
}

/// What one thread's copy moves, by the size or the tensor map that it has been given.
std::uint64_t Defaults::bulkBytesOf(const ir::Instruction& instruction) const {
  const auto nameOf = [&](const ir::Operand& operand) {
    return operand.is(ir::Operand::Kind::Register)
               ? fitted_.snippet->withOperandNames(fitted_.function->registers[operand.index].name)
               : "";
  };
  if (const ir::Operand* tensor = instruction.operandIn(ir::Role::Tensor)) {
    const Value* pointer = state_.find(nameOf(tensor->elements[0]));
    const Buffer* buffer = state_.findBuffer(pointer != nullptr ? pointer->pointee : nameOf(tensor->elements[0]));
    const bool isGiven = buffer != nullptr && buffer->object == Buffer::Object::TensorMap &&
                         (pointer == nullptr || !pointer->isDefault) && tensorMapIn(*buffer, 0).problem().empty();
    return (isGiven ? tensorMapIn(*buffer, 0).boxBytes() : 4 * kBoxElements) * (movesFourRows(instruction) ? 4 : 1);
  }
  const ir::Operand* size = instruction.operandIn(ir::Role::ByteCount);
  const Value* given = size != nullptr ? state_.find(nameOf(*size)) : nullptr;
  return std::max<std::uint64_t>(16, size == nullptr                         ? 0
                                     : given != nullptr && !given->isDefault ? given->at(0).bits
                                                                             : size->value);
}

std::string Defaults::addressOfData(const Input& input, const AddressUse& use) {
  constexpr std::uint64_t kCommonBytes = 4096;
  constexpr std::uint64_t kWidestStride = 256;
  constexpr std::uint64_t kMostBulkBytes = 64 << 10;
  const std::uint64_t span = use.extent - use.start;
  std::uint64_t stride = use.isCommon ? 0 : machine::alignUp(span <= kWidestStride ? span : 1, use.alignment);
  std::uint64_t size =
      use.isCommon ? kCommonBytes + use.extent - use.alignment : stride * (state_.threads - 1) + use.extent;
  if (use.role == ir::Role::BulkData) {
    // Each thread makes the whole copy, so each needs bytes of its own.
    const std::uint64_t bytes =
        machine::alignUp(std::min(bulkBytesOf(*use.instruction), 2 * kMostBulkBytes), use.alignment);
    stride = !use.hasOffsets && bytes * state_.threads <= kMostBulkBytes ? bytes : 0;
    size = stride != 0 ? stride * state_.threads + use.extent - use.alignment : size + bytes;
  }
  constexpr unsigned kReplicas = 2;
  const Buffer& buffer =
      use.role == ir::Role::Replicated
          ? addReplicas(state_, freshName(dataNameFor(input.name)),
                        {use.type, kReplicas * machine::alignUp(size, use.alignment) / ir::bytesOf(use.type),
                         launch::Array::Iota()},
                        kReplicas, policy_)
          : addData(dataNameFor(input.name), use.space, use.type, size);
  std::string expression = addressIn(buffer, use, stride);
  note(input, "address", commandFor(buffer), expression);
  return expression;
}

/// Every thread arrives once. If the code only waits, the phase that it waits for has ended.
std::string Defaults::addressOfMbarrier(const Input& input, const AddressUse& use) {
  constexpr std::uint64_t kIndexedBarriers = 128;
  bool arrives = false;
  bool waitsForEven = false;
  bool invalidates = false;
  bool initialises = false;
  std::uint32_t arrivals = state_.threads;
  for (const ir::Instruction& instruction : fitted_.function->body) {
    if (instruction.operandIn(ir::Role::Mbarrier) == nullptr)
      continue;
    const ir::Operand* parity = instruction.operandIn(ir::Role::PhaseParity);
    const ir::Operand* count = instruction.operandIn(ir::Role::ArrivalCount);
    waitsForEven |= parity != nullptr ? parity->value == 0 : instruction.operandIn(ir::Role::MbarrierState) != nullptr;
    arrives |= instruction.has("arrive") || instruction.has("arrive_drop");
    initialises |= instruction.operandIn(ir::Role::Arrivals) != nullptr;
    invalidates |= instruction.has("inval");
    const std::uint64_t each = count != nullptr ? std::clamp<std::uint64_t>(count->value, 1, 512) : 1;
    arrivals = std::max<std::uint64_t>(arrivals, state_.threads * each + (instruction.has("noComplete") ? 1 : 0));
  }
  const bool hasEnded = waitsForEven && !arrives && !initialises;
  arrivals = initialises ? 0 : arrivals;
  const std::uint64_t stride = invalidates && !use.hasOffsets ? use.extent : 0;
  const std::uint64_t count = use.hasOffsets ? kIndexedBarriers : (stride * (state_.threads - 1) + use.extent) / 8;
  const Buffer& buffer =
      addMbarriers(state_, freshName(dataNameFor(input.name)), {arrivals, arrivals, 0, hasEnded}, count, policy_);
  std::string expression = addressIn(buffer, use, stride);
  note(input, "address",
       initialises ? concat("':buffer ", buffer.name, " shared b64[", count, "]:0'")
                   : concat("':mbarrier ", buffer.name, count > 1 ? concat('[', count, ']') : "", ' ', arrivals,
                            hasEnded ? " parity=1'" : "'"),
       expression);
  return expression;
}

std::string Defaults::addressOfTensorMap(const Input& input, const AddressUse& use) {
  const ir::Operand* tensor = use.instruction->operandIn(ir::Role::Tensor);
  const std::size_t rank =
      tensor == nullptr || movesFourRows(*use.instruction)
          ? 2
          : std::clamp<std::size_t>(tensor->elements.back().elements.size(), 1, machine::TensorMap::kMaxRank);
  std::vector<std::uint64_t> dims(rank, kOuterExtent);
  std::vector<std::uint64_t> box(rank, 1);
  dims[0] = kBoxElements * state_.threads;
  box[0] = kBoxElements;
  std::uint64_t bytes = 4;
  for (const std::uint64_t extent : dims)
    bytes *= extent;
  const Buffer data = addData(symbolFor(input.name) + "_tensor", ir::Space::Global, ir::Type::U32, bytes);
  machine::TensorMap map = denseMapOf(data, dims, box);
  if (tensor != nullptr && rank > 2 &&
      std::ranges::any_of(use.instruction->mnemonic->modifiers,
                          [](const std::string& word) { return word.starts_with("im2col"); }))
    map.im2col = machine::Im2col();
  // Threads that edit a map would race on a common one.
  const bool isEdited = use.role == ir::Role::TensorMap && use.isWritten;
  const Buffer& buffer =
      addTensorMaps(state_, freshName(dataNameFor(input.name)), use.space, map, isEdited ? state_.threads : 1, policy_);
  std::string expression = addressIn(buffer, use, isEdited ? sizeof(machine::TensorMapBytes) : 0);
  note(input, "tensor map",
       concat(commandFor(data), ", ':tensormap ", buffer.name, isEdited ? concat('[', state_.threads, ']') : "",
              use.space == ir::Space::Shared ? " shared " : " ", data.name, " dims=", withCommas(dims),
              " box=", withCommas(box), map.im2col ? " mode=im2col'" : "'"),
       expression);
  return expression;
}

/// With no swizzle: core matrices lie 128 bytes apart along K, and 256 apart along the 256 rows that there can be.
std::string Defaults::descriptorOfMatrix(const Input& input) {
  // A sparse product's B is twice as deep, so its last rows reach further.
  const std::uint64_t largestMatrix = (8 << 10) + (input.role->instruction->has("sp") ? 256 : 0);
  // A product's types are in the order of its matrices.
  const ir::Type element = input.role->instruction->type(input.role->position);
  const ir::Type type = element == ir::Type::TF32 ? ir::Type::F32 : ir::bitsOf(element) < 8 ? ir::Type::U8 : element;
  const Buffer& buffer = addData(dataNameFor(input.name), ir::Space::Shared, type, largestMatrix);
  std::string expression =
      concat(buffer.name, " >> 4 | 8 << 16 | 16ull << 32",
             input.role->instruction->effects->async == ir::AsyncClass::TensorMemory ? " | 1ull << 46" : "");
  note(input, "matrix descriptor", commandFor(buffer), expression);
  return expression;
}

void Defaults::provideTensorMemory() {
  const std::vector<ir::Instruction>& body = fitted_.function->body;
  const auto allocates = [](const ir::Instruction& instruction) {
    return instruction.operandIn(ir::Role::ColumnCount) != nullptr &&
           instruction.operandIn(ir::Role::TensorAddress) == nullptr;
  };
  const TensorCells* held = state_.tensorMemory.get();
  if (!usesTensorMemory(*fitted_.function) || (held != nullptr && !held->isDefault))
    return;
  if (std::ranges::any_of(body, allocates))
    return state_.tensorMemory.reset();
  const bool isForProduct = std::ranges::any_of(body, isTensorProduct);
  if (held != nullptr && std::ranges::count(held->allocated, false) == 0)
    return;
  state_.tensorMemory = std::make_shared<TensorCells>(TensorCells::byDefault(isForProduct));
  console_.note(concat("no tensor memory is allocated; using all of it, with ",
                       isForProduct ? "0x44444444" : "its own address", " in each cell"));
}

std::string Defaults::freshName(std::string name) {
  while (std::ranges::count(made_, name) != 0 || fitted_.outline.declares(name))
    name += '_';
  return made_.emplace_back(std::move(name));
}

const Buffer& Defaults::addData(const std::string& name, ir::Space space, ir::Type type, std::uint64_t bytes) {
  const std::uint64_t count = (bytes + ir::bytesOf(type) - 1) / ir::bytesOf(type);
  return addBuffer(state_, freshName(name), space, {type, count, launch::Array::Iota()}, policy_);
}

std::string Defaults::addressIn(const Buffer& buffer, const AddressUse& use, std::uint64_t stride) const {
  return concat(buffer.replicas != 0                              ? concat("multimem(", buffer.name, ')')
                : use.space == ir::Space::Shared && use.isGeneric ? concat("generic(", buffer.name, ')')
                                                                  : buffer.name,
                stride == 0 ? "" : concat(" + ", stride, state_.threads > kWarpSize ? "*tid" : "*lane"));
}

void Defaults::note(const Input& input, std::string_view what, std::string_view commands, std::string_view expression) {
  console_.note(
      concat(input.name, " is an unbound ", what, "; using ", commands, " and ", input.name, " = ", expression));
}

} // namespace ptxi::repl
