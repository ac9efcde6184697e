#include "peers.h"

#if defined(PTXI_HAS_OPENCL)

#include "support/files.h"
#include "support/text.h"
#include "timing.h"

#include <regex>

#define CL_HPP_ENABLE_EXCEPTIONS
#define CL_HPP_TARGET_OPENCL_VERSION 120
#define CL_HPP_MINIMUM_OPENCL_VERSION 120
#include <CL/opencl.hpp>

namespace ptxi::bench {
namespace {

std::optional<cl::Device> poclDevice() {
  setenv("POCL_MAX_PTHREAD_COUNT", "1", 1);
  cl_uint count = 0;
  if (clGetPlatformIDs(0, nullptr, &count) != CL_SUCCESS)
    return std::nullopt;
  std::vector<cl::Platform> platforms;
  cl::Platform::get(&platforms);
  for (const cl::Platform& platform : platforms)
    if (std::vector<cl::Device> devices; platform.getInfo<CL_PLATFORM_NAME>() == "Portable Computing Language") {
      platform.getDevices(CL_DEVICE_TYPE_CPU, &devices);
      return devices.at(0);
    }
  return std::nullopt;
}

/// A macro cannot say that the kernel's pointers are global ones, nor give it the memory for shuffles.
std::string openClSourceOf(const std::string& name) {
  const std::string cuda = readText(concat(PTXI_BENCH_KERNELS, '/', name, ".cu"));
  std::smatch head;
  std::regex_search(cuda, head, std::regex(R"(extern "C" __global__ ([^{]*\{))"));
  return concat(readText(concat(PTXI_BENCH_KERNELS, "/cuda.cl")), head.prefix().str(), "__kernel ",
                std::regex_replace(head.str(1), std::regex(R"(\*)"), " __global*"), "__local uint exchange[256];",
                head.suffix().str());
}

} // namespace

std::optional<double> timePocl(const Workload& workload, const std::vector<Words>& inputs, const Words& expected) {
  static const std::optional<cl::Device> device = poclDevice();
  if (!device || workload.language != Language::Portable)
    return std::nullopt;
  const cl::Context context(*device);
  const cl::CommandQueue queue(context, *device);
  // The kernel gets another name, since OpenCL has functions of its own.
  const cl::Program program(context, concat("#define ", workload.name, " measured\n", openClSourceOf(workload.name)),
                            true);
  cl::Kernel kernel(program, "measured");
  cl_uint position = 0;
  for (const std::uint32_t scalar : workload.scalars)
    kernel.setArg(position++, scalar);
  std::vector<cl::Buffer> buffers;
  for (const Words& words : inputs)
    kernel.setArg(position++, buffers.emplace_back(context, CL_MEM_READ_WRITE, 4 * words.size()));

  const ir::Dim3 grid = workload.grid;
  const ir::Dim3 block = workload.block;
  const double seconds = bestOf(kRounds, [&] {
    for (std::size_t i = 0; i < inputs.size(); ++i)
      queue.enqueueWriteBuffer(buffers[i], CL_TRUE, 0, 4 * inputs[i].size(), inputs[i].data());
    return secondsOf(CLOCK_PROCESS_CPUTIME_ID, [&] {
      queue.enqueueNDRangeKernel(kernel, cl::NullRange, {std::size_t{grid.x} * block.x, std::size_t{grid.y} * block.y},
                                 {block.x, block.y});
      queue.finish();
    });
  });
  Words result(expected.size());
  queue.enqueueReadBuffer(buffers.back(), CL_TRUE, 0, 4 * result.size(), result.data());
  if (!workload.accepts(result, expected))
    throw Error(Status::Finding, concat(workload.name, " gave a wrong result under PoCL"));
  return seconds;
}

} // namespace ptxi::bench

#else

std::optional<double> ptxi::bench::timePocl(const Workload& /*workload*/, const std::vector<Words>& /*inputs*/,
                                            const Words& /*expected*/) {
  return std::nullopt;
}

#endif
