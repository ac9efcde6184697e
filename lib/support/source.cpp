#include "support/source.h"

#include <algorithm>

namespace ptxi {

SourceFile::SourceFile(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {}

SourceFile::SourceFile(std::shared_ptr<const SourceFile> parent, std::string text, std::vector<Piece> pieces)
    : name_(parent->name()), text_(std::move(text)), parent_(std::move(parent)), pieces_(std::move(pieces)) {}

SourceFile::SourceFile(std::vector<std::shared_ptr<const SourceFile>> parts)
    : name_(parts.back()->name()), parts_(std::move(parts)) {
  for (const auto& part : parts_)
    text_ += part->text();
}

const SourceFile& SourceFile::partAt(std::uint32_t& offset) const {
  std::size_t index = 0;
  while (index + 1 < parts_.size() && offset >= parts_[index]->text().size())
    offset -= parts_[index++]->text().size();
  return *parts_[index];
}

SourceRange SourceFile::originOf(std::span<const Piece> pieces, SourceRange part) {
  const auto originAt = [&](std::uint32_t offset) -> std::uint32_t {
    const auto after = std::ranges::upper_bound(pieces, offset, {}, &Piece::offset);
    if (after == pieces.begin())
      return 0;
    const Piece& piece = after[-1];
    return piece.original.offset + std::min(offset - piece.offset, std::max(piece.original.length, 1U) - 1);
  };
  const std::uint32_t first = originAt(part.offset);
  const std::uint32_t last = part.length <= 1 ? first : originAt(part.end() - 1);
  return {first, last >= first ? last - first + 1 : 1};
}

unsigned SourceFile::lineOf(std::uint32_t offset) const {
  if (parent_)
    return parent_->lineOf(originOf(pieces_, {offset, 0}).offset);
  if (!parts_.empty()) {
    const SourceFile& part = partAt(offset);
    return part.lineOf(offset);
  }
  std::call_once(indexed_, [this] {
    lineStarts_.push_back(0);
    for (std::size_t end = text_.find('\n'); end != std::string::npos; end = text_.find('\n', end + 1))
      lineStarts_.push_back(end + 1);
  });
  return std::upper_bound(lineStarts_.begin(), lineStarts_.end(), offset) - lineStarts_.begin();
}

std::string_view SourceFile::lineText(unsigned line) const {
  if (parent_)
    return parent_->lineText(line);
  if (!parts_.empty())
    return parts_.back()->lineText(line);
  if (line == 0 || line > lineOf(text_.size()))
    return {};
  const std::string_view rest = text().substr(lineStarts_[line - 1]);
  return rest.substr(0, rest.find('\n'));
}

Location SourceFile::locate(SourceRange range) const {
  if (parent_)
    return parent_->locate(originOf(pieces_, range));
  if (!parts_.empty()) {
    const SourceFile& part = partAt(range.offset);
    return part.locate(range);
  }
  constexpr std::size_t kMargin = 120;
  const std::size_t offset = std::min<std::size_t>(range.offset, text_.size());
  const unsigned line = lineOf(offset);
  const std::size_t lineStart = lineStarts_[line - 1];
  const std::size_t lineEnd = line < lineStarts_.size() ? lineStarts_[line] - 1 : text_.size();
  const std::size_t from = offset - std::min(offset - lineStart, kMargin);
  const std::size_t to = std::min(lineEnd, offset + kMargin);
  return {.file = name_,
          .line = line,
          .column = static_cast<unsigned>(offset - lineStart + 1),
          .excerpt = text_.substr(from, to - from),
          .caret = static_cast<unsigned>(offset - from),
          .length = static_cast<unsigned>(std::min<std::size_t>(range.length, to - offset))};
}

} // namespace ptxi
