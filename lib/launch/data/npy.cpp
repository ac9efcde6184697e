#include "launch/data/npy.h"

#include "support/diagnostic.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>
#include <llvm/Support/Endian.h>
#include <llvm/Support/MathExtras.h>

namespace ptxi::launch {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";

// Writing takes the first that fits. b1 is bool; V is raw data, which is how ml_dtypes saves its types.
constexpr std::pair<std::string_view, ir::Type> kNpyTypes[] = {
    {"u1", ir::Type::U8},  {"u2", ir::Type::U16}, {"u4", ir::Type::U32}, {"u8", ir::Type::U64}, {"i1", ir::Type::S8},
    {"i2", ir::Type::S16}, {"i4", ir::Type::S32}, {"i8", ir::Type::S64}, {"f2", ir::Type::F16}, {"f4", ir::Type::F32},
    {"f8", ir::Type::F64}, {"b1", ir::Type::U8},  {"V1", ir::Type::U8},  {"V2", ir::Type::U16},
};

class NpyDictionary {
public:
  NpyDictionary(const std::string& path, llvm::StringRef text) : path_(path), text_(text) {}

  [[noreturn]] void refuse(std::string_view why) const { throw Error(Status::Invalid, concat(quote(path_), ' ', why)); }

  ir::Type type() const {
    const llvm::StringRef value = after("descr");
    const llvm::StringRef descr = value.substr(1).take_until([](char c) { return c == '\'' || c == '"'; });
    for (const auto& [code, type] : kNpyTypes)
      if (std::string_view(descr.substr(1)) == code) {
        if (descr.front() == '>' && ir::bytesOf(type) > 1)
          refuse(concat("is big-endian; save it after astype('<", code, "')"));
        return type;
      }
    refuse(concat("holds ", descr.empty() || value.front() == '[' ? "records" : quote(descr),
                  ", not plain numbers; save it after astype() or view()"));
  }

  std::vector<std::uint64_t> shape() const {
    llvm::StringRef rest = after("shape");
    if (!rest.consume_front("("))
      refuse("has a damaged header");
    std::vector<std::uint64_t> shape;
    while (!(rest = rest.ltrim(", L")).consume_front(")"))
      if (rest.consumeInteger(10, shape.emplace_back()))
        refuse("has a damaged header");
    return shape;
  }

  bool columnMajor() const { return after("fortran_order").consume_front("True"); }

private:
  llvm::StringRef after(llvm::StringRef key) const {
    const std::size_t colon = text_.find(':', text_.find(key));
    if (colon == llvm::StringRef::npos)
      refuse("has a damaged header");
    return text_.substr(colon + 1).ltrim();
  }

  const std::string& path_;
  llvm::StringRef text_;
};

} // namespace

bool isNpy(std::string_view start) { return start.starts_with(kNpyMagic); }

NpyHeader parseNpyHeader(const std::string& path, std::string_view start, std::uint64_t fileSize) {
  constexpr std::size_t kLengthAt = 8;
  if (!isNpy(start) || start.size() < kLengthAt + 4)
    throw Error(Status::Invalid, concat(quote(path), " is not a NumPy array file; write it with numpy.save()"));
  const bool firstVersion = start[kNpyMagic.size()] == 1;
  const std::size_t textAt = kLengthAt + (firstVersion ? 2 : 4);
  const std::size_t length = firstVersion ? llvm::support::endian::read16le(&start[kLengthAt])
                                          : llvm::support::endian::read32le(&start[kLengthAt]);
  const NpyDictionary dictionary(path, start.substr(textAt, length));
  if (textAt + length > start.size())
    dictionary.refuse("has a damaged header");

  NpyHeader header = {.type = dictionary.type(), .shape = dictionary.shape(), .size = textAt + length};
  for (const std::uint64_t extent : header.shape)
    header.count = llvm::SaturatingMultiply(header.count, extent);
  if (dictionary.columnMajor() && header.shape.size() > 1)
    dictionary.refuse("is in column-major order; save it after numpy.ascontiguousarray()");
  const std::uint64_t needed = llvm::SaturatingMultiply<std::uint64_t>(header.count, ir::bytesOf(header.type));
  if (needed != fileSize - header.size)
    dictionary.refuse(
        concat("has ", counted(fileSize - header.size, "byte"), " of data, but its shape needs ", needed));
  return header;
}

ir::Type npyTypeFor(ir::Type type) {
  for (const auto& entry : kNpyTypes)
    if (entry.second == type)
      return type;
  return ir::typeWith(ir::TypeKind::Unsigned, ir::bitsOf(type));
}

std::string npyHeader(ir::Type type, std::span<const std::uint64_t> shape) {
  const auto* entry = std::ranges::find(kNpyTypes, npyTypeFor(type), &std::pair<std::string_view, ir::Type>::second);
  std::string extents;
  for (const std::uint64_t extent : shape)
    extents += concat(extents.empty() ? "" : ", ", extent);
  std::string text = concat("{'descr': '", ir::bytesOf(type) == 1 ? '|' : '<', entry->first,
                            "', 'fortran_order': False, 'shape': (", extents, shape.size() == 1 ? "," : "", "), }");
  constexpr std::size_t kPreamble = 10;
  constexpr std::size_t kAlignment = 64;
  text.resize(llvm::alignTo(kPreamble + text.size() + 1, kAlignment) - kPreamble - 1, ' ');
  text += '\n';
  return concat(kNpyMagic, '\1', '\0', static_cast<char>(text.size()), static_cast<char>(text.size() >> 8), text);
}

} // namespace ptxi::launch
