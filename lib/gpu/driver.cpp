#include "gpu/driver.h"

#include "support/diagnostic.h"
#include "support/setting.h"
#include "support/text.h"

#include <dlfcn.h>

namespace ptxi::gpu {
namespace {

[[noreturn]] void refuseWithoutGpu(const std::string& reason) {
  throw Error(Status::Unsupported,
              {{.message = concat("there is no GPU to run on: ", reason),
                .notes = {{.message = "ptxi needs none to interpret the kernel", .setting = Setting::Device}}}});
}

} // namespace

Driver::Driver(const std::string& library) : library_(dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)) {
  if (library_ == nullptr)
    refuseWithoutGpu(concat("NVIDIA's driver cannot be loaded (", dlerror(), ")"));
  if (const Result result = attempt("cuInit", 0U); result != kSuccess)
    refuseWithoutGpu(concat("NVIDIA's driver says: ", describe(result)));
}

void Driver::check(Result result, std::string_view purpose) const {
  if (result != kSuccess)
    throw Error(Status::Unsupported, concat("the GPU cannot ", purpose, ": ", describe(result)));
}

std::string Driver::describe(Result result) const {
  const char* name = nullptr;
  const char* text = nullptr;
  if (attempt("cuGetErrorName", result, &name) != kSuccess || attempt("cuGetErrorString", result, &text) != kSuccess)
    return concat("error ", result);
  return concat(text, " (", name, ")");
}

void* Driver::find(const char* function) const {
  void* address = dlsym(library_, function);
  if (address == nullptr)
    throw Error(Status::Unsupported, concat("NVIDIA's driver is too old: it lacks ", function));
  return address;
}

} // namespace ptxi::gpu
