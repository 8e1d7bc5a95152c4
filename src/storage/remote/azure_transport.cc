#include "storage/remote/azure_transport.h"

#include "storage/remote/http.h"

namespace lakesweep::remote {
namespace {

namespace http = Azure::Core::Http;

class OwnedBody final : public Azure::Core::IO::BodyStream {
 public:
  explicit OwnedBody(std::string bytes) : bytes_(std::move(bytes)) {}
  int64_t Length() const override { return std::ssize(bytes_); }

 private:
  size_t OnRead(uint8_t* out, size_t count, const Azure::Core::Context& /*context*/) override {
    const size_t copied = bytes_.copy(reinterpret_cast<char*>(out), count, offset_);
    offset_ += copied;
    return copied;
  }

  std::string bytes_;
  size_t offset_ = 0;
};

class Transport final : public http::HttpTransport {
 public:
  std::unique_ptr<http::RawResponse> Send(http::Request& request,
                                          const Azure::Core::Context& context) override {
    std::string body(request.GetBodyStream()->Length(), '\0');
    request.GetBodyStream()->ReadToCount(reinterpret_cast<uint8_t*>(body.data()), body.size(),
                                         context);
    const auto headers = request.GetHeaders();
    HttpReply reply = SendHttp({request.GetMethod().ToString(),
                                request.GetUrl().GetAbsoluteUrl(),
                                {headers.begin(), headers.end()},
                                body});
    if (reply.status == 0) throw http::TransportException(reply.body);
    // The SDK would try to parse an error's body even where there is none.
    if (reply.status >= 300 && reply.body.empty()) reply.headers.erase("content-type");
    auto response = std::make_unique<http::RawResponse>(
        1, 1, static_cast<http::HttpStatusCode>(reply.status), "");
    for (const auto& [name, value] : reply.headers) response->SetHeader(name, value);
    response->SetBodyStream(std::make_unique<OwnedBody>(std::move(reply.body)));
    return response;
  }
};

}  // namespace

std::shared_ptr<http::HttpTransport> MakeAzureTransport() { return std::make_shared<Transport>(); }

}  // namespace lakesweep::remote
