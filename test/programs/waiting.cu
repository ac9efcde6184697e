// Work that waits: for the host, for another stream, and for a value.
// nvcc: -lcuda
#include "check.h"

#include <cuda.h>

#include <mutex>
#include <thread>

__global__ void consume(volatile int* flag, const volatile int* in, int* out) {
  while (*flag == 0) {
  }
  __threadfence();
  *out = *in;
}

__global__ void produce(volatile int* flag, int* out, int value) {
  *out = value;
  __threadfence_system();
  *flag = 1;
}

__global__ void echo(volatile int* flags) {
  unsigned rounds = 0;
  while (flags[0] == 0)
    ++rounds;
  flags[2] = rounds;
  flags[1] = 1;
}

int main() {
  cudaFuncAttributes attributes; // Loading a kernel would wait for the one that runs.
  CHECK(cudaFuncGetAttributes(&attributes, consume));
  CHECK(cudaFuncGetAttributes(&attributes, produce));
  CHECK(cudaFuncGetAttributes(&attributes, echo));
  cudaStream_t first, second;
  cudaEvent_t start, end;
  int *device, *host;
  CHECK(cudaStreamCreateWithFlags(&first, cudaStreamNonBlocking));
  CHECK(cudaStreamCreateWithFlags(&second, cudaStreamNonBlocking));
  CHECK(cudaEventCreate(&start));
  CHECK(cudaEventCreate(&end));
  CHECK(cudaMalloc(&device, 12));
  CHECK(cudaMemset(device, 0, 12));
  CHECK(cudaMallocHost(&host, 16));
  CHECK(cudaDeviceSynchronize());
  volatile int* flags = host;

  flags[0] = flags[1] = 0;
  CHECK(cudaEventRecord(start, first));
  echo<<<1, 1, 0, first>>>(flags);
  CHECK(cudaEventRecord(end, first));
  float milliseconds;
  SHOW(cudaStreamQuery(first));
  SHOW(cudaEventQuery(end));
  SHOW(cudaEventElapsedTime(&milliseconds, start, end));
  SHOW(cudaGetLastError());
  SHOW(cudaStreamQuery(second));
  flags[0] = 1;
  while (flags[1] == 0) {
  }
  CHECK(cudaStreamSynchronize(first));

  consume<<<1, 1, 0, first>>>(device, device + 1, device + 2);
  produce<<<1, 1, 0, second>>>(device, device + 1, 7);
  CHECK(cudaDeviceSynchronize());
  std::printf("from the other stream: %d\n", fetch(device + 2));

  flags[0] = 0;
  consume<<<1, 1, 0, first>>>(flags, flags + 1, device);
  std::thread helper([&] {
    std::this_thread::sleep_for(std::chrono::milliseconds(30));
    flags[1] = 8;
    flags[0] = 1;
  });
  CHECK(cudaStreamSynchronize(first));
  helper.join();
  std::printf("from the other thread: %d\n", fetch(device));

  // A copy from pageable memory takes the bytes at once, even if its turn comes later.
  int pageable = 9;
  CHECK(cuStreamWaitValue32(first, reinterpret_cast<CUdeviceptr>(flags), 5, CU_STREAM_WAIT_VALUE_GEQ));
  CHECK(cudaMemcpyAsync(device, &pageable, 4, cudaMemcpyHostToDevice, first));
  pageable = 0;
  CHECK(cuStreamWriteValue32(second, reinterpret_cast<CUdeviceptr>(flags), 6, 0));
  CHECK(cudaDeviceSynchronize());
  std::printf("after the value: %d\n", fetch(device));

  static std::mutex mutex;
  static std::thread::id caller = std::this_thread::get_id();
  mutex.lock();
  const auto callback = [](void*) {
    const std::lock_guard lock(mutex);
    void* memory;
    std::printf("on the calling thread: %d\n", std::this_thread::get_id() == caller);
    SHOW(cudaMalloc(&memory, 4));
  };
  CHECK(cudaLaunchHostFunc(first, callback, nullptr));
  CHECK(cudaMemsetAsync(device, 0, 4, second));
  SHOW(cudaStreamSynchronize(second));
  SHOW(cudaStreamQuery(first));
  mutex.unlock();
  CHECK(cudaDeviceSynchronize());
}
