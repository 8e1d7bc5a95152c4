#include "query/duckdb_api.h"

#include <dlfcn.h>

#include <filesystem>

#include <arrow/config.h>

#include "base/error.h"

namespace lakesweep::duckdb {

void* FindSymbol(const char* name) {
  static void* const kLibrary = [] {
    // Beside our other libraries, wherever the installation has moved.
    Dl_info neighbour{};
    dladdr(reinterpret_cast<void*>(&arrow::GetBuildInfo), &neighbour);
    const auto path = std::filesystem::path(neighbour.dli_fname).replace_filename("libduckdb.so");
    void* library = dlopen(path.c_str(), RTLD_LAZY | RTLD_LOCAL);
    if (library == nullptr) throw Failed("QUERY_ERROR", "Cannot load DuckDB: {}", dlerror());
    return library;
  }();
  void* symbol = dlsym(kLibrary, name);
  if (symbol == nullptr) throw Failed("QUERY_ERROR", "This DuckDB lacks {}.", name);
  return symbol;
}

void CheckConversion(Handle error_data) {
  const Owned error(destroy_error_data, error_data);
  if (error_data != nullptr)
    throw Failed("QUERY_ERROR", "DuckDB cannot exchange these rows: {}",
                 error_data_message(error_data));
}

}  // namespace lakesweep::duckdb
