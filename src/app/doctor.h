#pragma once

#include <memory>
#include <string>
#include <vector>

#include <arrow/type_fwd.h>

#include "lifecycle/context.h"

namespace lakesweep {

struct Diagnosis {
  enum class Result : uint8_t { kOk, kWarning, kFailed, kSkipped };

  std::string check;
  Result result = Result::kOk;
  std::string detail;
  // The permission or setting that would mend it.
  std::string remedy;
};

// Tries what lakesweep needs of a store, in a scratch folder under `folder` that it then removes.
// `identity` says where the credentials come from, if that is not in `settings` or the environment.
std::vector<Diagnosis> Diagnose(const Location& folder, const Properties& settings,
                                std::string identity, const Context& context);

std::shared_ptr<arrow::Table> ToResult(const std::vector<Diagnosis>& diagnoses);

}  // namespace lakesweep
