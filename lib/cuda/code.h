#pragma once

#include "support/diagnostic.h"

namespace ptxi::cuda {

/// What an entry point returns. The runtime and the driver use the same numbers.
enum class Code : int { // NOLINT(performance-enum-size): the C interface has an int.
  Success = 0,
  InvalidValue = 1,
  OutOfMemory = 2,
  NotInitialised = 3,
  InvalidConfiguration = 9,
  InvalidPitch = 12,
  InvalidSymbol = 13,
  InvalidChannelDescriptor = 20,
  InvalidDirection = 21,
  InvalidFilterSetting = 26,
  InvalidNormSetting = 27,
  MissingConfiguration = 52,
  InvalidDeviceFunction = 98,
  NoDevice = 100,
  InvalidDevice = 101,
  InvalidImage = 200,
  InvalidContext = 201,
  NoKernelImage = 209,
  UnsupportedLimit = 215,
  PeerAccessUnsupported = 217,
  InvalidPtx = 218,
  FileNotFound = 301,
  OperatingSystem = 304,
  InvalidHandle = 400,
  IllegalState = 401,
  LossyQuery = 402,
  NotFound = 500,
  NotReady = 600,
  IllegalAddress = 700,
  OutOfResources = 701,
  Timeout = 702,
  PeerAccessNotEnabled = 705,
  ContextIsDestroyed = 709,
  Assert = 710,
  AlreadyRegistered = 712,
  NotRegistered = 713,
  IllegalInstruction = 715,
  MisalignedAddress = 716,
  LaunchFailure = 719,
  CooperativeLaunchTooLarge = 720,
  NotPermitted = 800,
  NotSupported = 801,
  CaptureUnsupported = 900,
  CaptureInvalidated = 901,
  CaptureMerge = 902,
  CaptureUnmatched = 903,
  CaptureUnjoined = 904,
  CaptureIsolation = 905,
  CaptureImplicit = 906,
  CapturedEvent = 907,
  CaptureWrongThread = 908,
  GraphUpdateFailure = 910,
  InvalidClusterSize = 912,
  Unknown = 999,
};

struct CodeText {
  Code code;
  /// Either is null for a code that only the other interface has.
  const char* runtimeName;
  const char* driverName;
  const char* description;
};

/// Null for a number that CUDA does not use.
const CodeText* textOf(Code code);

/// Ends an entry point with the code that CUDA would return. A reason, if there is one, is shown as a warning.
struct Failure {
  Code code;
  std::string reason;
  /// As in Diagnostic.
  Setting setting{};
};

inline void require(bool condition, Code code = Code::InvalidValue) {
  if (!condition)
    throw Failure{code};
}

} // namespace ptxi::cuda
