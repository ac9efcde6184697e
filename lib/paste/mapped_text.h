#pragma once

#include "support/source.h"

namespace ptxi::paste {

using SourcePtr = std::shared_ptr<const SourceFile>;

/// Text under construction that remembers which bytes of the original each part stands for.
class MappedText {
public:
  void append(std::string_view part, SourceRange original);
  void append(const MappedText& other, SourceRange part);
  /// Appends text that stands for nothing; it is located at the end of what precedes it.
  void pad(std::string_view filler);

  std::string_view text() const { return text_; }
  std::uint32_t size() const { return text_.size(); }
  /// The original bytes behind a part of the text.
  SourceRange originOf(SourceRange part) const { return SourceFile::originOf(pieces_, part); }

  SourcePtr finish(SourcePtr original) &&;

private:
  std::string text_;
  std::vector<SourceFile::Piece> pieces_;
};

} // namespace ptxi::paste
