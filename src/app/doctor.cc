#include "app/doctor.h"

#include <algorithm>
#include <utility>

#include <arrow/type.h>

#include "base/arrow_json.h"
#include "base/text.h"
#include "base/uuid.h"
#include "lifecycle/clock_skew.h"
#include "lifecycle/vacuum/deleter.h"
#include "lifecycle/vacuum/object_versions.h"
#include "storage/service.h"
#include "table/own_properties.h"

namespace lakesweep {
namespace {

// What a check needs in each cloud.
struct Permission {
  std::string_view s3;
  std::string_view azure;
  std::string_view gcs;
};
constexpr std::string_view kContributor = "Storage Blob Data Contributor, or a SAS with rwdl";
constexpr Permission kToList{"s3:ListBucket", "Storage Blob Data Reader, or a SAS with l",
                             "storage.objects.list"};
constexpr Permission kToWrite{
    "s3:PutObject and s3:GetObject, and with KMS kms:GenerateDataKey and kms:Decrypt", kContributor,
    "storage.objects.create and storage.objects.get"};
constexpr Permission kToDelete{"s3:DeleteObject", kContributor, "storage.objects.delete"};
constexpr Permission kToSeeVersions{"s3:GetBucketVersioning",
                                    "reading the account's Blob service properties",
                                    "storage.buckets.get"};
constexpr Permission kToDeleteVersions{
    "s3:DeleteObject, s3:ListBucketVersions and s3:DeleteObjectVersion",
    "Storage Blob Data Owner, or a SAS with rwdlx", "storage.objects.delete"};

class Doctor {
 public:
  Doctor(const Location& folder, std::optional<Service> service, const Context& context)
      : folder_(folder),
        scratch_(folder.Child("_lakesweep-doctor-" + Uuid::Random().ToString())),
        service_(service),
        context_(context),
        store_(context.store) {}

  std::vector<Diagnosis> Run(const std::string& identity) {
    const Diagnosis write =
        Try("writing", kToWrite, "Check the address, the endpoint and the region.", &Doctor::Write);
    can_write_ = write.result == kOk;
    const Diagnosis list = Try("listing", kToList, "", &Doctor::List);
    can_list_ = list.result == kOk;
    // A store does not tell an unknown caller from one who may do nothing.
    std::vector<Diagnosis> all = {{"identity", kOk, identity + " is accepted"}, list, write};
    if (!can_write_ && !can_list_) {
      all[0] = {"identity", kFailed, Format("no request with {} succeeded", identity),
                "Check the credentials, and the two errors below."};
    }
    const auto if_writable = [&](std::string name, Permission needs, std::string_view remedy,
                                 Check check) {
      all.push_back(can_write_ ? Try(std::move(name), needs, remedy, check)
                               : Diagnosis{std::move(name), kSkipped, "it needs writing"});
    };
    if_writable("conditional writes", kToWrite,
                "Without them only Iceberg tables in a catalog can be changed.",
                &Doctor::WriteConditionally);
    if_writable("multipart copy", kToWrite, "Set lakesweep.storage.serverSideCopy to false.",
                &Doctor::CopyInParts);
    if_writable("batch delete", kToDelete, "", &Doctor::DeleteBatch);
    all.push_back(Try("versioning", kToSeeVersions, "", &Doctor::ReadVersioning));
    all.push_back(has_written_
                      ? Try("clean-up", kToDeleteVersions, DeleteByHand(), &Doctor::CleanUp)
                      : Diagnosis{"clean-up", kSkipped, "nothing was written"});
    all.push_back(Try("clock", kToList, "Run NTP on this machine.", &Doctor::ReadClock));
    return all;
  }

 private:
  using enum Diagnosis::Result;
  using Check = void (Doctor::*)(Diagnosis&);

  std::string Grant(Permission needs) const {
    if (!service_) return "Check the folder's owner and mode.";
    return Format("Grant {}.", SpeaksS3(*service_)         ? needs.s3
                               : service_ == Service::kGcs ? needs.gcs
                                                           : needs.azure);
  }

  std::string DeleteByHand() const { return Format("Delete {} by hand.", scratch_); }

  Diagnosis Try(std::string name, Permission needs, std::string_view remedy, Check check) {
    Diagnosis diagnosis{std::move(name)};
    try {
      (this->*check)(diagnosis);
    } catch (const std::exception& exception) {
      const Error error = AsError(exception);
      // A failed delete does not tell a denial from other causes.
      const bool may_be_denied =
          error.cause() == ErrorCause::kStoreDenied || error.kind() == ErrorKind::kPartial;
      diagnosis = {diagnosis.check, kFailed, error.ToString(),
                   may_be_denied ? Grant(needs) : std::string(remedy)};
      if (may_be_denied && check == &Doctor::CleanUp) diagnosis.remedy += Format(" {}", remedy);
    }
    return diagnosis;
  }

  static void Expect(bool is_so, std::string_view otherwise) {
    if (!is_so) throw Failed("STORAGE_ERROR", "{}", otherwise);
  }

  Location New(const std::string& name) {
    written_.push_back({name});
    return scratch_.Child(name);
  }

  void Write(Diagnosis& found) {
    const Location object = New("small");
    store_.Put(object, "content");
    has_written_ = true;
    Expect(store_.Open(object)->Read(1, 3) == "ont", "An object came back changed.");
    found.detail = "an object was written and read back";
  }

  void List(Diagnosis& found) {
    const auto objects = store_.ListFolder(scratch_, {.name_prefix = "s"});
    Expect(!can_write_ || objects.size() == 1,
           "The listing lacks an object that was just written.");
    found.detail = can_write_ ? "it shows a new object at once" : "it is allowed";
  }

  void WriteConditionally(Diagnosis& found) {
    const Location commit = New("commit");
    New(".lakesweep-probe");
    static_cast<void>(store_.PutIfAbsent(commit, "first"));
    static_cast<void>(store_.PutIfAbsent(commit, "second"));
    Expect(store_.ReadIfExists(commit, 100) == "first", "The second write replaced the first.");
    found.detail = "of two writes to one name, the first stayed";
  }

  // Its parts differ in size, as those of a rewritten file do.
  void CopyInParts(Diagnosis& found) {
    constexpr int64_t kBytes = 11 << 20;
    const Location source = New("large");
    const auto first = store_.Create(source);
    first->Write(std::string(kBytes - 3, '.') + "end");
    first->Finish();
    const Location copy = New("copy");
    const auto second = store_.Create(copy);
    second->Write("head");
    second->CopyFrom(*store_.Open(source), 0, kBytes);
    second->Write("tail");
    second->Finish();
    Expect(store_.Open(copy)->Read(kBytes + 1, 7) == "endtail", "The copy came back changed.");
    found.detail = "11 MiB were uploaded in parts, and copied into another object";
  }

  void DeleteBatch(Diagnosis& found) {
    const std::vector<ObjectInfo> objects = {{"a"}, {"b c+é"}};
    for (const ObjectInfo& object : objects) store_.Put(New(object.key), "");
    DeleteOwnFiles(context_, scratch_, objects).RequireNone();
    Expect(!store_.Stat(scratch_.Child(objects[1].key)), "A deleted object is still there.");
    found.detail = "two objects were deleted together";
  }

  void ReadVersioning(Diagnosis& found) {
    versioning_ = store_.ReadVersioning(scratch_);
    const auto kept = DescribeVersioning(versioning_, context_.settings.delete_versions == true);
    found.detail = kept.value_or("a delete erases");
    if (!kept) return;
    found.result = kWarning;
    if (versioning_.versions) {
      found.remedy =
          Format("Set {} to true. {}", property::kDeleteVersions, Grant(kToDeleteVersions));
    } else {
      found.remedy = versioning_.soft_delete
                         ? "Turn soft delete off, or add its length to your deadlines."
                         : Grant(kToSeeVersions);
    }
  }

  void ReadClock(Diagnosis& found) {
    RequireSoundClock(folder_, {}, context_);
    const auto theirs = store_.ReadClock(folder_);
    if (!theirs) found.result = kWarning;
    const auto skew = std::chrono::abs(theirs.value_or(Instant()) - context_.clock.Now());
    found.detail = theirs ? Format("within {} of the store's",
                                   Count(1 + (skew / std::chrono::seconds(1)), "second"))
                          : "the store does not tell its time";
  }

  void CleanUp(Diagnosis& found) {
    const ListOptions all{.with_versions = CanListVersions(versioning_)};
    DeleteOwnFiles(context_, scratch_, can_list_ ? store_.ListFolder(scratch_, all) : written_)
        .RequireNone();
    const ObjectInfo itself{std::string(scratch_.name()), ObjectKind::kFolder};
    DeleteOwnFiles(context_, folder_, {&itself, 1}).RequireNone();
    found.detail = "the scratch folder is gone";
    if (!versioning_.unknown || all.with_versions) return;
    found = {found.check, kWarning,
             "the scratch objects are deleted, but versions of them may stay", DeleteByHand()};
  }

  Location folder_;
  Location scratch_;
  // Nothing for the local file system.
  std::optional<Service> service_;
  const Context& context_;
  ObjectStore& store_;
  bool has_written_ = false;
  bool can_write_ = false;
  bool can_list_ = false;
  BucketVersioning versioning_;
  std::vector<ObjectInfo> written_;
};

}  // namespace

std::vector<Diagnosis> Diagnose(const Location& folder, const Properties& settings,
                                std::string identity, const Context& context) {
  if (folder.store().empty()) {
    if (!context.store.Stat(folder)) throw NotFound("FILE_NOT_FOUND", "{} does not exist.", folder);
    return Doctor(folder, std::nullopt, context).Run("this process's user");
  }
  const StorageOptions options(settings);
  const Service service = ServiceOf(folder, options);
  if (service == Service::kS3Tables) {
    throw Refused("STORAGE_UNSUPPORTED",
                  "S3 Tables lets nobody delete, so a scratch folder would stay. Try `lakesweep "
                  "run --dry-run`.");
  }
  if (identity.empty()) identity = DescribeIdentity(service, options);
  return Doctor(folder, service, context).Run(identity);
}

std::shared_ptr<arrow::Table> ToResult(const std::vector<Diagnosis>& diagnoses) {
  static constexpr std::array kResults = {"ok", "warning", "failed", "skipped"};
  const auto& text = arrow::utf8();
  RowBuilder rows({arrow::field("check", text), arrow::field("result", text),
                   arrow::field("detail", text), arrow::field("remedy", text)});
  for (const auto& [check, result, detail, remedy] : diagnoses) {
    rows.Append({{"check", check},
                 {"result", kResults.at(std::to_underlying(result))},
                 {"detail", detail},
                 {"remedy", remedy}});
  }
  return rows.Finish();
}

}  // namespace lakesweep
