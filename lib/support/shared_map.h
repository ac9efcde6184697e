#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace ptxi {

/// An ordered map from names that is cheap to copy. Its entries lie in chunks, which copies share until one of them
/// changes a chunk. Any change may invalidate iterators and references.
template <class Value>
class SharedMap {
  using Chunk = std::map<std::string, Value, std::less<>>;
  using Chunks = std::vector<std::shared_ptr<Chunk>>;

public:
  class Iterator {
  public:
    const typename Chunk::value_type& operator*() const { return *entry_; }
    const typename Chunk::value_type* operator->() const { return &*entry_; }
    bool operator==(const Iterator&) const = default;

    Iterator& operator++() {
      if (++entry_ == (*chunks_)[chunk_]->end())
        entry_ = ++chunk_ < chunks_->size() ? (*chunks_)[chunk_]->cbegin() : Entry();
      return *this;
    }

  private:
    friend SharedMap;
    using Entry = typename Chunk::const_iterator;

    Iterator(const Chunks& chunks, std::size_t chunk, Entry entry) : chunks_(&chunks), chunk_(chunk), entry_(entry) {}

    const Chunks* chunks_;
    std::size_t chunk_;
    Entry entry_;
  };

  Iterator begin() const { return chunks_.empty() ? end() : Iterator(chunks_, 0, chunks_[0]->begin()); }
  Iterator end() const { return {chunks_, chunks_.size(), {}}; }

  Iterator find(std::string_view name) const {
    if (chunks_.empty())
      return end();
    const std::size_t chunk = chunkFor(name);
    const auto entry = chunks_[chunk]->find(name);
    return entry == chunks_[chunk]->end() ? end() : Iterator(chunks_, chunk, entry);
  }
  bool contains(std::string_view name) const { return find(name) != end(); }
  /// The name must be there.
  const Value& at(std::string_view name) const { return find(name)->second; }

  Value& operator[](const std::string& name) {
    if (chunks_.empty())
      chunks_.push_back(std::make_shared<Chunk>());
    if (const std::size_t chunk = chunkFor(name); chunks_[chunk]->size() >= kLargestChunk)
      split(chunk);
    return own(chunkFor(name))[name];
  }

  void erase(std::string_view name) {
    if (!contains(name))
      return;
    const std::size_t chunk = chunkFor(name);
    own(chunk).erase(std::string(name));
    if (chunks_[chunk]->empty())
      chunks_.erase(chunks_.begin() + static_cast<std::ptrdiff_t>(chunk));
  }

  /// `isUnwanted` takes an entry.
  template <class Test>
  void eraseIf(Test isUnwanted) {
    std::vector<std::string> names;
    for (const auto& entry : *this)
      if (isUnwanted(entry))
        names.push_back(entry.first);
    for (const std::string& name : names)
      erase(name);
  }

  void clear() { chunks_.clear(); }

private:
  static constexpr std::size_t kLargestChunk = 64;

  /// The last that begins no later than the name, or else the first.
  std::size_t chunkFor(std::string_view name) const {
    const auto after = std::partition_point(chunks_.begin() + 1, chunks_.end(),
                                            [&](const auto& chunk) { return chunk->begin()->first <= name; });
    return after - chunks_.begin() - 1;
  }

  Chunk& own(std::size_t chunk) {
    if (chunks_[chunk].use_count() > 1)
      chunks_[chunk] = std::make_shared<Chunk>(*chunks_[chunk]);
    return *chunks_[chunk];
  }

  void split(std::size_t chunk) {
    Chunk& lower = own(chunk);
    const auto upper = std::make_shared<Chunk>();
    while (upper->size() < lower.size())
      upper->insert(lower.extract(std::prev(lower.end())));
    chunks_.insert(chunks_.begin() + static_cast<std::ptrdiff_t>(chunk) + 1, upper);
  }

  Chunks chunks_; ///< In order; none is empty.
};

} // namespace ptxi
