#include "toolchain/cuda_compiler.h"

#include "support/diagnostic.h"
#include "support/files.h"
#include "support/setting.h"
#include "support/text.h"
#include "toolchain/clang_prelude.h"
#include "toolchain/compilers.h"

#include <llvm/Support/CommandLine.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>
#include <fcntl.h>
#include <filesystem>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

namespace ptxi::toolchain {
namespace {

std::string findCudaCompiler() {
  for (const Compiler compiler : {Compiler::Nvcc, Compiler::Clang})
    if (std::string path = findCompiler(compiler); !path.empty())
      return path;
  if (const char* chosen = std::getenv("CUDACXX"); chosen != nullptr && *chosen != '\0')
    throw Error(Status::Invalid, concat("CUDACXX is ", quote(chosen), ", which is not a program"));
  throw Error(Status::Invalid, "a .cu file needs a compiler, and there is none on the PATH; install the CUDA toolkit "
                               "for nvcc (it needs no GPU), or clang for a file with only kernels");
}

/// Whether it succeeded. Its standard output goes to the file `output`, or else to standard error.
bool runCompiler(std::vector<std::string> words, const std::string& output = "") {
  std::vector<char*> argv(words.size() + 1);
  std::ranges::transform(words, argv.begin(), [](std::string& word) { return word.data(); });
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output.empty())
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  else
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output.c_str(), O_WRONLY | O_CREAT, S_IRUSR | S_IWUSR);
  pid_t child = 0;
  const bool started = posix_spawn(&child, argv[0], &actions, nullptr, argv.data(), environ) == 0;
  posix_spawn_file_actions_destroy(&actions);
  int status = 0;
  return started && waitpid(child, &status, 0) == child && status == 0;
}

/// The compiler names the files that it has read in a rule for make, which escapes a space as a shell does.
void protectPrerequisites(const std::string& rule) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char*> paths;
  llvm::cl::TokenizeGNUCommandLine(rule, saver, paths);
  for (const char* path : paths)
    protectInput(std::string(trim(path)));
}

} // namespace

CudaCompiler::CudaCompiler(std::string path, ir::Target target, std::vector<std::string> flags)
    : path_(std::move(path)), target_(target), flags_(std::move(flags)), compiler_(findCudaCompiler()),
      isClang_(std::filesystem::path(compiler_).filename().string().starts_with("clang")) {
  if (!isClang_ && std::filesystem::absolute(path_).string().find_first_of("$`\"\\") != std::string::npos)
    throw Error(Status::Invalid, "nvcc hands paths to a shell, so this one cannot hold $, `, \" or \\",
                {.file = path_});
  llvm::SmallString<128> folder;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("ptxi", folder))
    throw Error(Status::Invalid, concat("cannot make a temporary folder: ", error.message()));
  folder_ = folder.str();
}

CudaCompiler::~CudaCompiler() { llvm::sys::fs::remove_directories(folder_); }

bool CudaCompiler::flagsNameArch() const {
  return std::ranges::any_of(flags_, [](const std::string& flag) {
    constexpr std::string_view kNames[] = {"-arch",           "--gpu-architecture", "-gencode",
                                           "--generate-code", "--cuda-gpu-arch",    "--offload-arch"};
    return std::ranges::find(kNames, std::string_view(flag).substr(0, flag.find('='))) != std::end(kNames);
  });
}

std::vector<std::string> CudaCompiler::nvccFlags() const {
  std::vector<std::string> flags;
  if (std::ranges::find(flags_, "-G") == flags_.end())
    flags.emplace_back("-lineinfo");
  const std::string list = folder_ + "/architectures";
  if (flagsNameArch() || !runCompiler({compiler_, "--list-gpu-arch"}, list))
    return flags;
  // Each nvcc drops the oldest GPUs, whose rules can still run the code for a newer one.
  std::vector<unsigned> known;
  const std::string listed = readText(list);
  for (llvm::StringRef line : split(listed, '\n'))
    if (unsigned sm = 0; line.consume_front("compute_") && !line.getAsInteger(10, sm))
      known.push_back(sm);
  if (known.empty())
    return flags;
  std::ranges::sort(known);
  const auto newer = std::ranges::upper_bound(known, target_.sm);
  const unsigned sm = newer == known.begin() ? known.front() : newer[-1];
  std::string arch = concat("compute_", sm);
  if (sm == target_.sm && target_.suffix != 0)
    arch += target_.suffix;
  // With -arch=compute_90a, nvcc would compile for compute_90 too, which code for sm_90a need not survive.
  flags.push_back(concat("-gencode=arch=", arch, ",code=", arch));
  flags.emplace_back("-Wno-deprecated-gpu-targets");
  return flags;
}

std::vector<std::string> CudaCompiler::clangFlags() const {
  writeFile(folder_ + "/cuda_runtime.h", kClangPrelude);
  writeFile(folder_ + "/cuda.h", "");
  writeFile(folder_ + "/device_launch_parameters.h", "");
  std::vector<std::string> flags = {"-xcuda",
                                    "--cuda-device-only",
                                    "-nocudainc",
                                    "-nocudalib",
                                    "-Wno-unknown-cuda-version",
                                    "-std=c++17",
                                    "-O2",
                                    "-gline-tables-only",
                                    "-isystem",
                                    folder_,
                                    "-include",
                                    "cuda_runtime.h"};
  // What every clang from 14 on has.
  constexpr unsigned kOldest = 50;
  constexpr unsigned kNewest = 80;
  if (!flagsNameArch())
    flags.insert(flags.end(), {concat("--cuda-gpu-arch=sm_", std::clamp<unsigned>(target_.sm, kOldest, kNewest)),
                               "-Xclang", "-target-feature", "-Xclang", "+ptx70"});
  return flags;
}

std::string CudaCompiler::compile(std::vector<std::string> flags) const {
  std::string output = folder_ + "/output";
  flags.insert(flags.begin(), compiler_);
  flags.insert(flags.end(), {"-o", output, path_.starts_with('-') ? "./" + path_ : path_});
  flags.insert(flags.end(), flags_.begin(), flags_.end());
  const std::string rule = folder_ + "/dependencies";
  flags.insert(flags.begin() + 1, {"-MD", "-MF", rule});
  if (runCompiler(std::move(flags))) {
    if (std::filesystem::exists(rule))
      protectPrerequisites(readText(rule));
    return output;
  }
  Diagnostic failure = {Severity::Error, {.file = path_}, concat(compiler_, " could not compile it")};
  if (isClang_)
    failure.notes.push_back(
        {{}, "clang gets only CUDA's common intrinsics; the CUDA toolkit's nvcc has all, and needs no GPU"});
  throw Error(Status::Invalid, {failure});
}

std::string CudaCompiler::compileKernels() const {
  std::vector<std::string> flags = isClang_ ? clangFlags() : nvccFlags();
  flags.emplace_back(isClang_ ? "-S" : "-ptx");
  return readText(compile(std::move(flags)));
}

std::string CudaCompiler::buildProgram() const {
  if (isClang_)
    throw Error(Status::Invalid,
                {{.location = {.file = path_},
                  .message = "a program with main needs nvcc; install the CUDA toolkit (it needs no GPU)",
                  .setting = Setting::KernelOfProgram}});
  std::vector<std::string> flags = nvccFlags();
  flags.insert(flags.end(), {"-cudart", "shared", "-g"});
  const int program = open(compile(std::move(flags)).c_str(), O_RDONLY);
  if (program < 0)
    throw Error(Status::Invalid, "nvcc made no program; check the flags after --", {.file = path_});
  return concat("/proc/self/fd/", program);
}

} // namespace ptxi::toolchain
