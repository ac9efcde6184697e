#pragma once

namespace ptxi::cli {

/// That of the CUDA runtime which the program was linked with, statically or not, as CUDA numbers versions.
int linkedRuntimeVersion();

} // namespace ptxi::cli
