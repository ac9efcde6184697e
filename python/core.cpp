// ptxi._core: <ptxi/ptxi.h> as it is. The Python package builds its own interface on this.

#include <nanobind/nanobind.h>
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>
#include <ptxi/ptxi.h>

#include <csignal>

namespace nb = nanobind;

namespace ptxi {
namespace {

using Triple = std::array<std::uint32_t, 3>;

/// Python handles a signal only once a call has returned, so during a launch Ctrl-C must end the launch first.
class InterruptWatch {
public:
  InterruptWatch() {
    requested = false;
    struct sigaction action = {};
    action.sa_handler = [](int /*signal*/) { requested = true; };
    sigaction(SIGINT, &action, &previous_);
    // A shell's background job ignores Ctrl-C, and so must its launches.
    if (previous_.sa_handler == SIG_IGN) // NOLINT(performance-no-int-to-ptr)
      sigaction(SIGINT, &previous_, nullptr);
  }
  InterruptWatch(const InterruptWatch&) = delete;
  InterruptWatch& operator=(const InterruptWatch&) = delete;
  ~InterruptWatch() {
    sigaction(SIGINT, &previous_, nullptr);
    if (requested)
      std::raise(SIGINT);
  }

  static inline std::atomic<bool> requested = false;

private:
  struct sigaction previous_ = {};
};

Result launchWithoutGil(Device& device, const Module& module, Launch launch, const std::vector<Argument>& arguments,
                        bool interruptible) {
  const nb::gil_scoped_release release;
  std::optional<InterruptWatch> watch;
  if (interruptible) {
    watch.emplace();
    launch.interrupt = &InterruptWatch::requested;
  }
  return device.launch(module, launch, arguments);
}

/// Kernels print, and files hold, whatever bytes they like.
nb::str textOf(const std::string& bytes) {
  return nb::steal<nb::str>(PyUnicode_DecodeUTF8(bytes.data(), static_cast<Py_ssize_t>(bytes.size()), "replace"));
}

template <class Struct>
auto text(std::string Struct::*member) {
  return [member](const Struct& object) { return textOf(object.*member); };
}

auto extentSetter(std::optional<Extent> Launch::*member) {
  return [member](Launch& launch, const Triple& size) { launch.*member = Extent(size[0], size[1], size[2]); };
}

void bindModules(nb::module_& core) {
  nb::class_<Parameter>(core, "Parameter")
      .def_ro("name", &Parameter::name)
      .def_ro("type", &Parameter::type)
      .def_ro("size", &Parameter::size);
  nb::class_<Kernel>(core, "Kernel")
      .def_ro("symbol", &Kernel::symbol)
      .def_ro("name", &Kernel::name)
      .def_ro("parameters", &Kernel::parameters);
  nb::class_<Module>(core, "Module")
      .def_static("from_text", &Module::fromText)
      .def_static("from_file", &Module::fromFile)
      .def_static("from_cuda_file", &Module::fromCudaFile, nb::call_guard<nb::gil_scoped_release>())
      .def("arch", &Module::arch)
      .def("kernels", &Module::kernels)
      .def("kernel", &Module::kernel);
}

void bindResults(nb::module_& core) {
  nb::class_<Remark>(core, "Remark")
      .def_prop_ro("message", text(&Remark::message))
      .def_prop_ro("file", text(&Remark::file))
      .def_ro("line", &Remark::line);
  nb::class_<Finding>(core, "Finding")
      .def_ro("kind", &Finding::kind)
      .def_ro("rule", &Finding::rule)
      .def_ro("is_error", &Finding::isError)
      .def_prop_ro("message", text(&Finding::message))
      .def_ro("line", &Finding::line)
      .def_prop_ro("source_file", text(&Finding::sourceFile))
      .def_ro("source_line", &Finding::sourceLine)
      .def_prop_ro("kernel", text(&Finding::kernel))
      .def_ro("block", &Finding::block)
      .def_ro("warp", &Finding::warp)
      .def_ro("lanes", &Finding::lanes)
      .def_ro("count", &Finding::count)
      .def_ro("notes", &Finding::notes)
      .def_prop_ro("text", text(&Finding::text));
  nb::class_<Result>(core, "Result")
      .def_ro("completed", &Result::completed)
      .def_ro("findings", &Result::findings)
      .def_prop_ro("printed", text(&Result::printed))
      .def_prop_ro("diagnostics", text(&Result::diagnostics))
      .def_ro("decides_every_schedule", &Result::decidesEverySchedule)
      .def_ro("results_differ", &Result::resultsDiffer)
      .def_prop_ro("schedules", text(&Result::schedules));
}

void bindLaunches(nb::module_& core) {
  nb::class_<Buffer>(core, "Buffer")
      .def("size", &Buffer::size)
      .def("read",
           [](const Buffer& buffer) {
             const std::vector<char> bytes = buffer.read<char>();
             return nb::bytes(bytes.data(), bytes.size());
           })
      .def("write",
           [](const Buffer& buffer, const nb::bytes& bytes) { buffer.writeBytes(bytes.data(), bytes.size()); });
  nb::class_<Argument>(core, "Argument")
      .def_static("pointer", &Argument::pointer)
      .def_static("value", [](const nb::bytes& bytes) { return Argument::value(bytes.data(), bytes.size()); });
  nb::class_<Launch>(core, "Launch")
      .def(nb::init<>())
      .def("set_grid", extentSetter(&Launch::grid))
      .def("set_block", extentSetter(&Launch::block))
      .def("set_cluster", extentSetter(&Launch::cluster))
      .def_rw("kernel", &Launch::kernel)
      .def_rw("shared_bytes", &Launch::sharedBytes)
      .def_rw("checks", &Launch::checks)
      .def_rw("schedule", &Launch::schedule)
      .def_rw("seed", &Launch::seed)
      .def_rw("max_steps", &Launch::maxSteps)
      .def_rw("explore", &Launch::explore)
      .def_rw("explore_all", &Launch::exploreAll)
      .def_rw("max_executions", &Launch::maxExecutions)
      .def_rw("replay", &Launch::replay)
      .def_rw("trace", &Launch::trace);
  nb::class_<Device>(core, "Device")
      .def(nb::init<const std::string&>())
      .def("borrow",
           [](Device& device, const std::string& name, std::uintptr_t address, std::size_t size) {
             return device.borrow(name, reinterpret_cast<void*>(address), size); // NOLINT(performance-no-int-to-ptr)
           })
      .def("symbol", &Device::symbol)
      .def("launch", &launchWithoutGil)
      .def("set_check_options",
           [](Device& device, const std::vector<std::string>& suppress, bool keepGoing, bool strict) {
             device.setCheckOptions({.suppress = suppress, .keepGoing = keepGoing, .strict = strict});
           })
      .def("summary", &Device::summary)
      .def("write_report", &Device::writeReport)
      .def("write_sarif", &Device::writeSarif)
      .def("write_suppressions", &Device::writeSuppressions);
}

void bindPastesAndTraces(nb::module_& core) {
  nb::class_<Variable>(core, "Variable")
      .def(nb::init<std::string, std::string, std::size_t, std::vector<std::optional<std::uint64_t>>>())
      .def_ro("name", &Variable::name)
      .def_ro("type", &Variable::type)
      .def_ro("size", &Variable::size)
      .def_ro("bits", &Variable::bits);
  nb::class_<PasteResult, Result>(core, "PasteResult").def_ro("variables", &PasteResult::variables);
  core.def("run_paste", &runPaste, nb::call_guard<nb::gil_scoped_release>());

  nb::enum_<CompareBy>(core, "CompareBy")
      .value("step", CompareBy::Step)
      .value("thread", CompareBy::Thread)
      .value("result", CompareBy::Result);
  core.def("compare_traces", &compareTraces, nb::call_guard<nb::gil_scoped_release>());
  core.def("draw_trace", [](const std::string& path) { return textOf(drawTrace(path)); });
}

void bindExceptions(nb::module_& core) {
  static const nb::handle error = PyErr_NewException("ptxi.Error", nullptr, nullptr);
  static const nb::handle unsupported = PyErr_NewException("ptxi.UnsupportedError", error.ptr(), nullptr);
  core.attr("Error") = error;
  core.attr("UnsupportedError") = unsupported;
  nb::register_exception_translator([](const std::exception_ptr& thrown, void* /*payload*/) {
    try {
      std::rethrow_exception(thrown);
    } catch (const Exception& exception) {
      PyErr_SetObject((exception.unsupported() ? unsupported : error).ptr(),
                      textOf(exception.what()).attr("rstrip")().ptr());
    }
  });
}

} // namespace
} // namespace ptxi

NB_MODULE(_core, core) { // NOLINT(performance-unnecessary-value-param): the macro's signature.
  ptxi::bindExceptions(core);
  ptxi::bindModules(core);
  ptxi::bindResults(core);
  ptxi::bindLaunches(core);
  ptxi::bindPastesAndTraces(core);
}
