#include "launch/data/buffer.h"

#include "launch/data/data_file.h"
#include "launch/data/values.h"
#include "support/diagnostic.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::launch {
namespace {

constexpr std::uint64_t kRowLength = 8;

/// The first index of each row to show.
std::vector<std::uint64_t> shownRows(std::uint64_t count) {
  constexpr std::uint64_t kMostRows = 8;
  constexpr std::uint64_t kLeadingRows = 4;
  const std::uint64_t rows = (count + kRowLength - 1) / kRowLength;
  std::vector<std::uint64_t> starts;
  for (std::uint64_t row = 0; row < (rows > kMostRows ? kLeadingRows : rows); ++row)
    starts.push_back(row * kRowLength);
  if (rows > kMostRows)
    starts.push_back((rows - 1) * kRowLength);
  return starts;
}

std::string formatRows(const BufferView& buffer, std::uint64_t count) {
  const std::vector<std::uint64_t> starts = shownRows(count);
  std::size_t width = 0;
  for (const std::uint64_t start : starts)
    for (std::uint64_t i = start; i < std::min(start + kRowLength, count); ++i)
      width = std::max(width, buffer.element(i).size());
  std::string text;
  std::uint64_t next = 0;
  for (const std::uint64_t start : starts) {
    text += concat(start == next ? "" : "  ...\n", "  ",
                   rightAligned(concat('[', start, ']'), concat(starts.back()).size() + 2));
    for (next = start; next < std::min(start + kRowLength, count); ++next)
      text += ' ' + rightAligned(buffer.element(next), width);
    text += '\n';
  }
  return text;
}

} // namespace

bool BufferView::isDefined(std::uint64_t index) const {
  const std::uint8_t* defined = region->defined;
  const unsigned size = ir::bytesOf(type);
  return !tracksDefinedness || defined == nullptr ||
         std::all_of(defined + index * size, defined + (index + 1) * size,
                     [](std::uint8_t bits) { return bits == 0xff; });
}

std::string BufferView::element(std::uint64_t index) const {
  const std::uint64_t bits = loadElement(type, bytes(), index);
  if (isDefined(index))
    return formatValue(type, bits);
  return bits == 0 ? "?" : formatValue(type, bits) + '?';
}

std::string BufferView::abridged() const {
  std::string text = concat(printable(name), ": ", ir::nameOf(type), '[', count(), ']');
  if (count() <= kRowLength) {
    for (std::uint64_t i = 0; i < count(); ++i)
      text += concat(i == 0 ? " = " : " ", element(i));
    return text + '\n';
  }
  std::uint64_t end = count();
  while (end > 0 && !isDefined(end - 1) && loadElement(type, bytes(), end - 1) == 0)
    --end;
  return concat(text, end < count() ? concat(", undefined from [", end, "] on") : "", '\n', formatRows(*this, end));
}

void BufferView::save(OutputFile& file) const { writeDataFile(file, type, bytes(), shape); }

ir::Type elementTypeOf(const ir::Variable& variable) {
  const unsigned bits = ir::bitsOf(variable.type);
  return bits >= 8 && bits <= 64 ? variable.type : ir::Type::B8;
}

BufferDifference compareBuffers(std::span<const BufferView* const> versions) {
  constexpr std::size_t kMostListed = 8;
  const BufferView& reference = *versions.front();
  BufferDifference difference;
  for (std::uint64_t i = 0; i < reference.count(); ++i) {
    const auto differs = [&](const BufferView* other) {
      return loadElement(reference.type, other->bytes(), i) != loadElement(reference.type, reference.bytes(), i);
    };
    if (std::ranges::any_of(versions.subspan(1), differs) && ++difference.count <= kMostListed)
      difference.first.push_back(i);
  }
  return difference;
}

} // namespace ptxi::launch
