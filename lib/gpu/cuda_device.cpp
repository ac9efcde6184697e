// A Card through the CUDA driver.

#include "arch/arch.h"
#include "findings/rules/control.h"
#include "findings/rules/memory.h"
#include "gpu/device.h"
#include "gpu/driver.h"
#include "gpu/output_capture.h"
#include "support/text.h"

#include <algorithm>
#include <cstring>
#include <thread>

namespace ptxi::gpu {
namespace {

using Handle = Driver::Handle;

// Numbers from the driver API's enumerations.
constexpr int kComputeMajorAttribute = 75;
constexpr int kComputeMinorAttribute = 76;
constexpr int kErrorLogOption = 5;
constexpr int kErrorLogSizeOption = 6;
constexpr int kOptimisationOption = 7;
constexpr int kStackLimit = 0;
constexpr int kPrintfLimit = 1;
constexpr int kHeapLimit = 2;
constexpr int kDynamicSharedAttribute = 8;
constexpr int kLargeClusterAttribute = 14;
constexpr std::uint64_t kCooperativeLaunch = 2;
constexpr std::uint64_t kClusterLaunch = 4;
constexpr unsigned kMappedHostMemory = 2;

constexpr std::size_t kPrintfBytes = 64 << 20;

LaunchResult::Fault faultOf(const Driver& driver, Driver::Result result) {
  const findings::Rule* rule = &findings::kControlRules["trap-executed"];
  if (result == Driver::kMisalignedAddress)
    rule = &findings::kMemoryRules["misaligned-address"];
  else if (result == Driver::kIllegalAddress || result == Driver::kInvalidAddressSpace || result == Driver::kStackError)
    rule = &findings::kMemoryRules["wild-address"];
  return {rule, concat("the GPU stopped the kernel: ", driver.describe(result))};
}

class CudaModule final : public LoadedModule {
public:
  CudaModule(const Driver& driver, const std::string& ptx, bool optimise) : driver_(driver) {
    std::string log(1 << 12, '\0');
    std::array options{kErrorLogOption, kErrorLogSizeOption, kOptimisationOption};
    std::array<std::uintptr_t, 3> values{reinterpret_cast<std::uintptr_t>(log.data()), log.size() - 1, 0};
    // The driver optimises by default, but for a module from nvcc -G, which it refuses if it is told to optimise.
    const unsigned count = options.size() - (optimise ? 1 : 0);
    const Driver::Result result =
        driver_.attempt("cuModuleLoadDataEx", &module_, ptx.c_str(), count, options.data(), values.data());
    if (result == Driver::kSuccess)
      return;
    Diagnostic refusal{.message = concat("the GPU's driver cannot compile the module: ", driver_.describe(result))};
    for (const std::string_view line : split(log.c_str(), '\n'))
      if (!trim(line).empty())
        refusal.notes.push_back({.message = std::string(line)});
    throw Error(Status::Unsupported, {refusal});
  }

  CudaModule(const CudaModule&) = delete;
  CudaModule& operator=(const CudaModule&) = delete;

  ~CudaModule() override {
    if (running_) // Each of these calls would wait for the kernel.
      return;
    try {
      for (const DeviceAddress address : allocations_)
        driver_.attempt("cuMemFree_v2", address);
      for (void* bytes : hostAllocations_)
        driver_.attempt("cuMemFreeHost", bytes);
      driver_.attempt("cuModuleUnload", module_);
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): the end of the process frees them as well.
    }
  }

  DeviceAddress allocate(std::uint64_t size) override {
    DeviceAddress address = 0;
    driver_.require(concat("allocate ", byteSize(size)), "cuMemAlloc_v2", &address, std::max<std::size_t>(size, 1));
    return allocations_.emplace_back(address);
  }

  SharedBytes allocateShared(std::uint64_t size) override {
    const std::string purpose = concat("map ", byteSize(size), " of the host's memory");
    void* bytes = nullptr;
    driver_.require(purpose, "cuMemHostAlloc", &bytes, std::max<std::size_t>(size, 1), kMappedHostMemory);
    hostAllocations_.push_back(bytes);
    std::memset(bytes, 0, size);
    SharedBytes shared{{static_cast<std::uint8_t*>(bytes), size}};
    driver_.require(purpose, "cuMemHostGetDevicePointer_v2", &shared.address, bytes, 0U);
    return shared;
  }

  std::optional<DeviceAddress> addressOf(const std::string& variable) override {
    DeviceAddress address = 0;
    std::size_t size = 0;
    const Driver::Result result = driver_.attempt("cuModuleGetGlobal_v2", &address, &size, module_, variable.c_str());
    if (result == Driver::kNotFound)
      return std::nullopt;
    driver_.check(result, concat("find the variable ", quote(variable)));
    return address;
  }

  void write(DeviceAddress to, std::span<const std::uint8_t> bytes) override {
    if (!bytes.empty())
      driver_.require("take a buffer's contents", "cuMemcpyHtoD_v2", to, bytes.data(), bytes.size());
  }

  void read(DeviceAddress from, std::span<std::uint8_t> bytes) override {
    if (!bytes.empty())
      driver_.require("return a buffer's contents", "cuMemcpyDtoH_v2", bytes.data(), from, bytes.size());
  }

  LaunchResult launch(const KernelLaunch& launch) override {
    std::optional<OutputCapture> capture;
    if (launch.prints)
      capture.emplace();
    start(prepare(launch), launch);
    LaunchResult result = wait(launch.interrupt);
    if (capture)
      result.printed = capture->text();
    return result;
  }

private:
  Handle prepare(const KernelLaunch& launch) {
    // The driver refuses to change a limit that a kernel has used; the one from an earlier launch then stays.
    for (const auto& [limit, bytes] : {std::pair<int, std::size_t>{kStackLimit, launch.stackBytes},
                                       {kHeapLimit, launch.heapBytes},
                                       {kPrintfLimit, launch.prints ? kPrintfBytes : 0}})
      if (bytes != 0)
        driver_.attempt("cuCtxSetLimit", limit, bytes);

    Handle kernel = nullptr;
    driver_.require(concat("find the kernel ", quote(launch.kernel)), "cuModuleGetFunction", &kernel, module_,
                    launch.kernel.c_str());
    if (launch.sharedBytes != 0)
      driver_.require(concat("give a block ", byteSize(launch.sharedBytes), " of dynamic shared memory"),
                      "cuFuncSetAttribute", kernel, kDynamicSharedAttribute, static_cast<int>(launch.sharedBytes));
    if (launch.cluster && launch.cluster->volume() > arch::kLargestPortableCluster)
      driver_.require("run so large a cluster", "cuFuncSetAttribute", kernel, kLargeClusterAttribute, 1);
    return kernel;
  }

  void start(Handle kernel, const KernelLaunch& launch) {
    constexpr std::string_view kPurpose = "launch the kernel";
    std::vector<const void*> arguments;
    arguments.reserve(launch.arguments.size());
    for (const std::vector<std::uint8_t>& argument : launch.arguments)
      arguments.push_back(argument.data());
    std::vector<Driver::LaunchAttribute> attributes;
    if (launch.cluster)
      attributes.push_back({kClusterLaunch, {launch.cluster->x, launch.cluster->y, launch.cluster->z}});
    if (launch.cooperative)
      attributes.push_back({kCooperativeLaunch, {1}});

    const ir::Dim3 grid = launch.grid;
    const ir::Dim3 block = launch.block;
    if (attributes.empty()) // Drivers before CUDA 11.8 have only this call.
      return driver_.require(kPurpose, "cuLaunchKernel", kernel, grid.x, grid.y, grid.z, block.x, block.y, block.z,
                             launch.sharedBytes, Handle{}, arguments.data(), Handle{});
    const Driver::LaunchConfig config{.grid = {grid.x, grid.y, grid.z},
                                      .block = {block.x, block.y, block.z},
                                      .sharedBytes = launch.sharedBytes,
                                      .attributes = attributes.data(),
                                      .attributeCount = static_cast<std::uint32_t>(attributes.size())};
    driver_.require(kPurpose, "cuLaunchKernelEx", &config, kernel, arguments.data(), Handle{});
  }

  LaunchResult wait(const std::atomic<bool>* interrupt) {
    running_ = true;
    while (interrupt != nullptr && driver_.attempt("cuStreamQuery", Handle{}) == Driver::kNotReady) {
      if (*interrupt)
        return {.interrupted = true};
      std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
    const Driver::Result result = driver_.attempt("cuCtxSynchronize");
    running_ = false;
    return result == Driver::kSuccess ? LaunchResult{} : LaunchResult{faultOf(driver_, result)};
  }

  const Driver& driver_;
  Handle module_ = nullptr;
  std::vector<DeviceAddress> allocations_;
  std::vector<void*> hostAllocations_;
  bool running_ = false;
};

class CudaCard final : public Card {
public:
  explicit CudaCard(const std::string& library) : driver_(library) {
    constexpr std::string_view kPurpose = "be opened";
    int device = 0;
    driver_.require(kPurpose, "cuDeviceGet", &device, 0);
    driver_.require(kPurpose, "cuDevicePrimaryCtxRetain", &context_, device);

    std::array<char, 256> name{};
    driver_.require(kPurpose, "cuDeviceGetName", name.data(), static_cast<int>(name.size() - 1), device);
    name_ = name.data();
    int major = 0;
    int minor = 0;
    driver_.require(kPurpose, "cuDeviceGetAttribute", &major, kComputeMajorAttribute, device);
    driver_.require(kPurpose, "cuDeviceGetAttribute", &minor, kComputeMinorAttribute, device);
    target_.sm = static_cast<std::uint16_t>(major * 10 + minor);
    target_.suffix = ir::featureSetNamed({target_.sm, 'a'}) ? 'a' : '\0';
  }

  std::string name() const override { return name_; }
  ir::Target target() const override { return target_; }

  std::unique_ptr<LoadedModule> compile(const std::string& ptx, bool optimise) override {
    driver_.require("be opened", "cuCtxSetCurrent", context_);
    return std::make_unique<CudaModule>(driver_, ptx, optimise);
  }

private:
  Driver driver_;
  Handle context_ = nullptr;
  std::string name_;
  ir::Target target_;
};

} // namespace

std::unique_ptr<Card> openDevice(const std::string& driverLibrary) { return std::make_unique<CudaCard>(driverLibrary); }

} // namespace ptxi::gpu
