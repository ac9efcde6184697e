#pragma once

// Seeing the host's own accesses. Memory that the host shares with the device is mapped twice. Commands use one
// mapping, and the program's is protected page by page while it must keep out.

#include "runtime/order/history.h"

#include <deque>

namespace ptxi::runtime {

/// Pages of zeros that can appear at several addresses.
class SharedPages {
public:
  /// Throws Error.
  explicit SharedPages(std::uint64_t size);
  SharedPages(const SharedPages&) = delete;
  SharedPages& operator=(const SharedPages&) = delete;
  ~SharedPages();

  std::span<std::uint8_t> bytes() const { return bytes_; }
  /// Maps the first `size` bytes again: at `where`, or anywhere if that is null. The caller unmaps them. Returns null
  /// if the system cannot.
  std::uint8_t* mapAgain(std::uint64_t size, std::uint8_t* where = nullptr) const;

private:
  std::span<std::uint8_t> bytes_;
};

/// An allocation on which the host's accesses can be seen.
class WatchedMemory {
public:
  /// Null if the system cannot watch memory, or there is too much of it already. Throws Error.
  static std::unique_ptr<WatchedMemory> make(std::uint64_t size);
  WatchedMemory(const WatchedMemory&) = delete;
  WatchedMemory& operator=(const WatchedMemory&) = delete;
  ~WatchedMemory();

  Address forProgram() const;
  std::span<std::uint8_t> forCommands() const { return pages_.bytes(); }

private:
  WatchedMemory(std::uint64_t size, std::size_t slot) : pages_(size), slot_(slot) {}

  SharedPages pages_;
  std::size_t slot_;
};

/// The host has touched bytes of a command that it has not waited for.
struct HostTouch {
  Party command;
  Address address = 0;
  std::shared_ptr<const CallSite> site;
};

/// Keeps the host out of the watched pages that commands have used, until it has waited for them. A page is protected
/// only if the command used every byte that the allocation has on it, so a correct program never meets a protection.
class HostGuard {
public:
  explicit HostGuard(const machine::GlobalMemory& memory) : memory_(memory) {}

  void protect(const std::shared_ptr<const Operation>& operation, std::span<const PageAccesses> accesses);
  /// Gives the touches since the last call, and opens the pages of the commands in `known`.
  std::vector<HostTouch> release(const VectorClock& known);

private:
  struct Stretch {
    Party command;
    Address begin = 0;
    Address end = 0;
  };

  void close(Stretch stretch);

  const machine::GlobalMemory& memory_;
  std::deque<Stretch> stretches_;
};

} // namespace ptxi::runtime
