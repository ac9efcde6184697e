// Entry points that CUDA lacks, for the part of the Python package that runs inside a script. See python/ptxi/_hosted.

#include "cuda/entry.h"
#include "ptxi/terminal/cures.h"

namespace ptxi::cuda {
namespace {

/// Says which of a ledger's errors and refusals have happened again since it was last asked.
class ErrorCursor {
public:
  const std::string& advance(const runtime::Ledger& ledger) {
    text_.clear();
    findingCounts_.resize(ledger.entries().size());
    for (std::size_t i = 0; i < findingCounts_.size(); ++i) {
      const findings::Finding& finding = ledger.entries()[i].second.finding;
      const bool isError = finding.severity == Severity::Error && finding.suppressedBecause.empty();
      if (std::exchange(findingCounts_[i], finding.count) != finding.count && isError)
        add(toDiagnostic(finding, findings::View::Source));
    }
    refusalCounts_.resize(ledger.refusals().size());
    for (std::size_t i = 0; i < refusalCounts_.size(); ++i)
      if (const auto& refusal = ledger.refusals()[i]; std::exchange(refusalCounts_[i], refusal.count) != refusal.count)
        add(refusal.diagnostic);
    return text_;
  }

private:
  void add(const Diagnostic& diagnostic) { text_ += render(withCures(diagnostic, cli::cureByOption)); }

  std::vector<std::uint64_t> findingCounts_;
  std::vector<std::uint64_t> refusalCounts_;
  std::string text_;
};

} // namespace

/// Makes the host's bytes device memory, with an address of its own.
PTXI_ENTRY Code ptxiMemBorrow(Out<Address> address, std::uint8_t* bytes, std::size_t size, const char* name,
                              int defined) {
  return query([&](Device& device) { put(address, device.memory().borrow(name, {bytes, size}, defined != 0)); });
}

/// Unlike cuMemFree it works after a fault, since the host is about to free the bytes.
PTXI_ENTRY Code ptxiMemReturn(Address address) {
  return query([&](Device& device) {
    device.queue().waitForAll();
    device.memory().free(MemoryKind::Device, address);
  });
}

/// Gives the defined bits of each byte, which the host sets where it writes; or null while all are defined.
PTXI_ENTRY Code ptxiMemGetDefinedness(Out<std::uint8_t*> bits, Address address) {
  return query([&](Device& device) {
    const machine::Region* region = device.memory().regionAt(address);
    require(region != nullptr);
    put(bits, region->defined.load());
  });
}

/// Ends a test: gives the text of the errors since the last call, which is valid until the next, and forgets a fault.
PTXI_ENTRY Code ptxiTakeErrors(Out<const char*> text) {
  static ErrorCursor cursor;
  return query([&](Device& device) {
    device.queue().waitForAll();
    device.forgetFault();
    put(text, cursor.advance(*device.context().policy().ledger).c_str());
  });
}

} // namespace ptxi::cuda
