#pragma once

#include <azure/storage/blobs/blob_service_client.hpp>
#include <functional>

#include "storage/location.h"
#include "storage/options.h"

namespace lakesweep::remote {

struct AzureAccess {
  // Makes a client that tries each request once, and writes in an encryption scope if one is named.
  std::function<Azure::Storage::Blobs::BlobServiceClient(const std::string& scope)> service;
  std::string container;
  bool is_onelake = false;
};

// Signs in with what the options give, else with the SDK's chain.
AzureAccess ConnectToAzure(const Location& root, const StorageOptions& options);

}  // namespace lakesweep::remote
