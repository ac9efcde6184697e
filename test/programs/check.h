#pragma once

#include <cstdio>
#include <cstdlib>

// Ends the program if a call fails.
#define CHECK(call)                                                                                                    \
  if (const int code = (call)) {                                                                                       \
    std::printf("line %d: error %d\n", __LINE__, code);                                                                \
    std::exit(9);                                                                                                      \
  }

// Prints what a call of the runtime returns.
#define SHOW(call) std::printf("%s: %s\n", #call, cudaGetErrorName(call))

// The runtime keeps a failure as the last error too, which would hide the next launch's.
#define TRY(call) (SHOW(call), cudaGetLastError())

// Prints the number that a call of the driver returns.
#define NUMBER(call) std::printf("%s: %d\n", #call, static_cast<int>(call))

template <class T>
T fetch(const T* onDevice) {
  T value{};
  CHECK(cudaMemcpy(&value, onDevice, sizeof(T), cudaMemcpyDefault));
  return value;
}
