#include "support/test_store.h"

#include <filesystem>
#include <utility>

#include "base/error.h"

namespace lakesweep::test {

class TestStore::Reader final : public ObjectReader {
 public:
  Reader(TestStore& store, Location location) : store_(store), location_(std::move(location)) {
    store_.Call("open", location_, [&] { inner_ = store_.local_.Open(location_); });
  }
  int64_t size() const override { return inner_->size(); }
  std::string tag() const override { return inner_->tag(); }
  void ReadAt(int64_t offset, std::span<char> out) override {
    store_.Call("read", location_, [&] { inner_->ReadAt(offset, out); });
  }

 private:
  TestStore& store_;
  Location location_;
  std::unique_ptr<ObjectReader> inner_;
};

class TestStore::Writer final : public ObjectWriter {
 public:
  Writer(TestStore& store, Location location) : store_(store), location_(std::move(location)) {
    store_.Call("create", location_, [&] {
      inner_ = store_.local_.Create(location_);
      store_.Date(location_);
    });
  }
  void Write(std::string_view bytes) override {
    store_.Call("write", location_, [&] {
      inner_->Write(bytes);
      store_.Date(location_);
    });
  }
  void Finish() override {
    store_.Call("finish", location_, [&] {
      inner_->Finish();
      store_.Date(location_);
    });
  }

 private:
  TestStore& store_;
  Location location_;
  std::unique_ptr<ObjectWriter> inner_;
};

void TestStore::Inject(Fault fault, int64_t call) {
  fault_ = fault;
  faulty_call_ = call;
  calls_ = 0;
}

bool TestStore::Heal() { return calls_ > std::exchange(faulty_call_, INT64_MAX); }

void TestStore::Call(std::string_view call, const Location& location,
                     const std::function<void()>& act) {
  if (watcher_) watcher_(call, location);
  bool fails = false;
  {
    const std::scoped_lock lock(counting_);
    fails = fault_ == Fault::kForGood ? calls_ >= faulty_call_ : calls_ == faulty_call_;
    ++calls_;
  }
  if (!fails || fault_ == Fault::kReplyLost) act();
  if (fails) throw Failed("STORAGE_ERROR", "Injected fault: {} {}.", call, location);
}

void TestStore::Date(const Location& location) const {
  std::filesystem::last_write_time(location.ToString(),
                                   std::chrono::file_clock::from_sys(clock_.Now()));
}

void TestStore::List(const Location& folder, const ListOptions& options,
                     const std::function<void(ObjectInfo)>& report) {
  Call("list", folder, [&] { local_.List(folder, options, report); });
}

std::optional<ObjectInfo> TestStore::Stat(const Location& location) {
  std::optional<ObjectInfo> info;
  Call("stat", location, [&] { info = local_.Stat(location); });
  return info;
}

std::unique_ptr<ObjectReader> TestStore::Open(const Location& location) {
  return std::make_unique<Reader>(*this, location);
}

std::unique_ptr<ObjectWriter> TestStore::Create(const Location& location) {
  return std::make_unique<Writer>(*this, location);
}

void TestStore::Put(const Location& location, std::string_view bytes) {
  Call("put", location, [&] {
    local_.Put(location, bytes);
    Date(location);
  });
}

PutOutcome TestStore::PutIfAbsent(const Location& location, std::string_view bytes) {
  PutOutcome outcome = PutOutcome::kAlreadyExists;
  Call("commit", location, [&] {
    outcome = local_.PutIfAbsent(location, bytes);
    if (outcome == PutOutcome::kCreated) Date(location);
  });
  return outcome;
}

PutOutcome TestStore::CopyIfAbsent(const Location& from, const Location& to) {
  PutOutcome outcome = PutOutcome::kAlreadyExists;
  Call("copy", to, [&] { outcome = local_.CopyIfAbsent(from, to); });
  return outcome;
}

std::vector<DeleteOutcome> TestStore::Delete(std::span<const DeleteRequest> requests) {
  std::vector<DeleteOutcome> outcomes(requests.size());
  for (size_t i = 0; i < requests.size(); ++i) {
    try {
      Call("delete", requests[i].location,
           [&] { outcomes[i] = local_.Delete({&requests[i], 1})[0]; });
    } catch (const Error& error) {
      outcomes[i] = {DeleteOutcome::Status::kFailed, error.what()};
    }
  }
  return outcomes;
}

}  // namespace lakesweep::test
