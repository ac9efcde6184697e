#include "cuda/images/fat_binary.h"

#include "support/diagnostic.h"
#include "support/files.h"

#include <lz4.h>
#include <zstd.h>

#include <algorithm>
#include <climits>
#include <cstring>

namespace ptxi::cuda {
namespace {

constexpr std::string_view kFatBinaryMagic = "\x50\xed\x55\xba";
constexpr std::string_view kWrapperMagic = "\xb1\x43\x62\x46";
constexpr std::uint32_t kLinkedWrapperVersion = 2;
constexpr std::uint16_t kPtxKind = 1;
constexpr std::uint16_t kMachineCodeKind = 2;
constexpr std::uint64_t kLz4Flag = 0x2000;
constexpr std::uint64_t kZstdFlag = 0x8000;
constexpr std::uint64_t kArchSpecificFlag = 0x100000;
constexpr std::uint64_t kFamilySpecificFlag = 0x200000;

struct FatBinaryWrapper {
  std::uint32_t magic;
  std::uint32_t version;
  const char* fatBinary;
  const char* const* units; ///< In a linked wrapper. A null pointer ends them.
};

struct FatBinaryHeader {
  std::uint32_t magic;
  std::uint16_t version;
  std::uint16_t headerSize;
  std::uint64_t size;
};

struct ImageHeader {
  std::uint16_t kind;
  std::uint16_t version;
  std::uint32_t headerSize;
  std::uint64_t paddedSize;
  std::uint32_t packedSize;
  std::uint32_t optionsOffset;
  std::uint32_t codeVersion;
  std::uint32_t sm;
  std::uint32_t nameOffset;
  std::uint32_t nameSize;
  std::uint64_t flags;
  std::uint64_t reserved;
  std::uint64_t unpackedSize;
};

void requireIntact(bool intact) {
  if (!intact)
    throw Error(Status::Invalid, "the program's fat binary is damaged, or of a kind that ptxi does not know");
}

template <class Header>
Header headerAt(const char* bytes) {
  Header header;
  std::memcpy(&header, bytes, sizeof(header));
  return header;
}

/// Reads no further than the end of a short text.
bool beginsWith(const char* image, std::string_view magic) {
  return std::strncmp(image, magic.data(), magic.size()) == 0;
}

Image describeImage(const ImageHeader& header, std::span<const char> stored) {
  const char suffix = (header.flags & kArchSpecificFlag) != 0     ? 'a'
                      : (header.flags & kFamilySpecificFlag) != 0 ? 'f'
                                                                  : '\0';
  Image image{header.kind == kPtxKind ? Image::Kind::Ptx : Image::Kind::MachineCode,
              {static_cast<std::uint16_t>(header.sm), suffix},
              Image::Codec::None,
              stored,
              stored.size()};
  if ((header.flags & (kLz4Flag | kZstdFlag)) != 0) {
    image.codec = (header.flags & kZstdFlag) != 0 ? Image::Codec::Zstd : Image::Codec::Lz4;
    image.stored = stored.first(header.packedSize);
    image.size = header.unpackedSize;
  }
  return image;
}

/// Of two targets with one number, sm_100a is before sm_100f, and that before sm_100.
std::pair<unsigned, int> rankOf(ir::Target target) {
  return {target.sm, target.suffix == 'a' ? 2 : target.suffix == 'f'};
}

/// The newest of that kind that the card can run. Machine code runs only within its own generation.
const Image* bestImage(ir::Target card, Image::Kind kind, std::span<const Image> images, unsigned newest = UINT_MAX) {
  const Image* best = nullptr;
  for (const Image& image : images)
    if (image.kind == kind && image.target.sm <= newest && ir::includes(card, image.target) &&
        (kind == Image::Kind::Ptx || image.target.sm / 10 == card.sm / 10) &&
        (best == nullptr || rankOf(image.target) > rankOf(best->target)))
      best = &image;
  return best;
}

} // namespace

std::string Image::text() const {
  requireIntact(size <= kMaxTextBytes && stored.size() <= kMaxTextBytes);
  std::string unpacked(size, '\0');
  if (codec == Codec::Zstd)
    requireIntact(ZSTD_decompress(unpacked.data(), size, stored.data(), stored.size()) == size);
  else if (codec == Codec::Lz4)
    requireIntact(LZ4_decompress_safe(stored.data(), unpacked.data(), static_cast<int>(stored.size()),
                                      static_cast<int>(size)) == static_cast<int>(size));
  else
    std::ranges::copy(stored, unpacked.begin());
  unpacked.resize(std::strlen(unpacked.c_str()));
  return unpacked;
}

bool isFatBinaryWrapper(const char* image) { return beginsWith(image, kWrapperMagic); }

std::span<const char> fatBinaryAt(const char* image) {
  if (isFatBinaryWrapper(image))
    image = headerAt<FatBinaryWrapper>(image).fatBinary;
  if (!beginsWith(image, kFatBinaryMagic))
    return {};
  const auto header = headerAt<FatBinaryHeader>(image);
  return {image, header.headerSize + header.size};
}

std::vector<std::span<const char>> unitsAt(const char* image) {
  std::vector<std::span<const char>> units;
  if (isFatBinaryWrapper(image))
    if (const auto wrapper = headerAt<FatBinaryWrapper>(image); wrapper.version == kLinkedWrapperVersion)
      for (const char* const* unit = wrapper.units; unit != nullptr && *unit != nullptr; ++unit)
        units.push_back(fatBinaryAt(*unit));
  if (const std::span<const char> whole = fatBinaryAt(image); units.empty() && !whole.empty())
    units.push_back(whole);
  return units;
}

std::vector<std::span<const char>> fatBinariesIn(std::span<const char> bytes) {
  std::vector<std::span<const char>> fatBinaries;
  while (std::string_view(bytes.data(), bytes.size()).starts_with(kFatBinaryMagic)) {
    requireIntact(bytes.size() >= sizeof(FatBinaryHeader));
    const auto header = headerAt<FatBinaryHeader>(bytes.data());
    requireIntact(header.headerSize >= sizeof(header) && header.headerSize <= bytes.size() &&
                  header.size <= bytes.size() - header.headerSize);
    fatBinaries.push_back(bytes.first(header.headerSize + header.size));
    for (bytes = bytes.subspan(fatBinaries.back().size()); !bytes.empty() && bytes.front() == '\0';)
      bytes = bytes.subspan(1);
  }
  return fatBinaries;
}

std::vector<Image> imagesIn(std::span<const char> fatBinary) {
  requireIntact(fatBinary.size() >= sizeof(FatBinaryHeader));
  const std::size_t start = headerAt<FatBinaryHeader>(fatBinary.data()).headerSize;
  requireIntact(start <= fatBinary.size());
  std::vector<Image> images;
  for (std::span<const char> rest = fatBinary.subspan(start); rest.size() >= sizeof(ImageHeader);) {
    const auto header = headerAt<ImageHeader>(rest.data());
    requireIntact(header.headerSize >= sizeof(header) && header.headerSize <= rest.size() &&
                  header.paddedSize <= rest.size() - header.headerSize && header.packedSize <= header.paddedSize);
    const std::span<const char> stored = rest.subspan(header.headerSize, header.paddedSize);
    rest = rest.subspan(header.headerSize + header.paddedSize);
    if (header.kind == kPtxKind || header.kind == kMachineCodeKind)
      images.push_back(describeImage(header, stored));
  }
  return images;
}

ImageChoice chooseImage(ir::Target card, std::span<const Image> images) {
  const Image* machineCode = bestImage(card, Image::Kind::MachineCode, images);
  const Image* ptx =
      machineCode != nullptr ? bestImage(card, Image::Kind::Ptx, images, machineCode->target.sm) : nullptr;
  if (ptx == nullptr)
    ptx = bestImage(card, Image::Kind::Ptx, images);
  if (ptx == nullptr)
    for (const Image& image : images)
      if (image.kind == Image::Kind::Ptx && (ptx == nullptr || rankOf(image.target) < rankOf(ptx->target)))
        ptx = &image;
  if (ptx == nullptr || machineCode == nullptr ||
      (ptx->target.sm == machineCode->target.sm && rankOf(ptx->target) >= rankOf(machineCode->target)))
    return {ptx};
  return {ptx, machineCode->target};
}

} // namespace ptxi::cuda
