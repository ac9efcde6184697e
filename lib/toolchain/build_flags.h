#pragma once

// What `ptxi build` does to the commands of a build. This uses only the standard library, since ptxi/loader compiles it
// in too.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace ptxi::toolchain {

enum class BuildTool : std::uint8_t { Other, Nvcc, Linker, Strip };

/// By the last part of its path.
BuildTool buildToolNamed(std::string_view name);

/// Arguments with which the tool keeps what ptxi needs: PTX for every architecture, line information, and the names of
/// the runtime's functions. Adjusting them again changes nothing.
std::vector<std::string> adjustedForPtxi(BuildTool tool, std::vector<std::string> arguments);

} // namespace ptxi::toolchain
