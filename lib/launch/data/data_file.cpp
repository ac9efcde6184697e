#include "launch/data/data_file.h"

#include "launch/data/npy.h"
#include "launch/data/table.h"
#include "launch/data/values.h"
#include "support/diagnostic.h"
#include "support/encoding.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>

#include <filesystem>
#include <istream>

namespace ptxi::launch {
namespace {

/// A pipe cannot be read twice, so all that it holds is kept.
constexpr std::uint64_t kLargestPipe = std::uint64_t{1} << 30;

std::string extensionOf(const std::string& path) {
  return llvm::StringRef(std::filesystem::path(path).extension().string()).lower();
}

/// What stands between two cells, if the name is that of a table.
std::optional<char> separatorFor(const std::string& path) {
  const std::string extension = extensionOf(path);
  for (const auto& [name, separator] : {std::pair{".csv", ','}, {".tsv", '\t'}, {".txt", ' '}})
    if (extension == name)
      return separator;
  return std::nullopt;
}

/// Refuses a format whose bytes are not its elements. Both name and signature must fit, since raw bytes may have
/// either.
void refuseContainer(const std::string& path, std::string_view start, std::optional<ir::Type> type) {
  struct Container {
    std::string_view extensions;
    std::string_view signature;
    std::string_view complaint;
    std::size_t signatureAt = 0;
  };
  constexpr std::string_view kWorkbook = "is a workbook; save the sheet as CSV";
  constexpr std::string_view kCompressed = "is compressed; unpack it first";
  static constexpr Container kContainers[] = {
      {".npz", "PK", "is an archive of NumPy arrays; unzip it, and name one of its .npy files"},
      {".pt .pth .ckpt", "PK", "is a PyTorch archive; write the tensor with numpy.save()"},
      {".pt .pth .pkl .pickle", "\x80", "is a Python pickle; write the array with numpy.save()"},
      {".safetensors", "{\"", "is a safetensors file; write the tensor with numpy.save()", 8},
      {".h5 .hdf5 .nc", "\x89HDF", "is an HDF5 file; write the array with numpy.save()"},
      {".mat", "MATLAB", "is a MATLAB file; write the array with numpy.save() or writematrix()"},
      {".parquet", "PAR1", "is a Parquet file; write the column with numpy.save()"},
      {".arrow .feather", "ARROW1", "is an Arrow file; write the column with numpy.save()"},
      {".xlsx .xlsm .ods .csv", "PK", kWorkbook},
      {".xls", "\xd0\xcf", kWorkbook},
      {".zip", "PK", kCompressed},
      {".gz", "\x1f\x8b", kCompressed},
      {".bz2", "BZh", kCompressed},
      {".xz", "7zXZ", kCompressed, 1},
      {".zst", "\x28\xb5\x2f\xfd", kCompressed}};
  // A kernel that decompresses takes the bytes as they are.
  const std::string stem = std::filesystem::path(path).stem();
  const bool wantsBytes = (!type || ir::bytesOf(*type) == 1) && !separatorFor(stem) && extensionOf(stem) != ".npy";
  for (const Container& container : kContainers)
    if (std::ranges::count(split(container.extensions, ' '), extensionOf(path)) != 0 &&
        llvm::StringRef(start).substr(container.signatureAt).find(container.signature) == 0 &&
        (container.complaint != kCompressed || !wantsBytes))
      throw Error(Status::Invalid, concat(quote(path), ' ', container.complaint));
}

bool isTable(const std::string& path, std::string_view start, std::optional<ir::Type> type) {
  if (separatorFor(path))
    return true;
  if (isAnyOf(extensionOf(path), {".bin", ".raw", ".npy"}))
    return false;
  const Numbers numbers = numbersIn(start);
  if (type && ir::bytesOf(*type) > 1)
    return numbers != Numbers::Few;
  if (numbers == Numbers::Only)
    throw Error(Status::Invalid,
                concat(quote(path), " holds numbers as text; to get the numbers, name it .txt and give "
                                    "a type, or to get its bytes, name it .bin"));
  return false;
}

Array arrayOfTable(const std::string& path, std::string bytes, std::optional<ir::Type> type) {
  if (!type)
    throw Error(Status::Invalid, concat("the numbers in ", quote(path), " need a type, such as f32"));
  const SourceFile file(path, decodeText(std::move(bytes)));
  if (mentions(file.text(), {"\0", 1}))
    throw Error(Status::Invalid, concat(quote(path), " is not text; if it holds raw bytes, name it .bin"));
  return Array::of(*type, readTable(file, *type, separatorFor(path).value_or(',') != ' '));
}

/// The type, count and shape of a file of `size` bytes that begins with `start`, and where its elements begin.
std::pair<Array, std::uint64_t> layoutOf(const std::string& path, std::string_view start, std::uint64_t size,
                                         std::optional<ir::Type> type) {
  if (!isNpy(start) && !path.ends_with(".npy")) {
    const ir::Type element = type.value_or(ir::Type::U8);
    if (size % ir::bytesOf(element) != 0)
      throw Error(Status::Invalid, concat(quote(path), " has ", counted(size, "byte"), ", which is no whole number of ",
                                          ir::nameOf(element), " elements"));
    return {{.type = element, .count = size / ir::bytesOf(element)}, 0};
  }
  const NpyHeader header = parseNpyHeader(path, start, size);
  // NumPy has no bf16 or fp8, so unsigned integers of their width stand for them.
  if (type && *type != header.type && npyTypeFor(*type) != header.type)
    throw Error(Status::Invalid, concat(quote(path), " holds ", ir::nameOf(header.type), ", not ", ir::nameOf(*type),
                                        "; change the type, or convert the array with astype()"));
  return {{.type = type.value_or(header.type), .count = header.count, .shape = header.shape}, header.size};
}

} // namespace

Array readDataFile(const std::string& path, std::optional<ir::Type> type) {
  protectInput(path, FileKind::Data);
  std::error_code isPipe;
  const std::uint64_t size = std::filesystem::file_size(path, isPipe);
  std::string bytes = isPipe ? readFile(path, kLargestPipe, FileKind::Data)
                             : std::string(std::min<std::uint64_t>(size, kLongestNpyHeader), '\0');
  if (!isPipe)
    openInput(path, FileKind::Data)->read(bytes.data(), std::ssize(bytes));

  const std::string_view start = std::string_view(bytes).substr(0, kLongestNpyHeader);
  refuseContainer(path, start, type);
  if (!isNpy(start) && isTable(path, start, type))
    return arrayOfTable(path, isPipe ? std::move(bytes) : readFile(path, kMaxTextBytes, FileKind::Data), type);
  auto [array, offset] = layoutOf(path, start, isPipe ? bytes.size() : size, type);
  if (isPipe)
    array.contents = Array::Listed{{bytes.begin() + static_cast<std::ptrdiff_t>(offset), bytes.end()}};
  else
    array.contents = Array::InFile{path, offset};
  return array;
}

void writeDataFile(OutputFile& file, ir::Type type, std::span<const std::uint8_t> bytes,
                   std::span<const std::uint64_t> shape) {
  const std::uint64_t count = bytes.size() / ir::bytesOf(type);
  if (const std::optional<char> separator = separatorFor(file.path())) {
    const std::uint64_t columns = shape.size() > 1 ? shape.back() : 1;
    for (std::uint64_t i = 0; i < count; ++i)
      file.write(tableCell(type, loadElement(type, bytes, i)) + ((i + 1) % columns == 0 ? '\n' : *separator));
    return;
  }
  if (extensionOf(file.path()) == ".npy")
    file.write(npyHeader(type, shape.empty() ? std::span(&count, 1) : shape));
  file.write({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

} // namespace ptxi::launch
