#include "trace/profile/profile.h"

#include "support/diagnostic.h"
#include "support/style.h"
#include "support/text.h"

#include <algorithm>
#include <array>
#include <map>

namespace ptxi::trace {
namespace {

constexpr std::size_t kLineWidth = 5;
constexpr std::size_t kIssuedWidth = 9;
constexpr std::size_t kLanesWidth = 7;

/// With one decimal, unless it is a whole number.
std::string averageOf(std::uint64_t sum, std::uint64_t count) {
  const std::uint64_t tenths = count == 0 ? 0 : (10 * sum + count / 2) / count;
  return count == 0 || sum % count == 0 ? concat(tenths / 10) : concat(tenths / 10, '.', tenths % 10);
}

std::string outOfIssues(std::uint64_t count, std::uint64_t issues) {
  return concat(count, " of ", counted(issues, "issue"));
}

std::string describeBanks(const Counts& counts) {
  return concat(counted(counts.sharedRequests, "request"), ", ",
                counts.bankConflicts == 0 ? "no bank conflict"
                                          : concat(counted(counts.bankConflicts, "bank conflict"), " (up to ",
                                                   counts.worstConflict, "-way)"));
}

std::string describeSectors(const Counts& counts) {
  return concat(counted(counts.globalRequests, "request"), ", ", counted(counts.sectors, "sector"),
                counts.sectors == counts.fewestSectors ? "" : concat(" (", counts.fewestSectors, " would do)"));
}

std::string describeJoin(const ProfiledInstruction& branch) {
  if (branch.joinLine == 0)
    return "; the lanes stay apart to the end of the function";
  return branch.joins != 0 ? concat("; rejoined at line ", branch.joinLine)
                           : concat("; the lanes did not rejoin at line ", branch.joinLine);
}

class ProfileText {
public:
  ProfileText(const Profile& profile, bool colour) : profile_(profile), colour_(colour) {}

  std::string render() {
    text_ = concat("\nprofile of ", quote(demangle(profile_.kernel)), " on ", profile_.arch, "\n\n");
    instructionTable();
    sourceTable();
    summary();
    return std::move(text_);
  }

private:
  enum Shade : std::uint8_t { Always, Sometimes, GuardedOff, Never };

  std::string_view glyph(Shade shade) const {
    constexpr std::array<std::string_view, 4> kBlocks = {"█", "▒", "-", "·"};
    constexpr std::array<std::string_view, 4> kPlain = {"#", "+", "-", "."};
    return (colour_ ? kBlocks : kPlain)[shade];
  }

  std::string strip(const Counts& counts) const {
    std::string lanes;
    for (unsigned lane = 0; lane < profile_.lanes; ++lane)
      lanes += glyph(hasLane(counts.everExecuted, lane) ? (hasLane(counts.everMissed, lane) ? Sometimes : Always)
                                                        : (hasLane(counts.everActive, lane) ? GuardedOff : Never));
    return styled(lanes, "34", colour_);
  }

  void heading(const std::string& place, std::string_view last) {
    std::string ruler;
    for (unsigned lane = 0; lane < profile_.lanes; lane += 8)
      ruler += leftAligned(concat(lane), 8);
    ruler.resize(profile_.lanes);
    const std::string line = concat(place, rightAligned("issued", kIssuedWidth), rightAligned("active", kLanesWidth),
                                    "  ", ruler, "  ", last);
    text_ += styled(line.substr(0, line.find_last_not_of(' ') + 1), "1", colour_) + '\n';
  }

  void row(const std::string& place, const Counts& counts, std::string_view last) {
    text_ += concat(printable(place), rightAligned(concat(counts.issued), kIssuedWidth),
                    rightAligned(averageOf(counts.activeLanes, counts.issued), kLanesWidth), "  ", strip(counts),
                    last.empty() ? "" : "  ", last, '\n');
  }

  /// What sets an instruction or a source line apart. What costs something stands out.
  std::string remarks(const Counts& counts, const std::string& join) const {
    std::string all;
    const auto remark = [&](bool applies, bool costly, const std::string& text) {
      if (applies)
        all += concat(all.empty() ? "" : " ", styled(concat('[', text, ']'), costly ? "1;31" : "32", colour_));
    };
    remark(counts.splits != 0, true,
           concat("DIVERGES in ", outOfIssues(counts.splits, counts.splits + counts.uniform), join));
    remark(counts.splits == 0 && counts.uniform != 0, false, "uniform branch");
    remark(counts.guardedOff != 0, false,
           concat("guard false for some lanes in ", counted(counts.guardedOff, "issue")));
    remark(counts.sharedRequests != 0, counts.bankConflicts != 0, "shared: " + describeBanks(counts));
    remark(counts.globalRequests != 0, counts.sectors != counts.fewestSectors, "global: " + describeSectors(counts));
    return all;
  }

  void instructionTable() {
    heading(rightAligned("line", kLineWidth), "instruction");
    const std::string indent(kLineWidth + kIssuedWidth + kLanesWidth + 2, ' ');
    for (const ProfiledInstruction& instruction : profile_.instructions) {
      row(rightAligned(concat(instruction.line), kLineWidth), instruction.counts, printable(instruction.text));
      if (const std::string more = remarks(instruction.counts, describeJoin(instruction)); !more.empty())
        text_ += concat(indent, more, '\n');
    }
  }

  void sourceTable() {
    struct Line {
      std::string place;
      Counts counts;
    };
    // With the length before the digits, the lines of a file sort as numbers.
    std::map<std::tuple<std::string, std::size_t, std::string>, Line> lines;
    std::size_t width = std::string_view("source").size();
    for (const ProfiledInstruction& instruction : profile_.instructions) {
      const std::string& place = instruction.source;
      if (place.empty())
        continue;
      Line& line = lines[{place.substr(0, place.rfind(':')), place.size(), place}];
      line.place = place;
      line.counts.add(instruction.counts);
      width = std::max(width, place.size());
    }
    if (lines.empty())
      return;
    text_ += '\n';
    heading(leftAligned("source", width), "");
    for (const auto& [key, line] : lines)
      row(leftAligned(line.place, width), line.counts, remarks(line.counts, ""));
  }

  void summary() {
    Counts total;
    unsigned divergent = 0;
    unsigned uniform = 0;
    unsigned guarded = 0;
    for (const ProfiledInstruction& instruction : profile_.instructions) {
      const Counts& counts = instruction.counts;
      total.add(counts);
      divergent += counts.splits != 0 ? 1 : 0;
      uniform += counts.splits == 0 && counts.uniform != 0 ? 1 : 0;
      guarded += counts.guardedOff != 0 ? 1 : 0;
    }
    const auto branches = [](unsigned count, std::string_view kind) {
      return concat(count == 0 ? "no" : concat(count), ' ', kind, count > 1 ? " branches" : " branch");
    };
    text_ += concat("\nlanes:    ", glyph(Always), " always executed  ", glyph(Sometimes), " sometimes  ",
                    glyph(GuardedOff), " guard always false  ", glyph(Never), " never active\n");
    text_ += concat("issued:   ", counted(total.issued, "warp instruction"), ", with ",
                    averageOf(total.activeLanes, total.issued), " of 32 lanes active on average\n");
    text_ += concat("branches: ", styled(branches(divergent, "divergent"), divergent == 0 ? "1;32" : "1;31", colour_),
                    divergent == 0 ? "" : concat(", which split a warp ", counted(total.splits, "time")), "; ",
                    branches(uniform, "uniform"), '\n');
    if (guarded != 0)
      text_ += concat("guards:   ", counted(guarded, "instruction"), " switched lanes off, which is not divergence\n");
    if (total.sharedRequests != 0)
      text_ += concat("shared:   ", describeBanks(total), '\n');
    if (total.globalRequests != 0)
      text_ += concat("global:   ", describeSectors(total), '\n');
    text_ += "These are counts of PTX, not cycles of machine code: ptxas may turn a short branch into predication.\n";
  }

  const Profile& profile_;
  bool colour_;
  std::string text_;
};

} // namespace

void Counts::add(const Counts& other) {
  issued += other.issued;
  activeLanes += other.activeLanes;
  everActive |= other.everActive;
  everExecuted |= other.everExecuted;
  everMissed |= other.everMissed;
  splits += other.splits;
  uniform += other.uniform;
  guardedOff += other.guardedOff;
  sharedRequests += other.sharedRequests;
  bankConflicts += other.bankConflicts;
  worstConflict = std::max(worstConflict, other.worstConflict);
  globalRequests += other.globalRequests;
  sectors += other.sectors;
  fewestSectors += other.fewestSectors;
}

std::string render(const Profile& profile, bool colour) { return ProfileText(profile, colour).render(); }

} // namespace ptxi::trace
