#pragma once

// The events of a trace as plain data. docs/reference/trace-format.md describes them, and fields.h gives their keys.

#include "ir/dim3.h"
#include "ir/type.h"
#include "support/lane_mask.h"

#include <array>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace ptxi::trace {

inline constexpr std::string_view kFormat = "ptxi-trace";
/// A new key leaves the version as it is. A new kind of event, or a new meaning, raises it.
inline constexpr unsigned kVersion = 1;

/// The bits of the widest register.
__extension__ using Bits = unsigned __int128;

/// A value for each of some lanes.
struct Row {
  LaneMask lanes = 0;
  unsigned digits = 8; ///< How many hex digits each is written with.
  std::array<Bits, kWarpSize> values{};

  void set(unsigned lane, Bits value) {
    lanes |= laneBit(lane);
    values[lane] = value;
  }
  bool has(unsigned lane) const { return hasLane(lanes, lane); }
  /// 0 for a lane that has no value.
  Bits operator[](unsigned lane) const { return has(lane) ? values[lane] : 0; }
  bool operator==(const Row& other) const;
};

/// A buffer or a variable, so that an address can be told as a name and an offset.
struct Region {
  std::string name;
  ir::Space space = ir::Space::Global;
  ir::Type type = ir::Type::B8;
  std::uint64_t address = 0;
  std::uint64_t size = 0;   ///< In bytes.
  unsigned line = 0;        ///< Of a variable's declaration.
  std::uint64_t digest = 0; ///< Of what a variable holds when the launch begins.

  bool contains(std::uint64_t at) const { return at - address < size; }
};

/// The banks of shared memory.
struct Banks {
  unsigned count = 32;
  unsigned bytes = 4; ///< The width of each.

  bool operator==(const Banks&) const = default;
};

/// Begins each launch of a program after the first, which the header describes.
struct Launch {
  static constexpr std::string_view kName = "launch";
  std::string kernel;
  std::string arch;
  ir::Dim3 grid;
  ir::Dim3 block;
  ir::Dim3 cluster;
  std::string file; ///< The name of the PTX file, without its folder.
  std::vector<Region> memory;
  Banks banks;

  const Region* regionAt(ir::Space space, std::uint64_t address) const;
};

/// The options that narrowed a trace, as they were given; empty for those that were not.
struct Selection {
  std::string blocks;
  std::string warps;
  std::string lines;
  std::string events;

  bool operator==(const Selection&) const = default;
};

/// Begins a trace.
struct Header {
  static constexpr std::string_view kName = "header";
  static constexpr std::string_view kGpu = "gpu";
  std::string format{kFormat};
  unsigned version = kVersion;
  Launch launch;
  /// Empty for the interpreter. A trace from `kGpu` has a step only where a thread wrote a register, and no accesses.
  /// It keeps the order of each thread's steps; how they are grouped into steps of a warp means nothing.
  std::string device;
  Selection filter;

  bool fromGpu() const { return device == kGpu; }
};

/// Some lines of the PTX file, for showing beside the steps. Comparisons ignore it.
struct Source {
  static constexpr std::string_view kName = "source";
  /// Lines of a CUDA or Python file that the PTX was compiled from.
  struct Origin {
    std::string file; ///< Without its folder, as in Step::source.
    unsigned line = 0;
    std::vector<std::string> lines;
  };
  unsigned line = 0; ///< The number of the first.
  std::vector<std::string> lines;
  Origin origin;
};

/// Who an event is about, and where they are.
struct Site {
  ir::Dim3 block{0, 0, 0};
  unsigned warp = 0;
  unsigned line = 0;
  LaneMask lanes = 0; ///< None for a finding or a printf that belongs to no known thread.
  /// How many steps the trace has up to and including this event. It is no key: the Reader counts it.
  std::uint64_t step = 0;
};

struct Write {
  std::string name;
  ir::Type type = ir::Type::None; ///< As the instruction sees the register.
  Row values;
  Row undefined; ///< The undefined bits of the lanes that have any.
  /// The value comes from a clock or from where the thread happens to run, so another run need not repeat it.
  bool unstable = false;
};

enum class AccessKind : std::uint8_t { Load, Store, Atomic };

std::string_view nameOf(AccessKind kind);

struct Access {
  AccessKind kind = AccessKind::Load;
  ir::Space space = ir::Space::Global; ///< Never generic: a generic address is given in the space that it leads to.
  unsigned size = 0;                   ///< In bytes, for each lane.
  Row addresses;

  bool operator==(const Access&) const = default;
};

/// Cells of tensor memory that an instruction reads or writes, within one quarter of its lanes.
struct TensorCells {
  AccessKind kind = AccessKind::Load;
  unsigned rank = 0; ///< Of the block that has them, within its cluster.
  unsigned quarter = 0;
  LaneMask lanes = 0;
  unsigned column = 0;
  unsigned columns = 0;
};

/// One instruction, issued once for the lanes `at.lanes` of a warp.
struct Step {
  static constexpr std::string_view kName = "step";
  Site at;
  std::string text;
  std::string source;    ///< "file.cu:12", from `.loc`.
  LaneMask executed = 0; ///< The lanes whose guard held.
  std::vector<Write> writes;
  std::vector<Access> accesses;
  std::vector<TensorCells> tensorMemory;
};

/// Lanes part at a branch or an indirect call.
struct Split {
  static constexpr std::string_view kName = "split";
  struct Arm {
    LaneMask lanes = 0;
    unsigned line = 0;
  };
  Site at;
  std::vector<Arm> arms;
  unsigned join = 0; ///< The line at which they are to meet again; 0 if there is none.
};

/// Lanes that had parted go on together.
struct Join {
  static constexpr std::string_view kName = "join";
  Site at;
};

/// Lanes stop until others have done something. Their next step ends the wait.
struct Wait {
  static constexpr std::string_view kName = "wait";
  static constexpr std::string_view kBarrier = "barrier";
  Site at;
  /// "barrier", "collective" or "condition". In End::waits, also "join", and "ready" for lanes that could run.
  std::string reason;
  std::string source;
  unsigned barrier = 0;
  LaneMask forLanes = 0;          ///< The lanes of the warp that have yet to come.
  std::vector<unsigned> forWarps; ///< The warps of the block that have yet to come to the barrier.
  unsigned missing = 0;           ///< How many more warps the barrier needs.
  std::string condition;          ///< Finishes the sentence "the lanes wait for ...".
};

struct Barrier {
  static constexpr std::string_view kName = "barrier";
  Site at;
  std::string action; ///< "arrive" or "release"
  unsigned id = 0;
};

struct Call {
  static constexpr std::string_view kName = "call";
  Site at;
  std::string function;
};

struct Return {
  static constexpr std::string_view kName = "return";
  Site at;
};

/// Threads end.
struct Exit {
  static constexpr std::string_view kName = "exit";
  Site at;
};

/// Asynchronous work begins or takes effect. Both events have the site of the instruction that issued it.
struct Async {
  static constexpr std::string_view kName = "async";
  Site at;
  std::string action;    ///< "issue" or "complete"
  std::uint64_t id = 0;  ///< Pairs the two.
  std::string operation; ///< The instruction's mnemonic.
  std::vector<Access> accesses;
  std::uint32_t mbarrier = 0; ///< The shared address of the one that it signals, if any.
  bool asyncProxy = false;    ///< Then its accesses are not those of the lanes, and meet no bank conflicts.
};

/// What one thread printed in one call.
struct Print {
  static constexpr std::string_view kName = "printf";
  Site at;
  std::string text;
  /// JSON holds only UTF-8. If the thread printed anything else, this has all that it printed, two hex digits a byte.
  std::string bytes;

  static Print of(const Site& at, std::string_view printed);
  std::string printed() const;
};

struct Finding {
  static constexpr std::string_view kName = "finding";
  struct Note {
    std::string message;
    unsigned line = 0;
    std::string source;
  };
  struct Memory {
    std::string name;
    ir::Space space = ir::Space::Generic; ///< Generic if the finding is about no memory.
    std::uint64_t size = 0;
  };
  Site at;
  std::string kind;
  std::string severity;
  std::string message;
  std::string rule;
  std::string source;
  /// The other instruction of a pair. It has lanes if it is the earlier access of a race.
  Site other;
  Memory memory;
  std::uint64_t offset = 0; ///< Of a race's first byte, within the memory.
  LaneMask culprits = 0;    ///< Lanes that should have taken part, or should not.
  std::vector<Note> notes;
};

/// The log of these threads on a GPU was full: their later steps are missing.
struct Overflow {
  static constexpr std::string_view kName = "overflow";
  Site at;
};

/// A run of the elements of a buffer, as the launch left them. The runs of a buffer follow each other in order.
struct BufferDump {
  static constexpr std::string_view kName = "buffer";
  /// A Row that is as long as it likes, and has no gaps.
  struct Elements {
    unsigned digits = 8;
    std::vector<std::uint64_t> values;
  };
  std::string name;
  ir::Type type = ir::Type::U8;
  std::uint64_t count = 0; ///< Of the whole buffer.
  std::uint64_t first = 0;
  Elements values;
  Elements undefined; ///< The undefined bits of each; empty if there are none.
};

/// A place where a replayed witness leaves the usual schedule.
struct Choice {
  Site at;                ///< It has no lanes if it concerns no single warp.
  std::uint64_t step = 0; ///< The number of the step that it shows in, from 1.
  std::string text;
};

/// Ends a trace. One that lacks it was cut short.
struct End {
  static constexpr std::string_view kName = "end";
  /// Why the last launch did not run to its end: "fault", "limit" or "interrupt". Empty if it did.
  std::string stopped;
  /// Where the lanes stood, if the launch hung, reached a limit or was interrupted. No filter applies to these two.
  std::vector<Wait> waits;
  std::vector<Choice> choices;
};

using Event = std::variant<Step, Header, Launch, Source, Split, Join, Wait, Barrier, Call, Return, Exit, Async, Print,
                           Finding, Overflow, BufferDump, End>;

std::string_view nameOf(const Event& event);
/// The names of all kinds of event, in the order of Event.
const std::vector<std::string_view>& eventNames();
/// An empty event of the kind with that name.
std::optional<Event> eventNamed(std::string_view name);

/// Null for the kinds that have none.
const Site* siteOf(const Event& event);
Site* siteOf(Event& event);
/// What a Header or a Launch begins; null for the other kinds.
const Launch* launchOf(const Event& event);

/// Takes the events of a trace in order, from its Header to its End.
class Sink {
public:
  virtual ~Sink() = default;
  virtual void write(const Event& event) = 0;
};

} // namespace ptxi::trace
