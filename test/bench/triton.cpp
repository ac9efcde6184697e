#include "peers.h"
#include "support/text.h"

#include <cstdio>

namespace ptxi::bench {

std::optional<double> timeTritonInterpreter(const Workload& workload) {
  if (workload.language != Language::Triton)
    return std::nullopt;
  const std::string command =
      concat("python3 \"", PTXI_BENCH_KERNELS, "/triton_kernels.py\" interpret ", workload.name);
  FILE* output = popen(command.c_str(), "r");
  double seconds = 0;
  const bool printed = output != nullptr && std::fscanf(output, "%lf", &seconds) == 1;
  if (output == nullptr || pclose(output) != 0)
    throw Error(Status::Invalid, concat(command, " failed"));
  return printed ? std::optional(seconds) : std::nullopt;
}

} // namespace ptxi::bench
