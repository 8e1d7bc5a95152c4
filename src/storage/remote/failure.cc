// What the status and error codes of the stores mean.

#include "base/text.h"
#include "storage/remote/bucket.h"

namespace lakesweep::remote {

Error ToError(const Failure& failure) {
  const auto& [action, address, status, code, message] = failure;
  // Later lines can quote the request.
  std::string_view said = Trim(std::string_view(message).substr(0, message.find('\n')));
  if (said.ends_with('.')) said.remove_suffix(1);
  const std::string text = Format("Cannot {} {}: {} ({}).", action, address,
                                  said.empty() ? "the store gave no reason" : said,
                                  code.empty() ? Format("HTTP {}", status) : code);
  if (status == 0) {
    return Retryable("STORAGE_UNREACHABLE",
                     "Cannot {} {}: the endpoint is unreachable ({}). Check the endpoint, the "
                     "region and the network.",
                     action, address, said);
  }
  if (IsAmong(code, "NoSuchBucket ContainerNotFound FilesystemNotFound WorkspaceNotFound")) {
    return Failed("BUCKET_NOT_FOUND", "{} Check its name, the account and the endpoint.", text);
  }
  if (status == 404 && code != "NoSuchUpload") return NotFound("FILE_NOT_FOUND", "{}", text);
  if (IsAmong(code, "InvalidObjectState BlobArchived BlobBeingRehydrated")) {
    return Failed("STORAGE_OBJECT_ARCHIVED", "{} It is archived: restore it first.", text);
  }
  if (status == 412 && !code.starts_with("Lease"))
    return Failed("FILE_CHANGED", "{} was replaced while it was read.", address);
  if (status == 408 || status == 429 || (status >= 500 && status != 501 && status != 507) ||
      IsAmong(code,
              "SlowDown InternalError ServiceUnavailable RequestTimeout OperationAborted "
              "ConditionalRequestConflict")) {
    return Retryable("STORAGE_BUSY", "{}", text);
  }
  if (status == 401 || status == 403 ||
      IsAmong(code, "ExpiredToken InvalidToken TokenRefreshRequired")) {
    return Failed("STORAGE_DENIED", "{} Check the credentials and their permissions.", text);
  }
  return Failed(status == 501 ? "STORAGE_UNSUPPORTED" : "STORAGE_ERROR", "{}", text);
}

RemovalOutcome ToRemovalOutcome(const Failure& failure) {
  using enum DeleteOutcome::Status;
  if (IsAmong(failure.code, "ConditionNotMet PreconditionFailed")) return {{kChanged}};
  // A folder that stays holds no data.
  if (IsAmong(failure.code, "DirectoryIsNotEmpty OperationNotSupportedOnDirectory"))
    return {{kNotEmpty}};
  if (IsAmong(failure.code, "NoSuchKey NoSuchVersion BlobNotFound PathNotFound"))
    return {{kMissing}};
  const Error error = ToError(failure);
  return {{kFailed, error.what()}, error.kind() == ErrorKind::kRetryable};
}

}  // namespace lakesweep::remote
