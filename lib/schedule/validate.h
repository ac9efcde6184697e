#pragma once

#include "schedule/launch.h"

namespace ptxi::schedule {

/// A launch that a driver would refuse.
class LaunchError : public Error {
public:
  enum class Cause : std::uint8_t {
    NotAKernel,
    Shape,       ///< No kernel could have that grid or block on this architecture.
    BlockBounds, ///< The kernel's .reqntid or .maxntid forbids the block.
    Cluster,
    Arguments,
  };

  LaunchError(Cause cause, std::string message, Location location)
      : Error(Status::Invalid, std::move(message), std::move(location)), cause_(cause) {}

  Cause cause() const { return cause_; }

private:
  Cause cause_;
};

/// Throws LaunchError if the launch does not suit the kernel or the architecture.
void validateLaunch(const ir::Module& module, const arch::Arch& arch, const Launch& launch);

} // namespace ptxi::schedule
