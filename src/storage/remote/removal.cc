#include "storage/remote/removal.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "base/parallel.h"

namespace lakesweep::remote {
namespace {

using Status = DeleteOutcome::Status;

// Retries the keys that failed for a transient reason. S3 counts each key against its rate limit,
// so the batches under way can take longer than the attempts last. Attempts therefore count only
// while no batch gets anywhere.
void RemoveBatch(RetryingClient& client, std::span<const Removal> batch,
                 std::span<DeleteOutcome> outcomes) {
  std::vector<size_t> open(batch.size());
  std::ranges::iota(open, size_t{0});
  int64_t removed = client.keys_removed();
  for (int attempt = 1;; ++attempt) {
    std::vector<Removal> sent(open.size());
    std::ranges::transform(open, sent.begin(), [&](size_t index) { return batch[index]; });
    std::vector<RemovalOutcome> replies;
    try {
      replies = client.Send([&](Bucket& bucket) { return bucket.Remove(sent); });
    } catch (const Error& error) {
      replies.assign(sent.size(),
                     {{Status::kFailed, error.what()},
                      error.kind() == ErrorKind::kRetryable && client.keys_removed() != removed});
    }
    std::vector<size_t> again;
    for (const auto& [index, reply] : std::views::zip(open, replies)) {
      outcomes[index] = reply.outcome;
      if (reply.worth_retrying) again.push_back(index);
    }
    const int64_t now_removed = client.keys_removed() += std::ranges::count_if(
        replies, [](auto& reply) { return reply.outcome.status != Status::kFailed; });
    if (std::exchange(removed, now_removed) != now_removed) attempt = 1;
    if (again.empty() || !client.Pause(attempt)) return;
    open = std::move(again);
  }
}

// If a key that failed in a batch can be deleted alone, the others are tried alone too.
void RemoveSingly(RetryingClient& client, std::span<const Removal> removals,
                  std::span<DeleteOutcome> outcomes) {
  const auto retry = [&](size_t index) {
    if (outcomes[index].status == Status::kFailed)
      RemoveBatch(client, removals.subspan(index, 1), outcomes.subspan(index, 1));
  };
  const auto first = std::ranges::find(outcomes, Status::kFailed, &DeleteOutcome::status);
  if (first == outcomes.end()) return;
  retry(first - outcomes.begin());
  if (first->status != Status::kFailed)
    ParallelFor(removals.size(), client.options().concurrency(), retry);
}

class Deletion {
 public:
  Deletion(RetryingClient& client, std::span<const DeleteRequest> requests)
      : client_(client),
        requests_(requests),
        keys_(requests.size()),
        outcomes_(requests.size(), {Status::kMissing}) {}

  std::vector<DeleteOutcome> Run() {
    ParallelFor(requests_.size(), NeedsLooking() ? client_.options().concurrency() : 1,
                [&](size_t index) {
                  try {
                    keys_[index] = FindKey(requests_[index], outcomes_[index]);
                  } catch (const Error& error) {
                    outcomes_[index] = {Status::kFailed, error.what()};
                  }
                });
    const bool by_id = client_.traits().removes_current_version_by_id;
    Round([&](const DeleteRequest& request) {
      return std::vector<std::string>(request.versions.empty() || !by_id ? 1 : 0);
    });
    // Delete markers go last: without its marker, a version that could not be deleted would be
    // current again.
    for (const bool markers : {false, true}) {
      Round([&](const DeleteRequest& request) {
        std::vector<std::string> ids;
        for (const ObjectVersion& version : request.versions) {
          if (version.is_delete_marker == markers) ids.push_back(version.id);
        }
        return ids;
      });
    }
    return std::move(outcomes_);
  }

 private:
  bool NeedsLooking() const {
    return std::ranges::any_of(requests_,
                               [](auto& one) { return one.is_folder || !one.if_tag.empty(); });
  }

  // Empty if there is nothing to delete.
  std::string FindKey(const DeleteRequest& request, DeleteOutcome& outcome) {
    std::string key = KeyOf(request.location);
    const auto head = [&](const std::string& name) {
      return client_.Send([&](Bucket& bucket) { return bucket.Head(name); });
    };
    if (request.is_folder) {
      // A folder's marker is named with or without the slash, and a file can have its name.
      if (head(key).value_or(Entry()).is_folder) return key;
      return !request.versions.empty() || head(key + "/") ? key + "/" : "";
    }
    if (request.if_tag.empty()) return key;
    // Some stores ignore a delete's condition.
    const auto stored = head(key);
    if (stored && stored->tag != request.if_tag) outcome = {Status::kChanged};
    return stored && stored->tag == request.if_tag ? key : "";
  }

  void Round(const std::function<std::vector<std::string>(const DeleteRequest&)>& versions_of) {
    const auto goes_on = [&](size_t index) { return outcomes_[index].status <= Status::kMissing; };
    std::vector<Removal> removals;
    std::vector<size_t> owners;
    for (size_t index = 0; index < requests_.size(); ++index) {
      if (keys_[index].empty() || !goes_on(index)) continue;
      for (std::string& version : versions_of(requests_[index])) {
        removals.push_back({keys_[index], std::move(version), requests_[index].if_tag});
        owners.push_back(index);
      }
    }
    std::vector<DeleteOutcome> results(removals.size());
    const size_t size = client_.traits().max_removals;
    ParallelFor((removals.size() + size - 1) / size, client_.options().concurrency(),
                [&](size_t batch) {
                  const size_t count = std::min(size, removals.size() - (batch * size));
                  RemoveBatch(client_, std::span(removals).subspan(batch * size, count),
                              std::span(results).subspan(batch * size, count));
                });
    if (client_.traits().batches_need_more_rights && results.size() > 1)
      RemoveSingly(client_, removals, results);
    for (const auto& [index, result] : std::views::zip(owners, results)) {
      if (goes_on(index) && result.status != Status::kMissing) outcomes_[index] = result;
    }
  }

  RetryingClient& client_;
  std::span<const DeleteRequest> requests_;
  std::vector<std::string> keys_;
  std::vector<DeleteOutcome> outcomes_;
};

}  // namespace

std::vector<DeleteOutcome> DeleteObjects(RetryingClient& client,
                                         std::span<const DeleteRequest> requests) {
  if (client.options().Find(StorageOptions::Key::kS3Deletes) == "false") {
    return std::vector<DeleteOutcome>(
        requests.size(), {Status::kFailed,
                          "The catalog has s3.delete-enabled=false. To let lakesweep delete, set "
                          "it to none in catalogs.yaml."});
  }
  return Deletion(client, requests).Run();
}

}  // namespace lakesweep::remote
