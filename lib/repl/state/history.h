#pragma once

#include "machine/observer.h"
#include "paste/snippet.h"
#include "repl/state/value.h"

namespace ptxi::repl {

/// On one line, and without its semicolon.
std::string instructionText(const ir::Module& module, const ir::Instruction& instruction);

/// What one run did in its first block, step by step, for :why and for matrices.
struct History {
  static constexpr std::size_t kMaxSteps = 20'000;
  /// Stands for the carry flag where a register's index does.
  static constexpr std::uint32_t kCarry = 0xffffffff;

  struct Write {
    std::uint32_t index = 0;
    ir::Type view = ir::Type::None;
    std::array<std::uint64_t, kWarpSize> bits{};
    LaneMask undefined = 0;
  };

  struct Touch {
    machine::AccessKind kind = machine::AccessKind::Load;
    std::uint32_t size = 0;
    LaneMask lanes = 0;
    std::string region;
    machine::Address base = 0;
    std::array<std::uint64_t, kWarpSize> offsets{};
  };

  struct Step {
    const ir::Instruction* instruction = nullptr;
    const ir::Function* function = nullptr;
    unsigned warp = 0;
    LaneMask active = 0;
    LaneMask executed = 0;
    bool readsCarry = false;
    std::vector<Write> writes;
    std::vector<Touch> touches;
    /// It is no instruction: `:set` wrote the register while the kernel was paused before this one.
    bool isByUser = false;

    const Write* writeTo(std::uint32_t index) const;
  };

  std::shared_ptr<const ir::Module> module;
  const ir::Function* entry = nullptr;
  std::shared_ptr<const paste::Snippet> snippet; ///< Null for a kernel.
  /// The part of the module's text that the user wrote.
  SourceRange userText = {0, 0xffffffff};
  /// What the entry's registers, and the carry flag, began with.
  Seeds seeds;
  /// For the generic address of each buffer, the record of the last run before this one that stored to it.
  std::map<machine::Address, std::size_t> earlierWriters;
  std::vector<Step> steps;
  bool isCutShort = false;

  std::string nameOf(const ir::Function& function, std::uint32_t index) const;
  /// `instructionText`, with operands by their own names; for generated code, its line of C.
  std::string textOf(const ir::Instruction& instruction) const;
  /// Whether a compiler made it from the paste's C.
  bool isGenerated(const ir::Instruction& instruction) const;
  /// Whether it only copies between a variable of compiled C and the compiler's register for it.
  bool isGlue(const ir::Instruction& instruction) const;
  /// What a register held in a thread before that step.
  Held valueBefore(std::size_t step, const ir::Function& function, std::uint32_t index, unsigned thread) const;
};

/// The best way to show a register that an instruction names as `operand`; its bits if the instruction does not say.
ir::Type viewOf(const ir::Operand& operand, ir::Type declared);

/// Fills a History.
class Recorder : public machine::Observer {
public:
  explicit Recorder(History& history) : history_(history) {}

  Interests interests() const override { return {.steps = true, .privateAccesses = true}; }
  void onStep(machine::Warp& warp, const machine::Step& step) override;
  void onResume(machine::Warp& warp, const machine::Party& party) override;
  void onAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                const machine::Footprint& footprint) override;
  void onAsyncAccess(machine::Warp& warp, const machine::Op& op, const machine::Access& access,
                     const machine::Footprint& footprint, const machine::AsyncTicket& /*ticket*/) override {
    onAccess(warp, op, access, footprint);
  }

private:
  bool records(const machine::Warp& warp);
  void record(const machine::Warp& warp, const machine::Op& op, const machine::Rows& rows, LaneMask active,
              LaneMask executed);

  History& history_;
  std::vector<History::Touch> touches_;
};

} // namespace ptxi::repl
