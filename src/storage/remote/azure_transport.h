#pragma once

#include <azure/core/http/transport.hpp>
#include <memory>

namespace lakesweep::remote {

// The SDK's own transport speaks HTTP by hand, and hangs when a server answers an upload early or
// closes the connection during one.
std::shared_ptr<Azure::Core::Http::HttpTransport> MakeAzureTransport();

}  // namespace lakesweep::remote
