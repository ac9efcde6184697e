#include "support/processor.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace ptxi {
namespace {

ProcessorLevel levelOfProcessor() {
#if defined(__x86_64__)
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2"))
    return ProcessorLevel::Baseline;
  const bool wide = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl") &&
                    __builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
                    __builtin_cpu_supports("avx512cd");
  return wide ? ProcessorLevel::Avx512 : ProcessorLevel::Avx2;
#else
  return ProcessorLevel::Baseline;
#endif
}

ProcessorLevel limitInEnvironment() {
  const char* text = std::getenv("PTXI_BASELINE");
  const std::string_view limit = text != nullptr ? text : "";
  if (limit == "1")
    return ProcessorLevel::Baseline;
  return limit == "avx2" ? ProcessorLevel::Avx2 : ProcessorLevel::Avx512;
}

ProcessorLevel& chosenLevel() {
  static ProcessorLevel level = std::min(levelOfProcessor(), limitInEnvironment());
  return level;
}

} // namespace

ProcessorLevel processorLevel() { return chosenLevel(); }

void limitProcessorLevel(ProcessorLevel highest) { chosenLevel() = std::min(levelOfProcessor(), highest); }

} // namespace ptxi
