#include "app/receipt_folder.h"

#include <map>

#include "base/arrow_json.h"
#include "base/text.h"

namespace lakesweep {

std::string ToFileName(std::string_view id) {
  std::string name;
  for (const char c : id) {
    const bool is_alphanumeric = IsDigit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    // At the start, these would hide the file or make it an option.
    const bool is_safe = is_alphanumeric || c == '_' || (!name.empty() && (c == '-' || c == '.'));
    name += is_safe ? std::string(1, c) : Format("%{:02X}", static_cast<uint8_t>(c));
  }
  return name;
}

ReceiptFolder::ReceiptFolder(ObjectStore& store, const std::optional<std::string>& folder,
                             const std::optional<std::string>& key_file)
    : store_(store), folder_(folder.transform([](auto& path) { return Location::Parse(path); })) {
  if (!key_file) return;
  if (!folder) throw BadUsage("INVALID_USAGE", "Signing needs a folder for the receipts.");
  constexpr int64_t kMaxKeyBytes = 1 << 16;
  const auto pem = store.ReadIfExists(Location::Parse(*key_file), kMaxKeyBytes);
  // The argument may be the key itself.
  if (!pem) throw BadUsage("INVALID_SIGNING_KEY", "The file of the signing key does not exist.");
  signer_.emplace(*pem);
}

std::string ToFileText(Json receipt) {
  receipt["formatVersion"] = 1;
  return DumpJson(receipt) + '\n';
}

void ReceiptFolder::Write(std::string_view id, Json receipt) const {
  if (!folder_) return;
  const std::string name = ToFileName(id) + ".json";
  const std::string bytes = ToFileText(std::move(receipt));
  store_.Put(folder_->Child(name), bytes);
  if (signer_) store_.Put(folder_->Child(name + ".sig"), signer_->Sign(bytes));
}

void ReceiptFolder::Write(std::span<const Receipt> receipts) const {
  // A copy of a table has the same id, and one that could not be opened has none.
  std::map<std::string, int> uses;
  for (const Receipt& receipt : receipts) {
    std::string id = receipt.table_id;
    if (id.empty() || ToFileName(id).size() > kLongestReceiptName) id = "unknown";
    const int use = ++uses[id];
    Write(use == 1 ? id : Format("{}-{}", id, use), ToDocument(ToRow(receipt)));
  }
}

}  // namespace lakesweep
