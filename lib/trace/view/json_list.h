#pragma once

#include <string>
#include <unordered_map>

namespace ptxi::trace {

/// A JSON array that grows.
class JsonList {
public:
  void add(std::string_view json) { (items_ += items_.empty() ? "" : ",") += json; }
  std::string json() const { return '[' + items_ + ']'; }

private:
  std::string items_;
};

/// The same without repeats. Its items are known by their places.
class JsonTable {
public:
  std::size_t indexOf(std::string json) {
    const auto [entry, isNew] = indices_.try_emplace(std::move(json), indices_.size());
    if (isNew)
      items_.add(entry->first);
    return entry->second;
  }
  std::string json() const { return items_.json(); }

private:
  std::unordered_map<std::string, std::size_t> indices_;
  JsonList items_;
};

} // namespace ptxi::trace
