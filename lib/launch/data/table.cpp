#include "launch/data/table.h"

#include "launch/data/values.h"
#include "support/diagnostic.h"
#include "support/encoding.h"
#include "support/text.h"

#include <llvm/ADT/SmallVector.h>
#include <llvm/ADT/StringExtras.h>

#include <algorithm>
#include <functional>
#include <map>

namespace ptxi::launch {
namespace {

using Cell = std::string_view;
using Row = std::span<const Cell>;

constexpr std::string_view kDigits = "0123456789";
constexpr std::size_t kNowhere = std::string_view::npos;

bool isNumeral(llvm::StringRef word) {
  double number = 0;
  return !word.empty() && llvm::to_float(word, number);
}

bool isDigits(Cell cell) { return !cell.empty() && cell.find_first_not_of(kDigits) == kNowhere; }
bool isBareInteger(Cell cell) { return isDigits(cell.substr(cell.starts_with('-') ? 1 : 0)); }
bool isWrittenAsFloat(Cell cell) { return cell.find_first_of(".eE") != kNowhere; }

bool isColumnName(Cell cell) {
  return !cell.empty() && (llvm::isAlpha(cell[0]) || cell[0] == '_') && !isNumeral(cell) &&
         !isAnyOf(llvm::StringRef(cell).lower(), {"true", "false", "na", "n/a", "null", "none"});
}

/// Whether the cells count up by one from `first`.
bool countsFrom(unsigned first, Row cells) {
  return std::ranges::all_of(cells, [&](Cell cell) { return cell == std::to_string(first++); });
}

class TableReader {
public:
  TableReader(const SourceFile& file, ir::Type type, bool isSpreadsheet)
      : file_(file), type_(type), isSpreadsheet_(isSpreadsheet),
        hasPunctuation_(file.text().find_first_of(",;") != kNowhere) {}

  std::vector<std::uint64_t> read() {
    splitIntoRows();
    if (rows_.empty())
      return {};
    checkEmptyCells();
    dropHeader();
    parse(rows_[0][0]); // A title's words would otherwise be blamed on their separators.
    checkSeparators();
    std::vector<std::uint64_t> elements;
    for (const Row row : rows_)
      for (const Cell cell : row)
        if (!cell.empty())
          elements.push_back(parse(cell));
    checkDecimalCommas();
    checkNumberedLines();
    if (isSpreadsheet_ && blankRow_ && std::ranges::all_of(rows_, [](Row row) { return row.size() == 1; }))
      refuse(*blankRow_, "this cell is empty; write its value, or remove the line");
    return elements;
  }

private:
  [[noreturn]] void refuse(Cell place, std::string message) const {
    throw Error(Status::Invalid, std::move(message), file_.locate(rangeWithin(file_.text(), place)));
  }

  [[noreturn]] void refuseComma(Cell first, Cell last) const {
    const Cell both(first.data(), last.data() + last.size() - first.data());
    refuse(both, concat(quote(both), " may be one number with a decimal comma or a thousands separator; write numbers "
                                     "as in 1234.5, with one kind of separator between them"));
  }

  void splitIntoRows() {
    std::vector<std::size_t> ends;
    std::size_t gaps = 0;
    std::optional<Cell> blank;
    for (const std::string_view line : split(file_.text(), '\n')) {
      // NumPy writes its header as a comment, and Excel may name its separator.
      if (trim(line).starts_with("# ") || trim(line) == "#" || line.starts_with("sep=") || line.starts_with("```"))
        continue;
      if (line.find_first_not_of(" \t,;") == kNowhere) {
        blank = ends.empty() || !line.empty() ? std::nullopt : std::optional(line);
        continue;
      }
      if (blank && gaps++ == 0)
        blankRow_ = blank;
      blank.reset();
      splitIntoCells(line);
      ends.push_back(cells_.size());
    }
    if (gaps > 1 && gaps + 1 == ends.size())
      blankRow_.reset(); // Python's csv module doubles every line end on Windows.
    for (std::size_t begin = 0; const std::size_t end : ends) {
      rows_.push_back(Row(cells_).subspan(begin, end - begin));
      begin = end;
    }
  }

  void splitIntoCells(std::string_view line) {
    // Outside a spreadsheet's file, tabs may only line the columns up.
    const std::string_view separators = isSpreadsheet_ && !hasPunctuation_ ? "\t" : ",;";
    const bool isDelimited = line.find_first_of(separators) != kNowhere;
    while (true) {
      const std::size_t opening = line.find_first_not_of(' ');
      const std::size_t closing = opening != kNowhere && line[opening] == '"' ? line.find('"', opening + 1) : kNowhere;
      const std::size_t end = line.find_first_of(separators, closing == kNowhere ? 0 : closing);
      addCells(line.substr(0, end), isDelimited);
      if (end == kNowhere)
        return;
      line.remove_prefix(end + 1);
    }
  }

  /// White space parts numbers too, but not the words of a name such as "time (s)".
  void addCells(std::string_view padded, bool isDelimited) {
    const std::string_view field = trim(padded);
    llvm::SmallVector<llvm::StringRef> words;
    llvm::SplitString(field, words, " \t");
    if (field.empty())
      cells_.push_back(padded.substr(0, 0));
    else if (field.front() == '"' && field.find('"', 1) == field.size() - 1)
      cells_.push_back(trim(field.substr(1, field.size() - 2)));
    else if (isDelimited && isColumnName(words.front()))
      cells_.push_back(field);
    else
      cells_.insert(cells_.end(), words.begin(), words.end());
  }

  static std::string_view between(Cell left, Cell right) {
    return {left.data() + left.size(), static_cast<std::size_t>(right.data() - left.data()) - left.size()};
  }

  /// Where two kinds of separator are in use, one of them may stand inside the numbers.
  void checkSeparators() const {
    const Cell* beforeComma = nullptr;
    const Cell* beforeGroup = nullptr;
    bool hasOtherThanCommas = false;
    bool hasOtherThanSpaces = false;
    for (const Row row : rows_)
      for (const Cell& cell : row.first(row.size() - 1)) {
        const Cell next = (&cell)[1];
        const std::string_view gap = between(cell, next);
        hasOtherThanCommas |= !mentions(gap, ",");
        hasOtherThanSpaces |= gap.find_first_not_of(' ') != kNowhere;
        if (beforeComma == nullptr && gap == "," && isNumeral(cell) && !next.empty() && llvm::isDigit(next[0]))
          beforeComma = &cell;
        if (beforeGroup == nullptr && gap == " " && isBareInteger(cell) &&
            std::min(next.find_first_not_of(kDigits), next.size()) == 3)
          beforeGroup = &cell;
      }
    if (beforeComma != nullptr && hasOtherThanCommas)
      refuseComma(beforeComma[0], beforeComma[1]);
    if (beforeGroup != nullptr && hasOtherThanSpaces)
      refuseComma(beforeGroup[0], beforeGroup[1]);
  }

  std::vector<Cell> firstColumn() const {
    std::vector<Cell> column(rows_.size());
    std::ranges::transform(rows_, column.begin(), [](Row row) { return row.front(); });
    return column;
  }

  void dropHeader() {
    const Row header = rows_.front();
    if (rows_.size() < 2 || header.size() != rows_[1].size())
      return;
    if (!std::ranges::all_of(header, [](Cell cell) { return cell.empty() || isColumnName(cell); }))
      return;
    rows_.erase(rows_.begin());
    const std::vector<Cell> column = firstColumn();
    if (header.size() > 1 &&
        (isAnyOf(llvm::StringRef(header[0]).lower(), {"id", "idx", "index", "row", "unnamed: 0"}) ||
         (column.size() > 1 && (countsFrom(0, column) || countsFrom(1, column)))))
      refuse(header[0], "the first column looks like an index; remove it (in pandas, index=False), or if it is data, "
                        "remove the header");
  }

  /// A separator may end a line, as in a C initialiser, unless a row of that length has a value there.
  void checkEmptyCells() const {
    const auto filledLength = [](Row row) -> std::size_t {
      return row.rend() - std::find_if_not(row.rbegin(), row.rend(), std::mem_fn(&Cell::empty));
    };
    std::map<std::size_t, std::size_t> fullest;
    for (const Row row : rows_)
      fullest[row.size()] = std::max({fullest[row.size()], filledLength(row), std::size_t{1}});
    for (const Row row : rows_)
      for (const Cell cell : row.first(fullest[row.size()]))
        if (cell.empty())
          refuse(cell, cell.data() == cells_[0].data()
                           ? "this cell is empty, as it is where a header meets an index column; write the data alone "
                             "(in pandas, header=False and index=False)"
                           : "this cell is empty; write its value, such as 0 or nan");
  }

  std::uint64_t parse(Cell cell) const {
    if (mentions(cell, ","))
      refuseComma(cell, cell);
    try {
      return parseValue(type_, cell);
    } catch (const Error& error) {
      const bool isOnTop = cell.data() <= rows_.front().back().data() && !isNumeral(cell) && rows_.size() > 1;
      refuse(cell, error.diagnostics().front().message +
                       (isOnTop ? "; if this line is a title or a header, remove it or begin it with '# '"
                                : "; expected only numbers, between commas, semicolons or white space"));
    }
  }

  /// One column of numbers with commas in them looks like two columns of integers, but for details that those lack.
  void checkDecimalCommas() const {
    const auto mayBeOneNumber = [](Row row) {
      return isBareInteger(row[0]) && (row[0].size() == 1 || row[0][0] != '0') &&
             (row.size() == 1 || (row.size() == 2 && isDigits(row[1]) && between(row[0], row[1]) == ","));
    };
    if (!std::ranges::all_of(rows_, mayBeOneNumber))
      return;
    const bool allBelowOne = rows_.size() > 1 && std::ranges::all_of(rows_, [](Row row) { return row[0] == "0"; });
    for (bool followsWhole = false; const Row row : rows_) {
      if (row.size() == 2 && (followsWhole || row[0] == "-0" ||
                              (row[1].size() > 1 && (row[1][0] == '0' || (allBelowOne && ir::isFloat(type_))))))
        refuseComma(row[0], row[1]);
      followsWhole |= row.size() == 1;
    }
  }

  /// pandas numbers its rows and columns unless it is told not to. Those integers stand out only among floats.
  void checkNumberedLines() const {
    const std::size_t columns = rows_.front().size();
    if (rows_.size() < 2 || std::ranges::any_of(rows_, [&](Row row) { return row.size() != columns; }))
      return;
    const auto standOut = [&](std::size_t integers, std::size_t firstRow, std::size_t firstColumn) {
      constexpr std::size_t kLongerThanTyped = 10;
      bool isSure = integers > 2;
      for (const Row row : std::span(rows_).subspan(firstRow))
        for (const Cell cell : row.subspan(firstColumn)) {
          if (!isWrittenAsFloat(cell))
            return false;
          isSure |= cell.ends_with(".0") || cell.size() >= kLongerThanTyped;
        }
      return isSure;
    };
    if (countsFrom(0, rows_.front()) && standOut(columns, 1, 0))
      refuse(rows_[0][0], "the first line looks like a header that numbers the columns; remove it (in pandas, "
                          "header=False), or if it is data, write 0.0");
    const std::vector<Cell> column = firstColumn();
    if (columns > 1 && (countsFrom(0, column) || countsFrom(1, column)) && standOut(column.size(), 0, 1))
      refuse(column[0], concat("the first column looks like an index; remove it (in pandas, index=False), or if it is "
                               "data, write ",
                               column[0], ".0"));
  }

  const SourceFile& file_;
  ir::Type type_;
  bool isSpreadsheet_;
  bool hasPunctuation_;
  std::vector<Cell> cells_;
  std::vector<Row> rows_;
  std::optional<Cell> blankRow_; ///< The first blank line between two rows.
};

} // namespace

Numbers numbersIn(std::string_view startOfFile) {
  // Small 16-bit integers would pass for UTF-16 that has no mark.
  const bool isMarked = startOfFile.starts_with("\xff\xfe") || startOfFile.starts_with("\xfe\xff");
  if (!isMarked && mentions(startOfFile, {"\0", 1}))
    return Numbers::Few;
  const std::string text = decodeText(std::string(startOfFile));
  llvm::SmallVector<llvm::StringRef> words;
  llvm::SplitString(text, words, " \t\n,;\"[]()");
  const auto isControl = [](char byte) { return llvm::isASCII(byte) && !llvm::isPrint(byte) && !llvm::isSpace(byte); };
  const auto numbers = static_cast<std::size_t>(std::ranges::count_if(words, isNumeral));
  if (std::ranges::any_of(text, isControl) || numbers == 0 || 2 * numbers < words.size() ||
      (words.size() == 1 && !text.ends_with('\n')))
    return Numbers::Few;
  return numbers == words.size() && text.find_first_of("[(") == kNowhere ? Numbers::Only : Numbers::Most;
}

std::vector<std::uint64_t> readTable(const SourceFile& file, ir::Type type, bool isSpreadsheet) {
  return TableReader(file, type, isSpreadsheet).read();
}

std::string tableCell(ir::Type type, std::uint64_t bits) {
  const std::string text = formatValue(type, bits);
  return ir::isFloat(type) && isBareInteger(text) ? text + ".0" : text;
}

} // namespace ptxi::launch
