#pragma once

#include "cuda/code.h"

#include <cstdint>
#include <map>

namespace ptxi::cuda {

/// What a program holds for a stream, an event, a context, a graph and the like.
using Handle = std::uintptr_t;

/// No handle is given twice, so a stale one, or one of another kind, is always refused. The small numbers are left for
/// default streams and the like. The caller holds the lock of the entry points.
inline Handle newHandle() {
  static Handle last = 0x100;
  return ++last;
}

/// The objects of one kind.
template <class Object, Code IfUnknown>
class HandleTable : public std::map<Handle, Object> {
public:
  Handle add(Object object) { return this->emplace(newHandle(), std::move(object)).first->first; }

  /// Throws Failure.
  Object& operator[](Handle handle) {
    const auto found = this->find(handle);
    require(found != this->end(), IfUnknown);
    return found->second;
  }

  /// Throws Failure.
  void destroy(Handle handle) { require(this->erase(handle) != 0, IfUnknown); }
};

} // namespace ptxi::cuda
