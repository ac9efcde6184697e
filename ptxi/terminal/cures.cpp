#include "ptxi/terminal/cures.h"

namespace ptxi::cli {

std::string_view cureByOption(Setting setting) {
  switch (setting) {
  case Setting::Checks: return "; leave data-race out of --checks";
  case Setting::ClusterSize: return ", or pass --cluster";
  case Setting::Device: return "; leave out '--device gpu'";
  case Setting::GpuLogSize: return ", or raise --gpu-log";
  case Setting::Kernel: return "; choose one with --kernel";
  case Setting::KernelOfProgram: return ", or run one kernel with --kernel";
  case Setting::LaunchFile: return "; a launch file goes after --launch, and 'ptxi view' draws a trace";
  case Setting::MaxCallDepth: return "; --max-call-depth raises the limit";
  case Setting::MaxMemory: return "; --max-memory raises the limit";
  case Setting::MaxRaceMemory: return "; --max-race-memory raises the limit";
  case Setting::MaxSteps: return "; --max-steps raises the limit";
  case Setting::SharedBytes: return ": pass --shared BYTES, or the third argument of <<<...>>>";
  case Setting::Trace: return "; 'ptxi run FILE --trace TRACE' writes a trace";
  case Setting::None: break;
  }
  return "";
}

} // namespace ptxi::cli
