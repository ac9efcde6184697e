#include "schedule/adversarial/wording.h"

#include "machine/report.h"
#include "support/text.h"

#include <filesystem>

namespace ptxi::schedule {
namespace {

std::string describeSwitch(const machine::Choice& choice, machine::Warp& next) {
  const std::string from = next.started ? concat("went on from ", lineOf(*next.grid, *next.running().op)) : "began";
  if (choice.op != nullptr)
    return concat(nameOf(*choice.warp), " was held back before ", lineOf(*next.grid, *choice.op), ", and ",
                  nameOf(next), ' ', from, '.');
  return concat(nameOf(next), ' ', from, ", ahead of ", nameOf(*choice.candidates[choice.usual].warp), '.');
}

} // namespace

std::string nameOf(const machine::Warp& warp) {
  const ir::Dim3 at = warp.block->position;
  const ir::Dim3 size = warp.grid->size;
  const std::string block =
      size.volume() == size.x ? concat("block ", at.x) : concat("block (", at.x, ',', at.y, ',', at.z, ')');
  if (size.volume() == 1)
    return concat("warp ", warp.index);
  return warp.block->warps.size() == 1 ? block : concat("warp ", warp.index, " of ", block);
}

std::string lineOf(const machine::Grid& grid, const machine::Op& op) {
  const Note place = machine::noteAt(grid, op, "");
  if (place.sources.empty())
    return concat("line ", place.location.line);
  return concat(std::filesystem::path(place.sources.back().file).filename().string(), ':', place.sources.back().line);
}

std::string describeChoice(const machine::Choice& choice, std::size_t option) {
  using enum machine::Freedom;
  if (choice.describe)
    return choice.describe(option);
  const auto where = [&] { return concat(lineOf(*choice.warp->grid, *choice.op), " in ", nameOf(*choice.warp)); };
  switch (choice.freedom) {
  case Warp: return describeSwitch(choice, *choice.candidates[option].warp);
  case Join:
    return concat("the lanes that parted at ", where(),
                  " rejoined late. A bar.warp.sync makes them wait for each other.");
  case FirstLane:
    return concat("the lanes took their turns at the atomic at ", where(), " in another order than the ascending one.");
  case Completion: return concat("asynchronous work landed early, right after a step of ", nameOf(*choice.warp), '.');
  case Election: return concat("elect.sync at ", where(), " chose lane ", option, ", or the next one in its mask.");
  default:
    return concat("%warpid and %smid were ", option, " higher than the places of the warp and its block suggest.");
  }
}

} // namespace ptxi::schedule
