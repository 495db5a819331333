#pragma once

#include <stdexcept>
#include <string>

namespace frameloom {

/// A failure of input, I/O or a device. Bad arguments throw std::invalid_argument instead, and a
/// frame or time outside a video std::out_of_range.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A source could not be opened or read, or changed while it was open.
class IoError : public Error {
 public:
  IoError(const std::string& source, const std::string& cause) : Error(source + ": " + cause) {}
};

/// There is no file or object of that name.
class NotFound : public IoError {
 public:
  using IoError::IoError;
};

/// A project is damaged or cannot take a change, or rows that were to join it are at fault.
class DataError : public Error {
 public:
  DataError(const std::string& source, const std::string& cause) : Error(source + ": " + cause) {}
};

/// A source's content is damaged, unsupported or unfit for the request.
class MediaError : public Error {
 public:
  MediaError(const std::string& source, const std::string& cause) : Error(source + ": " + cause) {}
};

/// Frames or samples that would share one tensor differ in size.
class ShapeError : public MediaError {
 public:
  using MediaError::MediaError;
};

/// A GPU is missing or failed. Never skipped by OnError::kSkip.
class DeviceError : public Error {
 public:
  using Error::Error;
};

}  // namespace frameloom
