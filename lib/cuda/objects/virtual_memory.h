#pragma once

#include "cuda/objects/handle.h"
#include "cuda/objects/locations.h"
#include "runtime/order/host_pages.h"

namespace ptxi::cuda {

using machine::Address;

/// Addresses that a program reserves, and the memory that it maps to them. Every function throws Failure.
///
/// A reservation has a twin among the host's addresses, into which the same pages are mapped. So neighbouring mappings
/// can be one region, and two mappings of one allocation share their bytes.
class VirtualMemory {
public:
  static constexpr std::uint64_t kGranularity = 2 << 20;

  explicit VirtualMemory(runtime::Context& context) : context_(context) {}

  /// `hint` is where the program would like it to be.
  Address reserve(std::uint64_t size, std::uint64_t alignment = 0, Address hint = 0);
  void unreserve(Address base, std::uint64_t size);
  static bool mayBeReserved(Address address) {
    return address >= machine::kReservationBase && address < machine::kGlobalEnd;
  }

  Handle create(std::uint64_t size, const PhysicalProperties& properties);
  /// The memory lasts while it is mapped.
  void release(Handle memory);
  Handle retainMappedAt(Address address);
  const PhysicalProperties& propertiesOf(Handle memory) { return held_[memory].memory->properties; }
  std::uint64_t bytesInUse() const { return *bytesInUse_; }

  void map(Address address, std::uint64_t size, Handle memory);
  void unmap(Address address, std::uint64_t size);
  /// `access` is a CUmemAccess_flags.
  void setAccess(Address address, std::uint64_t size, unsigned access);
  unsigned accessAt(Address address) { return mappingAt(address).access; }

private:
  struct Physical {
    ~Physical() { *bytesInUse -= pages.bytes().size(); }

    runtime::SharedPages pages;
    PhysicalProperties properties;
    std::shared_ptr<std::uint64_t> bytesInUse;
    Handle handle = 0;
  };

  struct Held {
    std::shared_ptr<Physical> memory;
    std::uint64_t references = 0;
  };

  struct Mapping {
    std::uint64_t size = 0;
    std::shared_ptr<Physical> memory;
    unsigned access = 0;
  };

  struct Reservation {
    std::uint64_t size = 0;
    std::shared_ptr<std::uint8_t> twin; ///< Null until something is mapped.
    std::map<Address, Mapping> mappings;
    std::vector<runtime::Allocation> regions;
  };

  std::pair<const Address, Reservation>& reservationAt(Address address);
  Mapping& mappingAt(Address address);
  /// Visits the mappings that make up the range exactly, and then brings the regions up to date.
  void changeMappings(Address address, std::uint64_t size,
                      llvm::function_ref<void(Reservation&, Address, std::uint8_t* twin)> change);
  void makeRegions(Address base, Reservation& reservation);

  runtime::Context& context_;
  std::shared_ptr<std::uint64_t> bytesInUse_ = std::make_shared<std::uint64_t>();
  HandleTable<Held, Code::InvalidValue> held_;
  std::map<Address, Reservation> reservations_;
  Address next_ = machine::kReservationBase;
};

} // namespace ptxi::cuda
