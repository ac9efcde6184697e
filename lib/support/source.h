#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxi {

/// Bytes of a SourceFile's text.
struct SourceRange {
  std::uint32_t offset = 0;
  std::uint32_t length = 0;

  std::uint32_t end() const { return offset + length; }
  bool contains(std::uint32_t at) const { return at - offset < length; }
};

/// Where `part` lies in `whole`, of which it is a view.
inline SourceRange rangeWithin(std::string_view whole, std::string_view part) {
  return {static_cast<std::uint32_t>(part.data() - whole.data()), static_cast<std::uint32_t>(part.size())};
}

/// A place as the user knows it. It stands alone, so a diagnostic may outlive its file.
struct Location {
  std::string file;
  unsigned line = 0;   ///< From 1; 0 when the place is a whole file, or none.
  unsigned column = 0; ///< From 1, in bytes.
  std::string excerpt; ///< The line, or the part of a long line around the place.
  unsigned caret = 0;  ///< Where in the excerpt the place begins.
  unsigned length = 0; ///< How much of the excerpt it covers.
};

/// Text with a name. Text that was generated from the user's, such as the PTX inside an asm statement, knows where
/// each piece came from, and reports places in the user's text.
class SourceFile {
public:
  /// From `offset` up to the next piece, the text stands for the bytes `original` of the parent.
  struct Piece {
    std::uint32_t offset = 0;
    SourceRange original;
  };

  /// The parent's bytes behind `part` of a text that is made of `pieces`.
  static SourceRange originOf(std::span<const Piece> pieces, SourceRange part);

  SourceFile(std::string name, std::string text);
  /// `pieces` ascend by offset.
  SourceFile(std::shared_ptr<const SourceFile> parent, std::string text, std::vector<Piece> pieces);
  /// The texts one after another, under the name of the last. A place is reported in the part that holds it.
  explicit SourceFile(std::vector<std::shared_ptr<const SourceFile>> parts);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }
  std::string_view text(SourceRange range) const { return text().substr(range.offset, range.length); }

  Location locate(SourceRange range) const;
  /// The line that `locate` would give, without the excerpt.
  unsigned lineOf(std::uint32_t offset) const;
  /// A line of the user's text, without its newline; empty if there is no such line.
  std::string_view lineText(unsigned line) const;

private:
  /// The part that holds `offset`, which then counts from its start.
  const SourceFile& partAt(std::uint32_t& offset) const;

  std::string name_;
  std::string text_;
  std::shared_ptr<const SourceFile> parent_;
  std::vector<Piece> pieces_;
  std::vector<std::shared_ptr<const SourceFile>> parts_;
  mutable std::once_flag indexed_;
  mutable std::vector<std::uint32_t> lineStarts_;
};

} // namespace ptxi
