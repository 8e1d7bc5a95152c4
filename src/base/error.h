#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "base/format.h"

namespace lakesweep {

// What a caller can do about an error. Code branches on this, never on the message.
enum class ErrorKind : uint8_t {
  kFailed,
  kNotFound,
  kUsage,
  kPartial,    // Some of the work took effect before the failure.
  kRefused,    // A guard said no.
  kRetryable,  // The same request may succeed later.
  kDamaged,    // Stored bytes are not what their format demands.
  kNoSpace,    // The disk or the quota is full.
};

// What went wrong, for the few callers that handle one cause differently from others of its kind.
// It follows from the error's class, so it survives when an error is reworded or sent elsewhere.
enum class ErrorCause : uint8_t {
  kOther,
  kInterrupted,
  kOutOfTime,
  kInternal,
  kStoreFailed,
  kStoreDenied,
  kStoreLacksFeature,
  kObjectArchived,
  kObjectReplaced,
  kBadContent,
  kTableChanged,
  kBadColumnName,
  kOverLimit,
  kSourceNotCleaned,
};

// The one exception type. Messages never hold credentials or row values.
class Error : public std::runtime_error {
 public:
  Error(ErrorKind kind, std::string error_class, const std::string& message)
      : std::runtime_error(message), kind_(kind), error_class_(std::move(error_class)) {}

  ErrorKind kind() const { return kind_; }
  ErrorCause cause() const;
  // The error's name, such as `DELTA_METADATA_CHANGED`, for users and their scripts.
  const std::string& error_class() const { return error_class_; }
  std::string ToString() const { return Format("[{}] {}", error_class_, what()); }

 private:
  ErrorKind kind_;
  std::string error_class_;
};

template <ErrorKind kKind>
struct ErrorMaker {
  template <typename... Args>
  Error operator()(std::string error_class, std::format_string<Args...> message,
                   Args&&... args) const {
    return {kKind, std::move(error_class), Format(message, std::forward<Args>(args)...)};
  }
};

// As in `throw Refused("CLASS", "text {}", value)`.
// NOLINTBEGIN(readability-identifier-naming)
inline constexpr ErrorMaker<ErrorKind::kFailed> Failed;
inline constexpr ErrorMaker<ErrorKind::kNotFound> NotFound;
inline constexpr ErrorMaker<ErrorKind::kUsage> BadUsage;
inline constexpr ErrorMaker<ErrorKind::kPartial> PartlyDone;
inline constexpr ErrorMaker<ErrorKind::kRefused> Refused;
inline constexpr ErrorMaker<ErrorKind::kRetryable> Retryable;
inline constexpr ErrorMaker<ErrorKind::kDamaged> Damaged;
// NOLINTEND(readability-identifier-naming)

// Any exception as an Error, so that a library's failure is reported like our own.
inline Error AsError(const std::exception& exception) {
  if (const auto* error = dynamic_cast<const Error*>(&exception)) return *error;
  return Failed("INTERNAL_ERROR", "{}", exception.what());
}

// Whether a file is missing or damaged, so that reading it again will not help.
inline bool IsLoss(const Error& error) {
  return error.kind() == ErrorKind::kNotFound || error.kind() == ErrorKind::kDamaged;
}

// Whether the store failed, which says nothing about the file that was asked for.
inline bool IsStoreTrouble(const Error& error) {
  return error.kind() == ErrorKind::kRetryable || error.cause() == ErrorCause::kStoreFailed ||
         error.cause() == ErrorCause::kStoreDenied ||
         error.cause() == ErrorCause::kStoreLacksFeature;
}

// Calls `work`. If it throws kNotFound, calls `catch_up` and tries again, three attempts in all.
// For files that another process may delete after we learn their names and before we read them.
auto RetryIfMissing(const auto& work, const auto& catch_up) {
  constexpr int kAttempts = 3;
  for (int attempt = 1;; ++attempt) {
    try {
      return work();
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kNotFound || attempt == kAttempts) throw;
    }
    catch_up();
  }
}

}  // namespace lakesweep
