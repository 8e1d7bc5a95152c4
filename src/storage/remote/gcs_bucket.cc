// Google Cloud Storage, through its JSON API. An object's generation is both its tag and its
// version.

#include <re2/re2.h>

#include <algorithm>
#include <bit>
#include <ranges>

#include <arrow/util/base64.h>
#include <arrow/util/string.h>
#include <arrow/util/uri.h>

#include "base/digest.h"
#include "base/json_shape.h"
#include "base/text.h"
#include "base/uuid.h"
#include "storage/remote/bucket.h"
#include "storage/remote/google_credentials.h"
#include "storage/remote/http.h"

namespace lakesweep::remote {
namespace {

// A download does not tell its object's KMS key. So its Encryption names the object, which is asked
// only if something is written like it.
constexpr const char* kLikeObject = "like";
constexpr const char* kLostRace = "exists";

std::string HeaderOf(const HttpReply& reply, std::string_view name) {
  return FindProperty(reply.headers, name).value_or("");
}

std::string Base64Md5(std::string_view bytes) {
  std::array<uint8_t, 16> digest{};
  static_cast<void>(arrow::ParseHexValues(Digest("MD5", bytes), digest.data()));
  return arrow::util::base64_encode({reinterpret_cast<const char*>(digest.data()), digest.size()});
}

Shape GcsObject() {
  using namespace shape;
  return Object(
      {{"name", Text()}, {"generation", Text()}, {"updated", Text()}, {"size", Optional(Text())}});
}

Entry FromGcsObject(const Json& object) {
  const auto updated = ParseTime(object.at("updated").get<std::string>());
  const auto size = ParseNumber<int64_t>(object.value("size", "0"));
  if (!updated || !size) throw Failed("STORAGE_ERROR", "The store gave an object no time or size.");
  Entry entry{object.at("name"), *size, updated->instant(), object.at("generation")};
  entry.is_folder = entry.key.ends_with('/');
  entry.version = {entry.tag};
  entry.is_current = !object.contains("timeDeleted");
  return entry;
}

class GcsBucket final : public Bucket {
 public:
  GcsBucket(const Location& root, const StorageOptions& options)
      : address_(root.store()),
        path_("/storage/v1/b/" + arrow::util::UriEscape(address_.substr(address_.rfind('/') + 1))),
        access_(options) {}

  BucketTraits traits() const override {
    return {.service = Service::kGcs, .max_removals = 100, .removes_current_version_by_id = true};
  }

  Page List(const PageRequest& request) override {
    using namespace shape;
    const std::string query = EncodeForm(
        {{"prefix", request.prefix},
         {"delimiter", request.by_folder ? "/" : ""},
         {"versions", request.with_versions ? "true" : ""},
         {"startOffset", request.start_after},
         {"maxResults", std::to_string(request.limit.value_or(1000))},
         {"pageToken", request.token.empty() ? "" : request.token[0]},
         {"fields",
          "kind,nextPageToken,prefixes,items(name,size,updated,generation,timeDeleted)"}});
    // Without the kind, some other server's reply could pass for an empty folder.
    const Json listing =
        Read(Require(Send({"GET", Format("{}/o?{}", path_, query)}), "list", request.prefix),
             Object({{"kind", Text()},
                     {"items", Optional(ListOf(GcsObject()))},
                     {"prefixes", Optional(ListOf(Text()))},
                     {"nextPageToken", Optional(Text())}}));
    Page page{.folders = Member<std::vector<std::string>>(listing, "prefixes")
                             .value_or(std::vector<std::string>())};
    for (const Json& object : listing.value("items", Json::array()))
      page.entries.push_back(FromGcsObject(object));
    if (const auto token = Member<std::string>(listing, "nextPageToken"); token && !token->empty())
      page.token = {*token};
    return page;
  }

  std::optional<Entry> Head(const std::string& key) override {
    return Inspect(key).transform(FromGcsObject);
  }

  Download Peek(const Entry& object, int64_t length) override {
    HttpReply reply = Fetch(object, Format("bytes=-{}", length));
    // No range fits an empty object.
    if (reply.status == 416) reply = Fetch(object, "");
    return ToDownload(Require(std::move(reply), "open", object.key), object);
  }

  Download Get(const Entry& object, ByteRange range) override {
    Download download =
        ToDownload(Require(Fetch(object, Format("bytes={}-{}", range.offset, range.end() - 1)),
                           "read", object.key),
                   object);
    if (download.tag != object.tag) throw ToError({"read", AddressOf(object.key), 412});
    return download;
  }

  PutOutcome Put(const Destination& to, std::string_view bytes) override {
    HttpReply reply = Send(
        {"POST",
         UploadPath(to, "media"),
         {{"Content-Type", "application/octet-stream"}, {"X-Goog-Hash", "md5=" + Base64Md5(bytes)}},
         bytes});
    if (to.if_absent && reply.status == 412) return PutOutcome::kAlreadyExists;
    Require(std::move(reply), "write", to.key);
    return PutOutcome::kCreated;
  }

  std::vector<RemovalOutcome> Remove(std::span<const Removal> removals) override {
    const std::string boundary = Uuid::Random().ToString();
    std::string batch;
    for (const auto& [number, removal] : std::views::enumerate(removals)) {
      batch += Format(
          "--{}\r\nContent-Type: application/http\r\nContent-ID: <{}>\r\n\r\nDELETE {}?{} "
          "HTTP/1.1\r\n\r\n\r\n",
          boundary, number, PathOf(removal.key),
          EncodeForm({{"generation", removal.version}, {"ifGenerationMatch", removal.if_tag}}));
    }
    batch += Format("--{}--\r\n", boundary);
    const HttpReply reply =
        Require(Send({"POST",
                      "/batch/storage/v1",
                      {{"Content-Type", "multipart/mixed; boundary=" + boundary}},
                      batch}),
                "delete from", "");

    std::vector<RemovalOutcome> outcomes(
        removals.size(),
        {{DeleteOutcome::Status::kFailed, "The store did not confirm a delete."}, true});
    // Each part has its own headers, and then a whole HTTP reply.
    static const RE2 kPart(
        R"((?is)Content-ID: *<response-(\d+)>.*?HTTP/1\.[01] (\d+).*?\r?\n\r?\n(.*?)(?m:^)--)");
    absl::string_view rest = reply.body;
    size_t number = 0;
    for (HttpReply part; RE2::FindAndConsume(&rest, kPart, &number, &part.status, &part.body);) {
      if (number >= removals.size()) continue;
      Failure failure = FailureOf(part, "delete", removals[number].key);
      if (part.status == 404 || part.status == 412)
        failure.code = part.status == 404 ? "NoSuchKey" : "PreconditionFailed";
      outcomes[number] = part.status / 100 == 2 ? RemovalOutcome{{DeleteOutcome::Status::kDeleted}}
                                                : ToRemovalOutcome(failure);
    }
    return outcomes;
  }

  BucketVersioning ReadVersioning() override {
    using namespace shape;
    const Json bucket =
        Read(Require(Send({"GET", path_}), "inspect", ""), Object({{"name", Text()}}));
    const auto setting = [&](const char* group, const char* name) {
      return FindProperty(MemberTexts(bucket.value(group, Json())), name).value_or("");
    };
    // Old versions stay when versioning is turned off.
    BucketVersioning versioning{.versions = setting("versioning", "enabled") == "true",
                                .may_have_versions = true};
    if (const auto seconds =
            ParseNumber<int32_t>(setting("softDeletePolicy", "retentionDurationSeconds"));
        seconds > 0)
      versioning.soft_delete = std::chrono::seconds(seconds.value_or(0));
    return versioning;
  }

  std::optional<Instant> ReadClock(const std::string& unused_key) override {
    HttpReply reply = Send({"GET", PathOf(unused_key)});
    const auto time = ParseHttpDate(HeaderOf(reply, "date"));
    if (!time && reply.status != 404) Require(std::move(reply), "inspect", unused_key);
    return time;
  }

  // The id is the session's address on our endpoint, and as secret as a token.
  std::string BeginUpload(const Destination& to) override {
    const std::string session = HeaderOf(Require(Send({"POST",
                                                       UploadPath(to, "resumable"),
                                                       {{"Content-Type", "application/json"}},
                                                       "{}"}),
                                                 "write", to.key),
                                         "location");
    if (const size_t path = session.find("/upload/"); path != std::string::npos)
      return session.substr(path);
    throw Failed("STORAGE_ERROR", "The store opened no upload for {}.", AddressOf(to.key));
  }

  // The last part ends the upload. The store ignores bytes that it has already, so a part can be
  // sent again whole.
  std::string PutPart(const Destination& to, const std::string& upload, const Part& part) override {
    const int64_t end = part.offset + std::ssize(part.bytes);
    const std::string total = part.is_last ? std::to_string(end) : "*";
    Properties headers = {{"Content-Range", Format("bytes {}-{}/{}", part.offset, end - 1, total)}};
    if (part.is_last) {
      const auto crc = std::bit_cast<std::array<char, 4>>(std::byteswap(part.crc32c));
      headers["X-Goog-Hash"] = "crc32c=" + arrow::util::base64_encode({crc.data(), crc.size()});
    }
    HttpReply reply = Send({"PUT", upload, headers, part.bytes});
    if (to.if_absent && reply.status == 412) return kLostRace;
    if (reply.status == 308) {
      if (!part.is_last && HeaderOf(reply, "range").ends_with(Format("-{}", end - 1))) return "";
      throw Retryable("STORAGE_BUSY", "The store kept only some of a part of {}.",
                      AddressOf(to.key));
    }
    if (reply.status == 404) throw ToError({"write", AddressOf(to.key), 404, "NoSuchUpload"});
    if (FromGcsObject(Read(Require(std::move(reply), "write", to.key), GcsObject())).size != end)
      throw Failed("STORAGE_ERROR", "{} was stored with the wrong size.", AddressOf(to.key));
    return "";
  }

  std::string CopyPart(const Destination& /*to*/, const std::string& /*upload*/, int /*number*/,
                       const Entry& /*source*/, ByteRange /*range*/) override {
    throw std::logic_error("Google Cloud Storage copies no ranges.");
  }

  PutOutcome FinishUpload(const Destination& /*to*/, const std::string& /*upload*/,
                          const std::vector<std::string>& parts) override {
    return std::ranges::contains(parts, kLostRace) ? PutOutcome::kAlreadyExists
                                                   : PutOutcome::kCreated;
  }

  void AbortUpload(const Destination& /*to*/, const std::string& upload) override {
    Send({"DELETE", upload, {{"Content-Length", "0"}}});
  }

 private:
  std::string AddressOf(const std::string& key) const { return Format("{}/{}", address_, key); }
  std::string PathOf(const std::string& key) const {
    return Format("{}/o/{}", path_, arrow::util::UriEscape(key));
  }

  std::string UploadPath(const Destination& to, const char* type) {
    const auto model =
        FindProperty(to.encryption, kLikeObject).and_then([&](const std::string& key) {
          return Inspect(key);
        });
    const std::string kms_key =
        FindProperty(MemberTexts(model.value_or(Json())), "kmsKeyName").value_or("");
    return Format(
        "/upload{}/o?{}", path_,
        EncodeForm({{"uploadType", type},
                    {"name", to.key},
                    {"ifGenerationMatch", to.if_absent ? "0" : ""},
                    {"kmsKeyName", kms_key.substr(0, kms_key.find("/cryptoKeyVersions/"))}}));
  }

  // `request.url` is a path.
  HttpReply Send(HttpRequest request) {
    request.url.insert(0, access_.endpoint());
    const Properties own = request.headers;
    for (const bool is_last_try : {false, true}) {
      request.headers = access_.Authorize();
      request.headers.insert_range(own);
      HttpReply reply = SendHttp(request);
      if (reply.status != 401 || is_last_try) return reply;
      access_.Forget();
    }
    std::unreachable();
  }

  Failure FailureOf(const HttpReply& reply, std::string action, const std::string& key) const {
    Failure failure{std::move(action), AddressOf(key), reply.status};
    if (reply.status == 0) failure.message = reply.body;
    try {
      const Json error = ParseJson(reply.body, "").value("error", Json::object());
      failure.message = error.value("message", "");
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the status must do.
    }
    // Only these two name an object that must exist.
    if (reply.status == 404 && !IsAmong(failure.action, "open read")) failure.code = "NoSuchBucket";
    return failure;
  }

  HttpReply Require(HttpReply reply, std::string action, const std::string& key) const {
    if (reply.status / 100 == 2) return reply;
    throw ToError(FailureOf(reply, std::move(action), key));
  }

  Json Read(const HttpReply& reply, const Shape& shape) const try {
    Json body = ParseJson(reply.body, "");
    RequireShape(body, shape, "STORAGE_ERROR", "");
    return body;
  } catch (const Error&) {
    throw Failed("STORAGE_ERROR", "The endpoint's reply about {} is not Google Cloud Storage's.",
                 address_);
  }

  std::optional<Json> Inspect(const std::string& key) {
    HttpReply reply = Send({"GET", PathOf(key)});
    if (reply.status == 404) return std::nullopt;
    return Read(Require(std::move(reply), "inspect", key), GcsObject());
  }

  HttpReply Fetch(const Entry& object, const std::string& range) {
    // Otherwise an object that is stored as gzip comes unpacked, and whole.
    Properties headers = {{"Accept-Encoding", "gzip"}};
    if (!range.empty()) headers["Range"] = range;
    const std::string query = EncodeForm({{"alt", "media"},
                                          {"generation", object.version ? object.version->id : ""},
                                          {"ifGenerationMatch", object.tag}});
    return Send({"GET", Format("/download{}?{}", PathOf(object.key), query), headers});
  }

  static Download ToDownload(HttpReply reply, const Entry& object) {
    static const RE2 kRange(R"(bytes (\d+)-\d+/(\d+))");
    Download download{.object_size = std::ssize(reply.body),
                      .tag = HeaderOf(reply, "x-goog-generation"),
                      .encryption = {{kLikeObject, object.key}}};
    RE2::FullMatch(HeaderOf(reply, "content-range"), kRange, &download.offset,
                   &download.object_size);
    download.bytes = std::move(reply.body);
    return download;
  }

  std::string address_;
  std::string path_;
  GoogleAccess access_;
};

}  // namespace

std::unique_ptr<Bucket> OpenGcsBucket(const Location& root, const StorageOptions& options) {
  return std::make_unique<GcsBucket>(root, options);
}

}  // namespace lakesweep::remote
