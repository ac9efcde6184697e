#include "machine/memory/tensor_memory.h"

#include "machine/grid.h"

#include <algorithm>

namespace ptxi::machine {

TensorMemory& TensorMemory::of(Block& block) {
  auto& memory = block.attachments.get<TensorMemory>();
  if (memory.block_ == nullptr || memory.index_ != block.index)
    memory.reset(block);
  return memory;
}

void TensorMemory::reset(const Block& block) {
  block_ = &block;
  index_ = block.index;
  owners_ = {};
  values_.resize(std::size_t{kTensorLanes} * kTensorColumns);
  undefined_.resize(block.cluster->grid->checks.has(findings::FindingKind::Uninitialized) ? values_.size() : 0);
  origins_.clear();
  stores_.clear();
  relinquishedAt = nullptr;
  isExclusive = false;
  allocatedByPeer.clear();
}

std::optional<unsigned> TensorMemory::findRoom(unsigned columns) const {
  const unsigned capacity = std::min(block_->cluster->grid->arch->tensorMemoryColumns, kTensorColumns);
  for (unsigned column = 0; column + columns <= capacity; column += columns) {
    const auto units = std::span(owners_).subspan(column / kAllocationUnit, columns / kAllocationUnit);
    if (std::ranges::none_of(units, [](const Owner& owner) { return owner.op != nullptr; }))
      return column;
  }
  return std::nullopt;
}

void TensorMemory::allocate(unsigned column, unsigned columns, Owner owner) {
  std::fill_n(owners_.begin() + column / kAllocationUnit, columns / kAllocationUnit, owner);
  for (unsigned lane = 0; lane < kTensorLanes; ++lane) {
    const std::size_t first = indexOf({lane, column});
    fillUndefined({reinterpret_cast<std::uint8_t*>(&values_[first]), columns * sizeof(std::uint32_t)},
                  block_->cluster->grid->arch->undefinedFill, first);
    if (!undefined_.empty())
      std::fill_n(&undefined_[first], columns, ~0U);
    origins_.erase(origins_.lower_bound(first), origins_.lower_bound(first + columns));
  }
}

void TensorMemory::free(unsigned column, unsigned columns) {
  std::fill_n(owners_.begin() + column / kAllocationUnit, columns / kAllocationUnit, Owner());
}

std::optional<unsigned> TensorMemory::firstFree(unsigned column, unsigned columns) const {
  for (unsigned at = column; at < column + columns; at = alignUp(at + 1, kAllocationUnit))
    if (at >= kTensorColumns || ownerOf(at).op == nullptr)
      return at;
  return std::nullopt;
}

unsigned TensorMemory::allocatedColumns() const {
  return kAllocationUnit * std::ranges::count_if(owners_, [](const Owner& owner) { return owner.op != nullptr; });
}

bool TensorMemory::allDefined(TensorAddress corner, unsigned lanes, unsigned columns) const {
  std::uint32_t bits = 0;
  for (unsigned lane = 0; lane < lanes && !undefined_.empty(); ++lane)
    for (const std::uint32_t cell : std::span(&undefined_[indexOf({corner.lane + lane, corner.column})], columns))
      bits |= cell;
  return bits == 0;
}

void TensorMemory::define(TensorAddress corner, unsigned lanes, unsigned columns) {
  for (unsigned lane = 0; lane < lanes && !undefined_.empty(); ++lane)
    std::fill_n(&undefined_[indexOf({corner.lane + lane, corner.column})], columns, 0);
}

Undefined TensorMemory::explainUndefined(TensorAddress at, const Op& reader) const {
  static const Region whole = {.space = ir::Space::Tensor};
  const auto stored = origins_.find(indexOf(at));
  return {undefined_[indexOf(at)],
          stored != origins_.end()
              ? stored->second
              : Origin{.kind = Origin::Kind::Memory, .op = &reader, .region = &whole, .offset = at.encode()}};
}

void TensorMemory::startStore(Store store) {
  // A kernel that never waits must not fill the host's memory.
  constexpr std::size_t kMostInFlight = 256;
  if (stores_.size() == kMostInFlight) {
    land(stores_.front());
    stores_.pop_front();
  }
  stores_.push_back(std::move(store));
}

void TensorMemory::finishStores(const Warp& warp) {
  for (const Store& store : stores_)
    if (store.warp == &warp)
      land(store);
  std::erase_if(stores_, [&](const Store& store) { return store.warp == &warp; });
}

void TensorMemory::land(const Store& store) {
  for (const Cell& cell : store.cells)
    write(cell.at, cell.value, cell.undefined);
  for (const auto& [corner, columns, values] : store.rectangles)
    for (unsigned lane = 0; lane * columns < values.size(); ++lane) {
      std::copy_n(&values[lane * columns], columns, cellsFrom({corner.lane + lane, corner.column}));
      define({corner.lane + lane, corner.column}, 1, columns);
    }
}

} // namespace ptxi::machine
