#pragma once

// Which bytes a command has touched, page by page.

#include "machine/op.h"
#include "runtime/streams/transfer.h"

#include <unordered_map>

namespace ptxi::runtime {

inline constexpr std::uint64_t kPageBytes = 4096;

/// A set of the bytes of one page. The full set, which is the usual one, takes no room.
class PageMask {
public:
  struct Overlap {
    unsigned first = 0;
    unsigned last = 0;
    unsigned count = 0;
  };

  void add(unsigned begin, unsigned end);
  void add(const PageMask& other);
  void remove(const PageMask& other);
  /// Gives the room back if all the bytes have been added.
  void compact();

  bool empty() const;
  bool covers(unsigned begin, unsigned end) const;
  Overlap overlap(const PageMask& other) const;

private:
  static constexpr unsigned kWords = kPageBytes / 64;

  std::uint64_t word(unsigned index) const;
  void expand();

  bool full_ = false;
  std::vector<std::uint64_t> words_; ///< Empty for the full set, and for one to which nothing has been added.
};

enum class Use : std::uint8_t { Read, Write, StrongRead, StrongWrite, Atomic };

constexpr bool isWrite(Use use) { return use != Use::Read && use != Use::StrongRead; }
constexpr bool isStrong(Use use) { return use >= Use::StrongRead; }

struct AccessClass {
  Use use = Use::Read;
  /// By a kernel that may begin early, before its griddepcontrol.wait.
  bool beforeWait = false;
  /// After griddepcontrol.launch_dependents.
  bool afterTrigger = false;

  bool operator==(const AccessClass&) const = default;
};

/// The accesses of one class to one page.
struct PageAccesses {
  Address page = 0; ///< The address of its first byte.
  AccessClass kind;
  PageMask bytes;
  /// An instruction that made some of them; null for a command that is no launch.
  const machine::Op* op = nullptr;
  /// Whether all the instructions that made them are on the line of `op`.
  bool onOneLine = true;
};

class AccessSet {
public:
  void add(Address address, std::uint64_t size, AccessClass kind, const machine::Op* op = nullptr);
  void add(const Block& block, Use use);
  void add(AccessSet other);

  /// Empties the set. The pages are in ascending order.
  std::vector<PageAccesses> take();

private:
  PageAccesses& entryFor(Address page, AccessClass kind, const machine::Op* op);

  std::unordered_map<std::uint64_t, PageAccesses> entries_;
  std::array<PageAccesses*, 64> recent_{};
};

} // namespace ptxi::runtime
