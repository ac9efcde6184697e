#include "assemble/declared.h"

#include "assemble/fault.h"

#include <algorithm>
#include <array>
#include <bit>

namespace ptxi::assemble {
namespace {

using ir::Linkage;
using ir::Space;
using ir::Type;

/// The others exist only in instructions.
// clang-format off
constexpr auto kStorableTypes = std::to_array<std::string_view>({
    ".b8", ".b16", ".b32", ".b64", ".b128", ".u8", ".u16", ".u32", ".u64", ".s8", ".s16", ".s32", ".s64",
    ".f16", ".f16x2", ".f32", ".f64", ".pred"});
// clang-format on

bool isParameter(Place place) { return place == Place::KernelParameter || place == Place::FunctionParameter; }

/// Takes the qualifiers of a declaration in the order that PTX fixes for them.
class QualifierReader {
public:
  QualifierReader(const Node& declaration, Place place, Dialect dialect)
      : next_(declaration.begin()), place_(place), dialect_(dialect) {}

  Declared read() {
    readLinkage();
    readAlignmentAndAttributes();
    readSpace();
    readAlignmentAndAttributes();
    readType();
    readPointee();
    if (word() == ".align")
      fail(word(), ".align must come before the type");
    if (!word().empty())
      fail(word(), linkageNamed(word()) ? "linkage must come first" : concat("unexpected ", quote(word())));
    return std::move(declared_);
  }

private:
  /// Empty after the last qualifier. A declarator always follows.
  std::string_view word() const {
    return next_->kind == Kind::Qualifier ? next_->first().text : next_->text.substr(0, 0);
  }
  ir::Variable& variable() { return declared_.variable; }

  void readLinkage() {
    const auto linkage = linkageNamed(word());
    if (!linkage)
      return;
    if (place_ != Place::Module)
      fail(word(), word(), " is allowed only at module scope");
    if (linkage == Linkage::Weak || linkage == Linkage::Common)
      require(linkage == Linkage::Weak ? ir::Gate{31} : ir::Gate{50, 20}, dialect_, word(), word());
    variable().linkage = *linkage;
    ++next_;
  }

  std::uint32_t readAlignment() const {
    const Node& number = next_->first().next();
    const std::uint64_t alignment = evaluateInteger(number);
    if (!std::has_single_bit(alignment) || alignment > UINT32_MAX)
      fail(number.text, "an alignment must be a power of two below 2^32");
    return alignment;
  }

  void readAlignmentAndAttributes() {
    for (; word() == ".align" || word() == ".attribute"; ++next_) {
      if (word() == ".align") {
        variable().alignment = readAlignment();
        continue;
      }
      for (const Node& attribute : *next_)
        if (attribute.kind == Kind::Qualifier)
          readAttribute(attribute.first().text);
    }
  }

  void readAttribute(std::string_view name) {
    if (name != ".managed")
      fail(name, name == ".unified" ? ".unified needs a linker"
                                    : concat("unknown attribute ", quote(name), "; there is .managed"));
    require({40, 30}, dialect_, name, name);
    variable().managed = true;
    attribute_ = name;
  }

  void readSpace() {
    const std::string_view name = word();
    if (name == ".tex")
      throw Fault(name, "the .tex state space is gone; declare a '.global .texref'");
    const auto space = name.empty() ? std::nullopt : ir::spaceNamed(name.substr(1));
    declared_.isRegister = name == ".reg";
    if (!declared_.isRegister && (!space || name.find(':') != std::string_view::npos))
      fail(name, "expected a state space: .reg, .param, .local, .shared, .global or .const");
    variable().space = space.value_or(Space::Generic);
    if (place_ == Place::KernelParameter && space != Space::Param)
      fail(name, "a kernel's parameters must be in .param");
    if (place_ == Place::FunctionParameter && space != Space::Param && !declared_.isRegister)
      fail(name, "a function's parameters must be in .param or .reg");
    if (place_ == Place::Module && (declared_.isRegister || space == Space::Local) && dialect_.version < 30)
      throw Fault(name, concat(name, " variables at module scope are outside the subset"), Status::Unsupported);
    if (place_ == Place::Module && (declared_.isRegister || space == Space::Param || space == Space::Local))
      fail(name, name, " variables must be declared in a function");
    if (variable().linkage == Linkage::Common && space != Space::Global)
      fail(name, "only .global variables can be .common");
    ++next_;
  }

  void readType() {
    if (!attribute_.empty() && variable().space != Space::Global)
      fail(attribute_, "only .global variables can be ", attribute_);
    if (word() == ".v2" || word() == ".v4") {
      variable().vectorLength = word()[2] - '0';
      ++next_;
    }
    const std::string_view name = word();
    if (name == ".texref" || name == ".samplerref" || name == ".surfref") {
      if (place_ != Place::KernelParameter && (place_ != Place::Module || variable().space != Space::Global))
        fail(name, "a ", name, " must be a .global variable of the module or a kernel's parameter");
      if (name == ".samplerref" && !dialect_.independentTextures)
        fail(name, "a .samplerref needs the target option texmode_independent");
      variable().opaqueType = name.substr(1);
      variable().type = Type::B64;
    } else {
      variable().type = storableType(name);
    }
    const unsigned bytes = bytesOf(variable().type) * variable().vectorLength;
    if (bytes > 16)
      fail(name, "a vector can have at most 128 bits");
    variable().alignment = std::max(variable().alignment, bytes);
    ++next_;
  }

  Type storableType(std::string_view name) const {
    if (name.empty())
      fail(name, "expected a type, such as .b32");
    if (linkageNamed(name))
      fail(name, "linkage must come first");
    if (name.size() == 3 && name[1] == 'v')
      fail(name, "a vector is .v2 or .v4");
    const auto type = ir::typeNamed(name.substr(1));
    if (!type)
      fail(name, "unknown type ", quote(name), didYouMean(name, kStorableTypes));
    if (std::ranges::find(kStorableTypes, name) == kStorableTypes.end())
      fail(name, name, " exists only in instructions; declare a .b", std::max(bitsOf(*type), 8U));
    if (type == Type::Pred && (!declared_.isRegister || declared_.variable.vectorLength > 1))
      fail(name, "a predicate must be a scalar in .reg");
    if (type == Type::B128)
      require({83, 70}, dialect_, name, name);
    return *type;
  }

  void readPointee() {
    if (word() == ".align" && place_ == Place::KernelParameter) {
      readAlignment(); // Of what it points to.
      ++next_;
    }
    if (word() != ".ptr")
      return;
    if (place_ != Place::KernelParameter)
      fail(word(), "only a kernel's parameters can have .ptr");
    require({22}, dialect_, ".ptr", word());
    ++next_;
    variable().pointee = Space::Generic;
    if (word() == ".global" || word() == ".shared" || word() == ".const" || word() == ".local") {
      variable().pointee = ir::spaceNamed(word().substr(1));
      ++next_;
    }
    if (word() == ".align") {
      readAlignment();
      ++next_;
    }
  }

  Node::Iterator next_;
  Place place_;
  Dialect dialect_;
  Declared declared_;
  std::string_view attribute_;
};

void readDimensions(Declared& declared, const Node& declarator, Place place) {
  ir::Variable& variable = declared.variable;
  for (const Node& dimension : declarator) {
    if (dimension.kind != Kind::Dimension)
      continue;
    if (declared.isRegister)
      fail(dimension.text, "registers cannot form an array; ", quote(concat(declared.name, "<4>")), " declares four");
    if (declared.count)
      fail(dimension.text, "a range of names cannot be an array");
    const std::uint64_t length = dimension.empty() ? 0 : evaluateInteger(dimension.first());
    if (length == 0 && !variable.dimensions.empty())
      fail(dimension.text, "only the first dimension can be left open");
    variable.dimensions.push_back(length);
  }
  if (variable.dimensions.empty() || variable.dimensions[0] != 0)
    return;
  if (const Node* initializer = declarator.find(Kind::Initializer))
    variable.dimensions[0] = initializer->first().kind == Kind::Braces ? initializer->first().childCount() : 1;
  if (variable.dimensions[0] == 0 && variable.linkage != Linkage::Extern && place != Place::FunctionParameter)
    fail(declarator.text, "the array ", quote(declared.name), " needs a size, an initialiser or .extern");
}

std::uint64_t sizeOf(const Declared& declared) {
  const ir::Variable& variable = declared.variable;
  std::uint64_t size = std::uint64_t{bytesOf(variable.type)} * variable.vectorLength;
  for (const std::uint64_t length : variable.dimensions)
    if (__builtin_mul_overflow(size, std::max<std::uint64_t>(length, 1), &size) || size >> 62 != 0)
      fail(declared.name, quote(declared.name), " is larger than any memory");
  return !variable.dimensions.empty() && variable.dimensions[0] == 0 ? 0 : size;
}

std::vector<Declared> readParameters(const Node* list, Place place, Dialect dialect) {
  std::vector<Declared> parameters;
  if (list == nullptr)
    return parameters;
  for (const Node& declaration : *list) {
    if (!parameters.empty() && parameters.back().variable.size == 0)
      fail(parameters.back().name, "only the last parameter can be an array without a size");
    parameters.push_back(
        readDeclarator(readQualifiers(declaration, place, dialect), *declaration.find(Kind::Declarator), place));
    if (parameters.back().variable.size == 0)
      require({60, 30}, dialect, "a parameter without a size", parameters.back().name);
  }
  return parameters;
}

} // namespace

std::optional<Linkage> linkageNamed(std::string_view word) {
  constexpr std::pair<std::string_view, Linkage> kLinkages[] = {{".visible", Linkage::Visible},
                                                                {".extern", Linkage::Extern},
                                                                {".weak", Linkage::Weak},
                                                                {".common", Linkage::Common}};
  for (const auto& [name, linkage] : kLinkages)
    if (name == word)
      return linkage;
  return std::nullopt;
}

Declared readQualifiers(const Node& declaration, Place place, Dialect dialect) {
  return QualifierReader(declaration, place, dialect).read();
}

Declared readDeclarator(Declared shared, const Node& declarator, Place place) {
  Declared declared = std::move(shared);
  ir::Variable& variable = declared.variable;
  variable.name = declared.name = declarator.first().text;
  if (const Node* range = declarator.find(Kind::Range)) {
    if (isParameter(place))
      fail(range->text, "a parameter cannot be a range of names");
    declared.count = evaluateInteger(range->first());
    if (declared.count > UINT32_MAX)
      fail(range->text, "a range must have fewer than 2^32 names");
  }
  if (const Node* initializer = declarator.find(Kind::Initializer)) {
    if (variable.space != Space::Global && variable.space != Space::Const)
      fail(initializer->text, "only .global and .const variables can have an initialiser");
    if (variable.linkage == Linkage::Extern || declared.count)
      fail(initializer->text, declared.count ? "a range of names" : "an .extern variable",
           " cannot have an initialiser");
  }
  readDimensions(declared, declarator, place);
  if (variable.space == Space::Param && variable.dimensions.empty() &&
      (variable.vectorLength > 1 || variable.type == Type::F16x2) && isParameter(place))
    fail(declared.name, "a parameter cannot be ", describeLayout(variable), "; declare an aligned array of .b8");
  if (variable.dimensions.size() > 1 && isParameter(place))
    fail(declared.name, "a parameter can have one dimension at most");
  variable.size = sizeOf(declared);
  return declared;
}

Signature readSignature(const Node& function, bool isKernel, Dialect dialect) {
  const Place place = isKernel ? Place::KernelParameter : Place::FunctionParameter;
  const Node* results = function.find(Kind::Results);
  if (isKernel && results != nullptr)
    fail(results->text, "a kernel returns nothing");
  Signature signature{readParameters(results, place, dialect),
                      readParameters(function.find(Kind::Parameters), place, dialect)};
  if (signature.results.size() > 1 && !std::ranges::all_of(signature.results, &Declared::isRegister))
    fail(results->text, "several results must all be in .reg");
  if (!signature.results.empty() && signature.results.back().variable.size == 0)
    fail(signature.results.back().name, "a result needs a size");
  for (const Node& directive : function) {
    if (directive.kind != Kind::Directive || directive.first().text != ".noreturn")
      continue;
    require({64, 30}, dialect, ".noreturn", directive.text);
    if (isKernel || !signature.results.empty())
      fail(directive.text, isKernel ? "a kernel" : "a function with a result", " cannot be .noreturn");
    signature.noReturn = true;
  }
  return signature;
}

bool sameLayout(const ir::Variable& a, const ir::Variable& b) {
  return a.space == b.space && a.type == b.type && a.vectorLength == b.vectorLength && a.dimensions == b.dimensions &&
         (a.dimensions.empty() || a.alignment == b.alignment);
}

bool sameSignature(const Signature& a, const Signature& b) {
  const auto same = [](const Declared& x, const Declared& y) { return sameLayout(x.variable, y.variable); };
  return std::ranges::equal(a.results, b.results, same) && std::ranges::equal(a.parameters, b.parameters, same);
}

std::string describeLayout(const ir::Variable& variable) {
  std::string text = variable.dimensions.empty() ? "" : concat(".align ", variable.alignment, ' ');
  text += concat(variable.vectorLength > 1 ? concat(".v", variable.vectorLength) : "", '.', nameOf(variable.type));
  for (const std::uint64_t length : variable.dimensions)
    text += length == 0 ? "[]" : concat('[', length, ']');
  return text;
}

} // namespace ptxi::assemble
