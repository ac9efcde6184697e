#include "cuda/images/device_code.h"

#include "elf/elf_file.h"
#include "support/text.h"

#include <algorithm>

namespace ptxi::cuda {
namespace {

/// ptxi has its own device runtime. NVIDIA's, libcudadevrt, has machine code for every GPU, and PTX for the newest.
bool isDeviceRuntime(std::span<const Image> images) {
  const auto ptx = std::ranges::find(images, Image::Kind::Ptx, &Image::kind);
  return images.size() > 2 && std::ranges::count(images, Image::Kind::Ptx, &Image::kind) == 1 &&
         mentions(ptx->text(), "cuda_device_runtime_cu");
}

bool isCubin(std::string_view file) {
  constexpr std::size_t kMachineOffset = 18;
  return elf::isElf(file) && file.size() > kMachineOffset && file[kMachineOffset] == '\xbe';
}

} // namespace

void refuseWithoutPtx(std::string_view what) {
  throw Error(Status::Unsupported,
              {{.message = concat("the program has ", what, " but no PTX, which is what ptxi runs"),
                .notes = {{.message = "build it with 'ptxi build -- COMMAND', which keeps the PTX"}}}});
}

void DeviceCode::add(std::string_view input, ir::Target card) {
  if (isCubin(input))
    refuseWithoutPtx("a cubin");
  if (elf::isElf(input)) {
    for (const char* section : {"__nv_relfatbin", ".nv_fatbin"})
      for (const std::span<const char> fatBinary : fatBinariesIn(elf::sectionNamed(input, section)))
        addFatBinary(fatBinary, card);
  } else if (const std::vector<std::string_view> members = elf::archiveMembers(input); !members.empty()) {
    for (const std::string_view member : members)
      if (elf::isElf(member))
        add(member, card);
  } else if (const std::vector<std::span<const char>> fatBinaries = fatBinariesIn(input); !fatBinaries.empty()) {
    for (const std::span<const char> fatBinary : fatBinaries)
      addFatBinary(fatBinary, card);
  } else if (const std::string_view text = input.substr(0, input.find('\0')); mentions(text, ".version")) {
    ptx_.emplace_back(text);
  } else {
    refuseWithoutPtx("code of another kind, such as LTO-IR,");
  }
}

void DeviceCode::addFatBinary(std::span<const char> fatBinary, ir::Target card) {
  const std::vector<Image> images = imagesIn(fatBinary);
  if (isDeviceRuntime(images))
    return;
  const ImageChoice choice = chooseImage(card, images);
  if (choice.ptx == nullptr)
    refuseWithoutPtx(images.empty() ? "code for link-time optimisation" : "machine code");
  ptx_.push_back(choice.ptx->text());
  if (choice.bypassed)
    notes_.push_back(
        {Severity::Note,
         {},
         concat("a card would run the machine code for ", targetName(*choice.bypassed), ", but ptxi runs the PTX for ",
                targetName(choice.ptx->target), "; 'ptxi build -- COMMAND' keeps the PTX for both")});
}

std::vector<ir::Target> DeviceCode::targets() const {
  std::vector<ir::Target> targets;
  for (const std::span<const char> fatBinary : fatBinaries_)
    if (const std::vector<Image> images = imagesIn(fatBinary); fatBinaries_.size() == 1 || !isDeviceRuntime(images))
      for (const Image& image : images)
        if (image.kind == Image::Kind::Ptx)
          targets.push_back(image.target);
  return targets;
}

assemble::Assembly DeviceCode::assemble(std::string name, ir::Target card) const {
  DeviceCode all = *this;
  for (const std::span<const char> fatBinary : fatBinaries_)
    all.addFatBinary(fatBinary, card);
  std::string text;
  for (const std::string& unit : all.ptx_)
    text.append(text.empty() ? "" : "\n").append(unit);
  const auto source = std::make_shared<SourceFile>(std::move(name), std::move(text));
  const auto module = assemble::assemble(source, {.links = all.ptx_.size() > 1}).module;
  if (module->isSnippet)
    throw Error(Status::Invalid, "a module must begin with .version and .target", {.file = source->name()});
  if (module->target.sm > card.sm)
    all.notes_.push_back({Severity::Note,
                          {},
                          concat("the program's PTX is for sm_", module->target.sm,
                                 ", and runs under the older rules of ", targetName(card))});
  return {module, std::move(all.notes_)};
}

} // namespace ptxi::cuda
