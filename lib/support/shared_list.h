#pragma once

#include <llvm/ADT/iterator.h>

#include <algorithm>
#include <functional>
#include <memory>
#include <vector>

namespace ptxi {

/// A sequence that is cheap to copy. Its elements lie in chunks, which copies share until one of them changes a chunk.
/// Any change may invalidate iterators and references.
template <class Element>
class SharedList {
public:
  class Iterator : public llvm::iterator_facade_base<Iterator, std::bidirectional_iterator_tag, const Element> {
  public:
    Iterator() = default;
    Iterator(const SharedList& list, std::size_t index) : list_(&list), index_(index) {}

    const Element& operator*() const { return (*list_)[index_]; }
    bool operator==(const Iterator& other) const { return index_ == other.index_; }
    using Iterator::iterator_facade_base::operator++;
    using Iterator::iterator_facade_base::operator--;
    Iterator& operator++() { return *this = {*list_, index_ + 1}; }
    Iterator& operator--() { return *this = {*list_, index_ - 1}; }

  private:
    const SharedList* list_ = nullptr;
    std::size_t index_ = 0;
  };

  Iterator begin() const { return {*this, 0}; }
  Iterator end() const { return {*this, size()}; }
  bool empty() const { return chunks_.empty(); }
  std::size_t size() const { return empty() ? 0 : (chunks_.size() - 1) * kChunkLength + chunks_.back()->size(); }
  const Element& operator[](std::size_t index) const { return (*chunks_[index / kChunkLength])[index % kChunkLength]; }
  const Element& back() const { return chunks_.back()->back(); }

  /// Makes one of its elements ready for a change.
  Element& edit(const Element& element) {
    const auto chunk = std::ranges::find_if(chunks_, [&](const std::shared_ptr<Chunk>& each) {
      return !std::less()(&element, each->data()) && std::less()(&element, each->data() + each->size());
    });
    const std::ptrdiff_t index = &element - (*chunk)->data();
    return own(*chunk)[index];
  }

  template <class Edit>
  void editEach(Edit edit) {
    for (std::shared_ptr<Chunk>& chunk : chunks_)
      for (Element& element : own(chunk))
        edit(element);
  }

  Element& append(Element element) {
    if (size() % kChunkLength == 0)
      chunks_.push_back(std::make_shared<Chunk>());
    return own(chunks_.back()).emplace_back(std::move(element));
  }

  /// Asks `isUnwanted` about each element once, in order.
  template <class Test>
  void eraseIf(Test isUnwanted) {
    SharedList kept;
    for (const Element& element : *this)
      if (!isUnwanted(element))
        kept.append(element);
    *this = std::move(kept);
  }

private:
  using Chunk = std::vector<Element>;

  static constexpr std::size_t kChunkLength = 32;

  static Chunk& own(std::shared_ptr<Chunk>& chunk) {
    if (chunk.use_count() > 1)
      chunk = std::make_shared<Chunk>(*chunk);
    return *chunk;
  }

  std::vector<std::shared_ptr<Chunk>> chunks_; ///< All but the last are full, and none is empty.
};

} // namespace ptxi
