#pragma once

#include <optional>
#include <span>
#include <string>

#include "base/signing.h"
#include "lifecycle/verify/receipt.h"
#include "storage/object_store.h"

namespace lakesweep {

inline constexpr size_t kLongestReceiptName = 180;

// `id` with `%XX` for each byte that could mean something to a file system or a shell.
std::string ToFileName(std::string_view id);
std::string ToFileText(Json receipt);

// Where receipts are written, each as `ID.json`, and with a key also `ID.json.sig`.
class ReceiptFolder {
 public:
  // Reads the key at once, so that a wrong one costs no check. Without a folder nothing is written.
  ReceiptFolder(ObjectStore& store, const std::optional<std::string>& folder,
                const std::optional<std::string>& key_file);

  const std::optional<Location>& folder() const { return folder_; }
  // Thread-safe. It replaces an earlier receipt.
  void Write(std::string_view id, Json receipt) const;
  // Each under its table's id.
  void Write(std::span<const Receipt> receipts) const;

 private:
  ObjectStore& store_;
  std::optional<Location> folder_;
  std::optional<Signer> signer_;
};

}  // namespace lakesweep
