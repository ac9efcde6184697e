#include "assemble/wrapping.h"

#include "support/comments.h"
#include "support/setting.h"
#include "support/text.h"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <set>

namespace ptxi::assemble {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// In UTF-8: the no-break spaces, the en, em and thin ones, the invisible ones, and that of CJK text.
constexpr std::string_view kOddSpaces[] = {"\xc2\xa0",     "\xe2\x80\x87", "\xe2\x80\xaf",
                                           "\xe2\x80\x82", "\xe2\x80\x83", "\xe2\x80\x89",
                                           "\xe2\x80\x8b", "\xef\xbb\xbf", "\xe3\x80\x80"};

/// The lines that begin with `start` after any indentation, from there on.
std::vector<std::string_view> linesBeginning(std::string_view text, std::string_view start) {
  std::vector<std::string_view> lines;
  for (std::size_t at = text.find(start); at != kNowhere;) {
    const std::size_t before = at == 0 ? kNowhere : text.find_last_not_of(" \t", at - 1);
    const std::size_t end = std::min(text.find('\n', at), text.size());
    if (before == kNowhere || text[before] == '\n')
      lines.push_back(text.substr(at, end - at));
    at = text.find(start, end);
  }
  return lines;
}

const char* endOf(std::string_view text) { return text.data() + text.size(); }

/// One module of several.
struct Part {
  std::string_view text;
  unsigned sm = 0;
  std::string_view suffix;
  std::set<std::string_view> kernels;

  /// The newest target up to sm_90 comes first, and after all of those the oldest of the later ones. Of two with one
  /// number, that with a suffix has more instructions.
  std::pair<int, bool> preference() const {
    return {sm <= 90 ? static_cast<int>(sm) : -static_cast<int>(sm), !suffix.empty()};
  }
};

Part describePart(std::string_view text) {
  Part part{text};
  if (const auto targets = linesBeginning(text, ".target"); !targets.empty()) {
    llvm::StringRef name = llvm::StringRef(targets[0]).split('_').second;
    if (!name.consumeInteger(10, part.sm))
      part.suffix = name.take_while(llvm::isAlpha);
  }
  constexpr std::string_view kEntry = ".entry ";
  for (std::size_t at = text.find(kEntry); at != kNowhere; at = text.find(kEntry, at + 1))
    part.kernels.insert(llvm::StringRef(text.substr(at + kEntry.size())).take_until([](char c) {
      return c == '(' || llvm::isSpace(c);
    }));
  return part;
}

class Unwrapper {
public:
  explicit Unwrapper(std::shared_ptr<const SourceFile> source)
      : result_{std::move(source)}, text_(result_.source->text()) {}

  Unwrapped run() {
    if (mentions(text_, "```") || mentions(text_, "~~~") || mentions(text_, "Fatbin "))
      makeCopies();
    blankOddSpaces();
    const bool fenced = blankMarkdown();
    result_.isDump = blankBanners();
    blankLineMarkers();
    result_.severalModules = fenced || result_.isDump;
    if (result_.severalModules)
      blankRepeatedModules();
    if (changed_) {
      const SourceRange whole{0, static_cast<std::uint32_t>(copy_.size())};
      result_.source =
          std::make_shared<SourceFile>(result_.source, std::move(copy_), std::vector<SourceFile::Piece>{{0, whole}});
    }
    return std::move(result_);
  }

private:
  /// Views from before the first change point into the original, later ones into the code.
  std::uint32_t offsetOf(const char* place) const {
    const std::string_view original = result_.source->text();
    const bool inOriginal = !std::less<>()(place, original.data()) && !std::less<>()(endOf(original), place);
    return place - (inOriginal ? original.data() : code_.data());
  }

  /// Plain PTX, which may be very long, is searched in place.
  void makeCopies() {
    if (!copy_.empty())
      return;
    copy_ = text_;
    text_ = code_ = blankComments(text_);
  }

  void blank(std::size_t from, std::size_t to) {
    makeCopies();
    changed_ = true;
    for (std::size_t at = from; at < to; ++at)
      copy_[at] = code_[at] = copy_[at] == '\n' ? '\n' : ' ';
  }
  void blank(std::string_view part) { blank(offsetOf(part.data()), offsetOf(endOf(part))); }

  void blankOddSpaces() {
    if (std::ranges::none_of(std::string_view("\xc2\xe2\xef\xe3"),
                             [&](char lead) { return text_.find(lead) != kNowhere; }))
      return;
    bool inString = false; // A path may hold any character.
    for (std::size_t at = 0; at < text_.size(); ++at) {
      inString = text_[at] == '"' ? !inString : inString && text_[at] != '\n';
      if ((text_[at] & 0x80) != 0 && !inString)
        for (const std::string_view space : kOddSpaces)
          if (text_.substr(at).starts_with(space))
            blank(at, at + space.size());
    }
  }

  /// Keeps the fenced blocks: those marked `ptx` if there are any.
  bool blankMarkdown() {
    std::vector<std::string_view> fences = linesBeginning(text_, "```");
    if (fences.empty())
      fences = linesBeginning(text_, "~~~");
    if (fences.empty())
      return false;
    // PTX before the first fence means that the opening one was not copied.
    const std::string_view before = text_.substr(0, offsetOf(fences[0].data()));
    if (!linesBeginning(before, ".version").empty() || trim(text_.substr(offsetOf(endOf(fences[0])))).empty()) {
      std::ranges::for_each(fences, [&](std::string_view fence) { blank(fence); });
      return false;
    }
    const auto isPtx = [](std::string_view fence) {
      return llvm::StringRef(fence).ltrim("`~").trim().equals_insensitive("ptx");
    };
    const bool anyMarked = std::ranges::any_of(fences, isPtx);
    std::vector<std::pair<std::size_t, std::size_t>> kept;
    for (std::size_t i = 0; i < fences.size(); i += 2)
      if (!anyMarked || isPtx(fences[i]))
        kept.emplace_back(offsetOf(endOf(fences[i])),
                          i + 1 < fences.size() ? offsetOf(fences[i + 1].data()) : text_.size());
    std::size_t from = 0;
    for (const auto& [begin, end] : kept)
      blank(std::exchange(from, end), begin);
    blank(from, text_.size());
    return true;
  }

  /// Each of cuobjdump's banners runs to the next banner or to a `.version`. Under -G, the debug information of an ELF
  /// file has a copy of the PTX, which does not count.
  bool blankBanners() {
    const std::vector<std::string_view> banners = linesBeginning(text_, "Fatbin ");
    for (std::size_t i = 0; i < banners.size(); ++i) {
      const std::string_view section(
          banners[i].data(), i + 1 < banners.size() ? banners[i + 1].data()
                                                    : banners[i].data() + (text_.size() - offsetOf(banners[i].data())));
      const std::vector<std::string_view> versions = linesBeginning(section, ".version");
      const bool isPtx = !versions.empty() && !banners[i].starts_with("Fatbin elf");
      blank(isPtx ? std::string_view(section.data(), versions[0].data()) : section);
    }
    if (!banners.empty())
      for (const std::string_view member : linesBeginning(text_, "member "))
        blank(member);
    return !banners.empty();
  }

  /// `#line 7 "k.ptx"` and `# 7 "k.ptx"`. Places stay those of the file that was read.
  void blankLineMarkers() {
    for (const std::string_view line : linesBeginning(text_, "#")) {
      llvm::StringRef rest = llvm::StringRef(line).drop_front().ltrim();
      rest.consume_front("line");
      rest = rest.ltrim();
      if (!rest.empty() && llvm::isDigit(rest[0]) && !mentions(line, "*/"))
        blank(line);
    }
  }

  /// A program holds each module once for each architecture that it was compiled for.
  void blankRepeatedModules() {
    const std::vector<std::string_view> versions = linesBeginning(text_, ".version");
    std::vector<Part> parts;
    for (std::size_t i = 0; i < versions.size(); ++i)
      parts.push_back(
          describePart({versions[i].data(), i + 1 < versions.size() ? versions[i + 1].data() : endOf(text_)}));
    std::ranges::stable_sort(parts, std::greater<>(), &Part::preference);
    std::set<std::string_view> kernels;
    std::set<std::string> targets;
    for (const Part& part : parts) {
      if (!part.kernels.empty() &&
          std::ranges::all_of(part.kernels, [&](auto name) { return kernels.contains(name); })) {
        targets.insert(concat("sm_", part.sm, part.suffix));
        blank(part.text);
      } else {
        kernels.insert(part.kernels.begin(), part.kernels.end());
      }
    }
    if (!targets.empty())
      result_.notes.push_back(
          {Severity::Note,
           {.file = result_.source->name()},
           concat("skipping the PTX for ", listed(std::vector(targets.begin(), targets.end()), "and"),
                  ", which repeats kernels that another module has")});
  }

  Unwrapped result_;
  std::string_view text_; ///< What is searched: the original, or the code once there are copies.
  std::string copy_;      ///< What is assembled.
  std::string code_;      ///< The copy without its comments.
  bool changed_ = false;
};

} // namespace

Unwrapped unwrap(std::shared_ptr<const SourceFile> source) { return Unwrapper(std::move(source)).run(); }

Note adviseOnForeignText(std::string_view whole) {
  const std::string code = blankComments(whole);
  const std::string_view text = code;
  if (text.starts_with("\177ELF") || text.starts_with("\x50\xed\x55\xba"))
    return {.message =
                "this is a compiled file; 'cuobjdump -ptx FILE' prints the PTX in it, and 'ptxi exec' runs a program"};
  if (mentions(text, "\"kernel\":") || mentions(text, "\"args\":"))
    return {.message = "this looks like JSON", .setting = Setting::LaunchFile};
  if (mentions(text, ".headerflags"))
    return {.message = "this looks like SASS, which ptxi does not run; 'cuobjdump -ptx FILE' and 'nvcc -ptx' give PTX"};
  const bool demangled = mentions(text, ")_param_0");
  const bool filtered = mentions(text, "_param_0") && !mentions(text, ".version");
  if (demangled || filtered)
    return {.message =
                concat("this looks like Compiler Explorer's output; copy it again with ",
                       filtered ? "the filter 'Directives' off, which hides the header and the .reg lines" : "",
                       filtered && demangled ? ", and with " : "", demangled ? "'Demangle identifiers' off" : "")};
  if (mentions(text, ".version"))
    return {};
  if (mentions(text, "__global__"))
    return {.message =
                "this looks like CUDA C++; 'ptxi run FILE.cu' compiles and runs it, and 'nvcc -ptx' gives its PTX"};
  if (mentions(text, "asm(") || mentions(text, "asm volatile"))
    return {.message = "this looks like an asm statement; paste it into 'ptxi repl'"};
  return {};
}

} // namespace ptxi::assemble
