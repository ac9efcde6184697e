#include "paste/mapped_text.h"

namespace ptxi::paste {

void MappedText::append(std::string_view part, SourceRange original) {
  if (part.empty())
    return;
  const bool continuesLastPiece = !pieces_.empty() && pieces_.back().original.end() == original.offset &&
                                  pieces_.back().original.length == size() - pieces_.back().offset;
  if (continuesLastPiece && part.size() == original.length)
    pieces_.back().original.length += original.length;
  else
    pieces_.push_back({size(), original});
  text_ += part;
}

void MappedText::append(const MappedText& other, SourceRange part) {
  for (std::uint32_t offset = part.offset; offset < part.end(); ++offset)
    append(other.text().substr(offset, 1), other.originOf({offset, 1}));
}

void MappedText::pad(std::string_view filler) {
  append(filler, {pieces_.empty() ? 0 : pieces_.back().original.end(), 0});
}

SourcePtr MappedText::finish(SourcePtr original) && {
  return std::make_shared<SourceFile>(std::move(original), std::move(text_), std::move(pieces_));
}

} // namespace ptxi::paste
