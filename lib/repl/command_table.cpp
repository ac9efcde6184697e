#include "assemble/matching/notation.h"
#include "repl/manual/manual.h"
#include "repl/repl.h"
#include "support/text.h"

namespace ptxi::repl {

std::span<const Repl::Command> Repl::commands() {
  // clang-format off
  static constexpr Command kCommands[] = {
      {"set", "NAME [TYPE] VALUES", "Give a variable its value in each lane", &Repl::doSet,
       ":set x 10                      one value for all lanes\n"
       ":set x s32 lane*4 - 7          an expression of lane, tid, variables and buffers\n"
       ":set x u32 1 2 3 ... 32        a value for each lane; ? is undefined\n"
       ":set x [1, 2, 3]               a list that repeats\n"
       ":set x f32 random(7)           also: edges, @dump.npy\n"
       ":set op \"max.s32\"              text, for an f-string or a \"C\" operand\n"
       ":set p src + 4*lane            an address; it counts bytes. generic(tile) is a generic one\n"
       ":set p f32[256]:iota           a new buffer, with each lane at its own element\n"
       ":set p shared u32[32]:0        the same in shared memory\n"},
      {"buffer", "NAME [shared] SPEC", "Make a buffer, with --arg's syntax: f32[256]:iota", &Repl::doBuffer,
       "An operand of that name is its address, and PTX may name it: [src+16].\n"
       "SPEC is TYPE[COUNT], TYPE[COUNT]:FILL, TYPE:1,2,3 or @FILE.npy; FILL is a value, iota or random.\n"
       "With replicas=N before SPEC, its N equal slices are the replicas that multimem accesses; multimem(NAME) is\n"
       "their address.\n"},
      {"mbarrier", "NAME [ARRIVALS]", "Make an initialised mbarrier in shared memory", &Repl::doMbarrier,
       "ARRIVALS is the number of threads unless you give it. NAME[4] makes four, and parity=1 one whose first phase\n"
       "has ended. ':print NAME' shows its fields.\n"},
      {"tensormap", "NAME BUFFER KEY=...", "Make a tensor map of a global buffer", &Repl::doTensorMap,
       ":tensormap map src dims=64,32 box=16,8\n"
       "Sizes count elements, the innermost first. The other keys are strides (in bytes), swizzle and fill=nan.\n"
       "'shared' after NAME puts the map there. ':print NAME' shows its fields.\n"},
      {"print", "[NAME] [as VIEW]", "Show variables, registers, memory or matrices", &Repl::doPrint,
       ":print h as f16x2              also: hex, bin, signed, unsigned, float, bf16x2, s8x4, e4m3, e5m2\n"
       ":print a[0..3] as u128         several variables as one number\n"
       ":print src[8..15]              memory; 'as u8' cuts it anew\n"
       ":print d as descriptor         the fields of a matrix descriptor; also: mbarrier, tensormap\n"
       ":print reg x                   the register, where a variable has the name too\n"
       ":print matrix [A]              the operands of the last mma, wgmma or ldmatrix, and who holds each element\n"
       ":print tmem[0..7] as f32       columns of tensor memory; ':print matrix' shows the sums of a tcgen05.mma\n"
       "? is undefined. In a predicate's strip, # is true and . is false.\n"},
      {"why", "NAME [LANE]", "Walk back through the steps that made a value", &Repl::doWhy,
       "It follows guards, shuffles and stores, last step first. LANE is 0 unless you give it.\n"
       "NAME may also be an element of a buffer: ':why out[5]'.\n"},
      {"explain", "[LANE]", "Draw how the last instruction moved lanes or bits", &Repl::doExplain,
       "It draws shfl, prmt, lop3, bfe, bfi, shf, selectors, and conversions and moves that pack.\n"},
      {"again", "", "Run the last code again, on the values as they are now", &Repl::doAgain, ""},
      {"undo", "", "Take back the last input", &Repl::doUndo, ""},
      {"reset", "", "Forget everything", &Repl::doReset, ""},
      {"arch", "[sm_NN | RULES.json]", "Show or choose the architecture", &Repl::doArch, ""},
      {"threads", "[N]", "Show or choose how many threads run the code", &Repl::doThreads,
       "They are one block. With more than 32, :warp chooses the warp that :why means.\n"},
      {"load", "FILE", "Read a script, a paste, a module or a .cu file", &Repl::doLoad, ""},
      {"save", "FILE", "Write a script that replays the session", &Repl::doSave, ""},
      {"export", "cuda FILE", "Write a program that repeats the last code on a GPU", &Repl::doExport, ""},
      {"run", "", "In a script, end one input before the next", &Repl::doRun, ""},
      {"launch", "[KERNEL] [OPTION...]", "Run a kernel of the loaded module", &Repl::doLaunch,
       "It takes the launch options of 'ptxi run': --grid, --block, --cluster, --shared, --arg, --symbol, --launch.\n"
       "--arg NAME passes a buffer that is already there.\n"},
      {"debug", "[KERNEL] [OPTION...]", "Launch it, paused before its first instruction", &Repl::doDebug,
       ":step, :continue and :break move on; :print, :why and :groups look; :stop abandons it.\n"},
      {"break", "[PLACE] [if COND]", "Pause at a line, label, function or FILE:LINE", &Repl::doBreak,
       ":break 40 if %r1 > 7           pause if that holds in some lane; also lane, warp, tid, block, threadIdx.x\n"
       ":break finding                 pause after each new finding that lets the kernel go on\n"},
      {"watch", "NAME", "Pause after a write to a register or to memory", &Repl::doWatch,
       "NAME is a register of the chosen warp, a buffer, a shared variable or an element such as out[3].\n"},
      {"delete", "[PLACE]", "Remove a breakpoint or a watch, or all", &Repl::doDelete, ""},
      {"step", "[N]", "Run the chosen warp's next instruction", &Repl::doStep, ""},
      {"next", "", "Run to the next source line, over calls", &Repl::doNext, ""},
      {"finish", "", "Run until the function returns", &Repl::doFinish, ""},
      {"continue", "", "Run to the next breakpoint", &Repl::doContinue, ""},
      {"list", "[PLACE | ptx]", "Show the lines around the warp's place, or another", &Repl::doList, ""},
      {"where", "", "Show the calls that led the warp here", &Repl::doWhere, ""},
      {"warp", "N [BLOCK]", "Choose the warp to step and to print", &Repl::doWarp, ""},
      {"groups", "[all]", "List lane groups, and what each waits for", &Repl::doGroups, ""},
      {"stop", "", "Abandon the paused kernel", &Repl::doStop, ""},
      {"help", "[COMMAND | OPCODE]", "Show this, or explain a command or an instruction", &Repl::doHelp,
       ":help shfl                     also with modifiers: ':help cp.async.bulk'\n"},
      {"quit", "", "Leave; so does Ctrl-D", &Repl::doQuit, ""},
  };
  // clang-format on
  return kCommands;
}

void Repl::doHelp(std::string_view arguments) {
  constexpr std::size_t kColumn = 30;
  // `set` is both a command and an instruction.
  const std::string instruction = describeInstruction(arguments);
  arguments.remove_prefix(arguments.starts_with(':') ? 1 : 0);
  std::string text;
  for (const Command& command : commands())
    if (arguments.empty() || command.name == arguments)
      text += concat(leftAligned(concat(':', command.name, ' ', command.arguments), kColumn), command.summary, '\n',
                     arguments.empty() || command.details.empty() ? "" : concat('\n', command.details));
  text += text.empty() || instruction.empty() ? instruction : '\n' + instruction;
  if (text.empty())
    throw Error(Status::Invalid, concat("there is no command or instruction ", quote(arguments),
                                        didYouMean(arguments, assemble::opcodes())));
  console_.text(arguments.empty()
                    ? "Paste an asm statement, lines of PTX or a whole module, and see what each lane gets.\n\n" + text
                    : text);
}

} // namespace ptxi::repl
