#pragma once

// How ptxi talks to the loader in each process of the command that it runs.

#include <string_view>

namespace ptxi::loader {

inline constexpr const char* kLoaderLibrary = "libptxi-loader.so";
inline constexpr const char* kStandInLibrary = "libptxi-cuda.so";

/// What every process must have in its environment, as NAME=VALUE with a separator after each.
inline constexpr std::string_view kSettingsVariable = "PTXI_LOADER_SETTINGS";
inline constexpr char kSettingSeparator = '\x1e';

/// Such a setting is put before the variable's own value. Any other is ptxi's alone.
constexpr bool isList(std::string_view variable) {
  return variable == "LD_PRELOAD" || variable == "LD_LIBRARY_PATH" || variable == "ASAN_OPTIONS";
}

/// The stand-in's path. It is set under `ptxi exec`.
inline constexpr const char* kStandInVariable = "PTXI_LOADER_STAND_IN";
/// It is set under `ptxi build`.
inline constexpr const char* kBuildVariable = "PTXI_LOADER_BUILD";
/// A file to which processes append Records.
inline constexpr const char* kJournalVariable = "PTXI_LOADER_JOURNAL";

/// The stand-in appends this to the file of statuses when the program has asked for something that ptxi lacks.
inline constexpr char kRefusalMark = '!';

struct Record {
  enum class Event : int { // NOLINT(performance-enum-size): the record has no padding.
    Starting,              ///< The process is about to run `program`.
    NotStarted,            ///< That failed.
    Watched,               ///< The loader is in the process.
    LoadedStandIn,
    RanNvcc,
  };

  Event event = Event::Starting;
  int process = 0;
  char program[56] = {}; ///< The last part of its path, cut short if need be.
};

/// The loader's function that gives the value of kSettingsVariable as the process began.
inline constexpr const char* kSettingsFunction = "ptxiInheritedSettings";

/// The stand-in's function that takes over NVIDIA's code in the file at `path`, which is loaded at `bias`.
inline constexpr const char* kRedirectFunction = "ptxiRedirect";
using RedirectFunction = void(const char* path, char* bias);

} // namespace ptxi::loader
