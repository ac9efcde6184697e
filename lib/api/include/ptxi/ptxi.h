// The public interface of ptxi. It needs C++17 and nothing but the standard library. See docs/guides/library.md.
//
//     ptxi::Device device("sm_75");
//     const ptxi::Buffer out = device.allocate<float>("out", 32);
//     const ptxi::Result result = device.launch(ptxi::Module::fromFile("k.ptx"), {}, {out, 2.5F});

#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#pragma GCC visibility push(default)

namespace ptxi {
inline namespace v1 {

/// Invalid PTX, a launch that cannot begin, a file that cannot be read. `what()` is what the command line would print.
/// What goes wrong inside a kernel is no exception, but a Finding.
class Exception : public std::runtime_error {
public:
  Exception(const std::string& text, bool unsupported) : std::runtime_error(text), unsupported_(unsupported) {}

  /// The input is valid, but outside the subset or past a limit.
  bool unsupported() const noexcept { return unsupported_; }

private:
  bool unsupported_;
};

struct Parameter {
  std::string name;
  std::string type; ///< As PTX declares it, without the dot: "u64", or "b8[24]" for a struct.
  std::size_t size = 0;
};

struct Kernel {
  std::string symbol;
  std::string name; ///< The symbol, demangled.
  std::vector<Parameter> parameters{};
};

/// Assembled and verified PTX. Copies are cheap, and any number of devices can run it. Its variables on a device are
/// freed once no copy of it, and no Buffer of one of them, is left.
class Module {
public:
  /// `name` stands for the file in messages.
  static Module fromText(const std::string& ptx, const std::string& name = "<string>");
  static Module fromFile(const std::string& path);
  /// Compiles the kernels of a .cu file with nvcc or clang, whose messages go to standard error.
  static Module fromCudaFile(const std::string& path, const std::string& arch = "sm_90a",
                             const std::vector<std::string>& flags = {});

  /// The architecture that `ptxi run` would choose for it.
  std::string arch() const;
  std::vector<Kernel> kernels() const;
  /// By any name that Launch::kernel takes.
  Kernel kernel(const std::string& name) const;

private:
  friend class Device;
  struct State;
  std::shared_ptr<const State> state_;
};

/// Memory of a device, which it keeps alive. Copies refer to the same memory, which is freed with the last of them.
class Buffer {
public:
  /// For a pointer inside a struct or inside another buffer. A kernel may keep such a pointer, so after this call the
  /// memory outlasts its handles until the device needs the room.
  std::uint64_t address() const;
  /// In bytes.
  std::size_t size() const;

  /// Both throw Exception if the bytes are not within the buffer.
  void readBytes(void* to, std::size_t count, std::size_t offset = 0) const;
  void writeBytes(const void* from, std::size_t count, std::size_t offset = 0) const;

  template <class T>
  std::vector<T> read() const {
    static_assert(std::is_trivially_copyable_v<T>);
    std::vector<T> elements(size() / sizeof(T));
    readBytes(elements.data(), elements.size() * sizeof(T));
    return elements;
  }

  template <class T>
  void write(const std::vector<T>& elements) const {
    static_assert(std::is_trivially_copyable_v<T>);
    writeBytes(elements.data(), elements.size() * sizeof(T));
  }

private:
  friend class Device;
  struct State;
  std::shared_ptr<const State> state_;
};

/// One parameter: a buffer, or a number or struct by value. Its size must be the parameter's, and a float must meet a
/// float.
class Argument {
public:
  Argument(const Buffer& buffer) : buffer_(buffer) {}

  template <class T>
  Argument(const T& value)
      : kind_(std::is_floating_point_v<T> ? Kind::Float : (std::is_integral_v<T> ? Kind::Integer : Kind::Bytes)),
        bytes_(reinterpret_cast<const std::uint8_t*>(&value), reinterpret_cast<const std::uint8_t*>(&value + 1)) {
    static_assert(std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>,
                  "a kernel cannot see the host's memory; pass a Buffer");
  }

  /// The address of a buffer's byte.
  static Argument pointer(const Buffer& buffer, std::size_t offset);
  /// A value whose size is not known at compile time.
  static Argument value(const void* bytes, std::size_t size);

private:
  friend class Device;
  enum class Kind : std::uint8_t { Bytes, Integer, Float };

  Argument() = default;

  std::optional<Buffer> buffer_;
  std::size_t offset_ = 0;
  Kind kind_ = Kind::Bytes;
  std::vector<std::uint8_t> bytes_;
};

struct Extent {
  Extent(std::uint32_t x = 1, std::uint32_t y = 1, std::uint32_t z = 1) : x(x), y(y), z(z) {}

  std::uint32_t x;
  std::uint32_t y;
  std::uint32_t z;
};

/// The members mean what the options of `ptxi run` do, and have the same defaults.
struct Launch {
  std::string kernel{};
  std::optional<Extent> grid{};
  std::optional<Extent> block{};
  std::optional<Extent> cluster{};
  std::uint32_t sharedBytes = 0;
  std::string checks = "all";
  /// Runs that random schedule instead of the default one.
  std::optional<std::uint64_t> seed{};
  std::optional<std::uint64_t> maxSteps{};
  /// A file to write a trace to.
  std::string trace{};
  /// "default", "reverse", "random" or "adversarial". If it is empty, `seed` decides.
  std::string schedule{};
  /// The launch ends soon after this becomes true. Another thread or a signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;
  std::optional<std::uint64_t> maxRaceMemory{};
  /// Afterwards, tries so many adversarial schedules on a copy of the memory; or with `exploreAll`, every execution.
  std::uint64_t explore = 0;
  bool exploreAll = false;
  std::optional<std::uint64_t> maxExecutions{};
  /// Repeats an execution, given the word that an exploration printed for it.
  std::string replay{};
};

/// A part of a finding's explanation. Its line is 0 if it has no place.
struct Remark {
  std::string message;
  std::string file;
  unsigned line = 0;
};

/// Something wrong with a kernel.
struct Finding {
  std::string kind;    ///< As in a report: "data-race", "out-of-bounds" and so on.
  bool isError = true; ///< Or else a warning.
  unsigned line = 0;   ///< In the PTX.
  std::string message;
  std::string rule{}; ///< The id that `ptxi explain` takes.
  /// The innermost line that the user wrote, if the module has line information.
  std::string sourceFile{};
  unsigned sourceLine = 0;

  /// These four say which threads made the mistake first. Bit i of `lanes` stands for lane i.
  std::string kernel{};
  std::array<std::uint32_t, 3> block{};
  unsigned warp = 0;
  std::uint32_t lanes = 0;
  std::uint64_t count = 1;
  std::vector<Remark> notes{};
  std::string text{}; ///< All of it, as the command line would print it.
};

/// Which findings count, for all the launches of a device. The members mean what the options of `ptxi run` do.
struct CheckOptions {
  std::vector<std::string> suppress{}; ///< Paths of suppression files.
  std::vector<std::string> checkKernels{};
  std::optional<std::uint64_t> checkLaunches{};
  bool keepGoing = false;
  bool strict = false;
};

struct Result {
  /// False if a fault or a limit ended the launch.
  bool completed = false;
  std::vector<Finding> findings;
  /// The kernel's printf text.
  std::string printed;
  /// The findings in full and the cause of an early end, as the command line would print them.
  std::string diagnostics;
  /// Whether every schedule would have given this result.
  bool decidesEverySchedule = false;
  /// Whether an exploration met another result.
  bool resultsDiffer = false;
  /// What the exploration found, or else why the run does not decide every schedule, as the command line would say it.
  std::string schedules{};

  /// It ran to its end with no error finding.
  bool ok() const;
};

/// A simulated GPU. Its memory, and the variables of the modules that it has run, last from one launch to the next.
/// One thread may use a device at a time; different devices are independent. Copies refer to the same device.
class Device {
public:
  /// `arch` is a name such as "sm_75", or the path of a rules file.
  explicit Device(const std::string& arch = "sm_90a", std::uint64_t maxMemory = std::uint64_t{4} << 30);

  /// Undefined until it is written. Findings and traces call it `name`.
  Buffer allocateBytes(const std::string& name, std::size_t size);

  template <class T>
  Buffer allocate(const std::string& name, std::size_t count) {
    return allocateBytes(name, count > SIZE_MAX / sizeof(T) ? SIZE_MAX : count * sizeof(T));
  }

  template <class T>
  Buffer upload(const std::string& name, const std::vector<T>& elements) {
    Buffer buffer = allocate<T>(name, elements.size());
    buffer.write(elements);
    return buffer;
  }

  /// Lets kernels work on the caller's memory, which must outlive the buffer. All of it counts as defined.
  Buffer borrow(const std::string& name, void* bytes, std::size_t size);

  /// A .global or .const variable of the module, on this device.
  Buffer symbol(const Module& module, const std::string& name);

  Result launch(const Module& module, const Launch& launch, const std::vector<Argument>& arguments = {});

  /// Applies to later launches, which `checkLaunches` counts afresh.
  void setCheckOptions(const CheckOptions& options);

  /// These cover all the launches so far, with each mistake once. The summary is a line such as "2 errors, 1 warning".
  std::string summary() const;
  void writeReport(const std::string& path) const;
  void writeSarif(const std::string& path) const;
  void writeSuppressions(const std::string& path) const;

private:
  struct State;
  std::shared_ptr<State> state_;
};

/// An operand or a register of a paste, with its bits in each thread. They are absent where it is undefined.
struct Variable {
  std::string name;
  std::string type; ///< Such as "u32", "f16x2" or "pred".
  std::size_t size = 0;
  std::vector<std::optional<std::uint64_t>> bits{};
};

struct PasteResult : Result {
  /// All those of up to 64 bits.
  std::vector<Variable> variables;
};

/// Runs inline asm or lines of PTX in one block, as the REPL would. An input that is not given gets the REPL's default.
PasteResult runPaste(const std::string& text, const std::vector<Variable>& inputs = {}, unsigned threads = 32,
                     const std::string& arch = "sm_90a");

enum class CompareBy : std::uint8_t { Step, Thread, Result };

/// What `ptxi diff` would say of the first difference between two trace files; nothing if they are the same.
std::optional<std::string> compareTraces(const std::string& a, const std::string& b, CompareBy by = CompareBy::Step);

/// The page that `ptxi view` would write for a trace file.
std::string drawTrace(const std::string& path);

} // namespace v1
} // namespace ptxi

#pragma GCC visibility pop
