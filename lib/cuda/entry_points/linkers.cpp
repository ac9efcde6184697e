// The driver's linker, and nvJitLink. Both link PTX, and the "cubin" that they give is one module of PTX.

#include "cuda/entry.h"
#include "cuda/images/jit_options.h"
#include "elf/elf_file.h"
#include "ir/print.h"
#include "support/text.h"

#include <llvm/ADT/StringRef.h>

namespace ptxi::cuda {

struct LinkState {
  /// nvJitLink is told one; the driver links for the device.
  std::optional<ir::Target> target;
  DeviceCode inputs;
  std::string output;
  std::string errors;
  JitLog errorLog;

  void add(ir::Target card, const char* data, std::size_t size) {
    require(data != nullptr && size != 0);
    logging([&] { inputs.add({data, size}, card); });
  }

  void addFile(ir::Target card, const char* path) {
    require(path != nullptr);
    const elf::MappedFile file(path);
    if (file.bytes().empty())
      throw Failure{Code::FileNotFound, concat("cannot read ", quote(path))};
    add(card, file.bytes().data(), file.bytes().size());
  }

  void complete(ir::Target card) {
    logging([&] { output = ir::printPtx(*inputs.assemble("<PTX that the program links>", card).module); });
  }

  void logging(llvm::function_ref<void()> step) {
    try {
      step();
    } catch (const Error& error) {
      errors += error.what();
      errorLog.write(errors);
      throw;
    }
  }
};

namespace {

Code driverLinkStep(LinkState* link, llvm::function_ref<void(ir::Target)> step,
                    const char* entry = __builtin_FUNCTION()) {
  return query(
      [&](Device& device) {
        require(link != nullptr, Code::InvalidHandle);
        step(device.arch().target);
      },
      entry);
}

/// An nvJitLinkResult.
enum class LinkResult : int { // NOLINT(performance-enum-size): the C interface has an int.
  Success = 0,
  MissingArch = 2,
  InvalidInput = 3,
  PtxCompile = 4,
  NullInput = 9,
};

/// nvJitLink needs no device.
LinkResult jitLinkStep(LinkState* link, llvm::function_ref<void(ir::Target)> step) {
  try {
    require(link != nullptr);
    step(link->target.value_or(ir::Target()));
    return LinkResult::Success;
  } catch (const Failure& failure) {
    return failure.code == Code::InvalidValue ? LinkResult::NullInput : LinkResult::InvalidInput;
  } catch (const Error& error) {
    const auto lock = lockEntryPoints();
    host().fail(error);
    return error.status() == Status::Invalid ? LinkResult::PtxCompile : LinkResult::InvalidInput;
  }
}

using LinkText = std::string LinkState::*;

/// A null `text` is an empty one.
LinkResult sizeOfText(LinkState* link, LinkText text, Out<std::size_t> size) {
  return jitLinkStep(link, [&](ir::Target /*card*/) { put(size, (text != nullptr ? (link->*text).size() : 0) + 1); });
}

LinkResult copyText(LinkState* link, LinkText text, char* buffer) {
  return jitLinkStep(link, [&](ir::Target /*card*/) {
    require(buffer != nullptr);
    const std::string_view characters = text != nullptr ? link->*text : std::string_view();
    buffer[characters.copy(buffer, characters.size())] = '\0';
  });
}

std::optional<ir::Target> targetAmong(std::span<const char* const> options) {
  for (const char* text : options) {
    llvm::StringRef option = text;
    if (std::uint16_t sm = 0;
        option.consume_front("-arch=") && !(option = option.split('_').second).consumeInteger(10, sm))
      return ir::Target{sm, option.empty() ? '\0' : option.front()};
  }
  return std::nullopt;
}

} // namespace

// NOLINTBEGIN(readability-identifier-naming): the names are CUDA's.
PTXI_ENTRY Code cuLinkCreate_v2(unsigned count, const int* options, void** values, Out<LinkState*> link) {
  return query([&](Device& /*device*/) {
    require(link != nullptr && (count == 0 || (options != nullptr && values != nullptr)));
    *link = new LinkState{.errorLog = JitOptions{count, options, values}.startLogs()};
  });
}

/// The input's own bytes tell its type, since what the program takes for a cubin may be PTX.
PTXI_ENTRY Code cuLinkAddData_v2(LinkState* link, int /*type*/, const char* data, std::size_t size) {
  return driverLinkStep(link, [&](ir::Target card) { link->add(card, data, size); });
}

PTXI_ENTRY Code cuLinkAddFile_v2(LinkState* link, int /*type*/, const char* path) {
  return driverLinkStep(link, [&](ir::Target card) { link->addFile(card, path); });
}

PTXI_ENTRY Code cuLinkComplete(LinkState* link, Out<const char*> image, Out<std::size_t> size) {
  return driverLinkStep(link, [&](ir::Target card) {
    link->complete(card);
    put(image, link->output.c_str());
    offer(size, link->output.size() + 1);
  });
}

PTXI_ENTRY Code cuLinkDestroy(LinkState* link) {
  return driverLinkStep(link, [&](ir::Target /*card*/) { delete link; });
}

PTXI_ENTRY LinkResult nvJitLinkCreate(Out<LinkState*> link, std::uint32_t count, const char* const* options) {
  if (link == nullptr || (count != 0 && options == nullptr))
    return LinkResult::NullInput;
  *link = new LinkState{.target = targetAmong({options, count})};
  return (*link)->target ? LinkResult::Success : LinkResult::MissingArch;
}

PTXI_ENTRY LinkResult nvJitLinkDestroy(LinkState** link) {
  return jitLinkStep(link != nullptr ? *link : nullptr,
                     [&](ir::Target /*card*/) { delete std::exchange(*link, nullptr); });
}

PTXI_ENTRY LinkResult nvJitLinkAddData(LinkState* link, int /*type*/, const char* data, std::size_t size) {
  return jitLinkStep(link, [&](ir::Target card) { link->add(card, data, size); });
}

PTXI_ENTRY LinkResult nvJitLinkAddFile(LinkState* link, int /*type*/, const char* path) {
  return jitLinkStep(link, [&](ir::Target card) { link->addFile(card, path); });
}

PTXI_ENTRY LinkResult nvJitLinkComplete(LinkState* link) {
  return jitLinkStep(link, [&](ir::Target card) { link->complete(card); });
}

#define PTXI_LINK_TEXT(name, text)                                                                                     \
  PTXI_ENTRY LinkResult name##Size(LinkState* link, Out<std::size_t> size) { return sizeOfText(link, text, size); }    \
  PTXI_ENTRY LinkResult name(LinkState* link, char* buffer) { return copyText(link, text, buffer); }
PTXI_LINK_TEXT(nvJitLinkGetLinkedCubin, &LinkState::output)
PTXI_LINK_TEXT(nvJitLinkGetLinkedPtx, &LinkState::output)
PTXI_LINK_TEXT(nvJitLinkGetErrorLog, &LinkState::errors)
PTXI_LINK_TEXT(nvJitLinkGetInfoLog, nullptr)
// NOLINTEND(readability-identifier-naming)

} // namespace ptxi::cuda
