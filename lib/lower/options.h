#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <string_view>

namespace ptxi::lower {

/// An optimisation that lowering may apply. None changes a result, a finding or the order of the warps.
enum class Pass : std::uint8_t {
  Vectorise,         ///< Computes all lanes at once with the host's vector and floating-point instructions.
  Hoist,             ///< Computes once what is the same for every warp or for every block.
  PackRows,          ///< Lets short-lived registers share storage.
  Refine,            ///< Specialises handlers for the places that their operands have been given.
  CacheRegions,      ///< Lets each memory instruction try the region that it touched last.
  BasicBlocks,       ///< Issues straight-line code with no checks between its ops.
  Superinstructions, ///< Fuses common pairs of dependent ops within a basic block.
  NativeCode,        ///< Generates the host's instructions for runs of arithmetic within a basic block.
};

/// In the order of Pass.
inline constexpr std::array<std::string_view, 8> kPassNames = {
    "vectorise", "hoist", "pack-rows", "refine", "cache-regions", "basic-blocks", "superinstructions", "native-code"};

class Passes {
public:
  static constexpr Passes none() { return Passes(0); }
  static constexpr Passes all() { return Passes((1U << kPassNames.size()) - 1); }
  /// Reads "all", "none", or names with commas between them. Throws Error.
  static Passes parse(std::string_view text);
  /// Reads the environment variable PTXI_PASSES; without it, all passes are on. Throws Error.
  static Passes fromEnvironment();

  constexpr bool has(Pass pass) const { return (bits_ & bitOf(pass)) != 0; }
  constexpr Passes with(Pass pass) const { return Passes(bits_ | bitOf(pass)); }
  constexpr Passes without(Pass pass) const { return Passes(bits_ & ~bitOf(pass)); }
  constexpr auto operator<=>(const Passes&) const = default;

private:
  constexpr explicit Passes(unsigned bits) : bits_(bits) {}
  static constexpr unsigned bitOf(Pass pass) { return 1U << static_cast<unsigned>(pass); }

  unsigned bits_;
};

/// How closely a launch is watched, which decides what the passes may leave out.
enum class Instrumentation : std::uint8_t {
  None,
  Checks, ///< Definedness is tracked, or an observer listens.
  Debug,  ///< Registers are also read from outside, even before their first write and after their last use.
};

struct Options {
  Instrumentation instrumentation = Instrumentation::Checks;
  Passes passes = Passes::all();

  auto operator<=>(const Options&) const = default;
};

} // namespace ptxi::lower
