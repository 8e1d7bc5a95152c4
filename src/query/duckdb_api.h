#pragma once

#include <cstdint>

struct ArrowArray;
struct ArrowSchema;

// The part of DuckDB's stable C API that we use, as in its duckdb.h. The library is large, so it is
// loaded on the first call.
namespace lakesweep::duckdb {

void* FindSymbol(const char* name);

template <typename Signature>
struct Function;

template <typename Returned, typename... Arguments>
struct Function<Returned(Arguments...)> {
  Returned operator()(Arguments... arguments) const {
    return reinterpret_cast<Returned (*)(Arguments...)>(FindSymbol(name))(arguments...);
  }
  const char* name;
};

// Any of its opaque types.
using Handle = void*;
// 0 is success.
using State = int;
using Callback = void (*)(Handle);

struct Result {
  uint64_t deprecated_counts[3];  // NOLINT(modernize-avoid-c-arrays)
  void* pointers[3];              // NOLINT(modernize-avoid-c-arrays)
};

// NOLINTBEGIN(readability-identifier-naming)
#define LAKESWEEP_DUCKDB(name, ...) \
  inline constexpr Function<__VA_ARGS__> name { "duckdb_" #name }
LAKESWEEP_DUCKDB(create_config, State(Handle*));
LAKESWEEP_DUCKDB(set_config, State(Handle, const char*, const char*));
LAKESWEEP_DUCKDB(destroy_config, void(Handle*));
LAKESWEEP_DUCKDB(open_ext, State(const char*, Handle*, Handle, char**));
LAKESWEEP_DUCKDB(close, void(Handle*));
LAKESWEEP_DUCKDB(connect, State(Handle, Handle*));
LAKESWEEP_DUCKDB(disconnect, void(Handle*));
LAKESWEEP_DUCKDB(interrupt, void(Handle));

LAKESWEEP_DUCKDB(query, State(Handle, const char*, Result*));
LAKESWEEP_DUCKDB(prepare, State(Handle, const char*, Handle*));
LAKESWEEP_DUCKDB(prepare_error, const char*(Handle));
LAKESWEEP_DUCKDB(destroy_prepare, void(Handle*));
LAKESWEEP_DUCKDB(execute_prepared_streaming, State(Handle, Result*));
LAKESWEEP_DUCKDB(result_error, const char*(Result*));
LAKESWEEP_DUCKDB(destroy_result, void(Result*));
LAKESWEEP_DUCKDB(column_count, uint64_t(Result*));
LAKESWEEP_DUCKDB(column_name, const char*(Result*, uint64_t));
LAKESWEEP_DUCKDB(column_logical_type, Handle(Result*, uint64_t));
LAKESWEEP_DUCKDB(fetch_chunk, Handle(Result));

LAKESWEEP_DUCKDB(result_get_arrow_options, Handle(Result*));
LAKESWEEP_DUCKDB(destroy_arrow_options, void(Handle*));
LAKESWEEP_DUCKDB(to_arrow_schema, Handle(Handle, Handle*, const char**, uint64_t, ArrowSchema*));
LAKESWEEP_DUCKDB(data_chunk_to_arrow, Handle(Handle, Handle, ArrowArray*));
LAKESWEEP_DUCKDB(schema_from_arrow, Handle(Handle, ArrowSchema*, Handle*));
LAKESWEEP_DUCKDB(destroy_arrow_converted_schema, void(Handle*));
LAKESWEEP_DUCKDB(data_chunk_from_arrow, Handle(Handle, ArrowArray*, Handle, Handle*));
LAKESWEEP_DUCKDB(error_data_message, const char*(Handle));
LAKESWEEP_DUCKDB(destroy_error_data, void(Handle*));

LAKESWEEP_DUCKDB(vector_size, uint64_t());
LAKESWEEP_DUCKDB(data_chunk_get_vector, Handle(Handle, uint64_t));
LAKESWEEP_DUCKDB(data_chunk_set_size, void(Handle, uint64_t));
LAKESWEEP_DUCKDB(destroy_data_chunk, void(Handle*));
LAKESWEEP_DUCKDB(vector_get_column_type, Handle(Handle));
LAKESWEEP_DUCKDB(vector_reference_vector, void(Handle, Handle));
LAKESWEEP_DUCKDB(create_logical_type, Handle(int));
LAKESWEEP_DUCKDB(destroy_logical_type, void(Handle*));
LAKESWEEP_DUCKDB(get_int64, int64_t(Handle));
LAKESWEEP_DUCKDB(destroy_value, void(Handle*));

LAKESWEEP_DUCKDB(create_table_function, Handle());
LAKESWEEP_DUCKDB(destroy_table_function, void(Handle*));
LAKESWEEP_DUCKDB(table_function_set_name, void(Handle, const char*));
LAKESWEEP_DUCKDB(table_function_add_parameter, void(Handle, Handle));
LAKESWEEP_DUCKDB(table_function_set_extra_info, void(Handle, void*, Callback));
LAKESWEEP_DUCKDB(table_function_set_bind, void(Handle, Callback));
LAKESWEEP_DUCKDB(table_function_set_init, void(Handle, Callback));
LAKESWEEP_DUCKDB(table_function_set_local_init, void(Handle, Callback));
LAKESWEEP_DUCKDB(table_function_set_function, void(Handle, void (*)(Handle, Handle)));
LAKESWEEP_DUCKDB(register_table_function, State(Handle, Handle));
LAKESWEEP_DUCKDB(bind_get_extra_info, void*(Handle));
LAKESWEEP_DUCKDB(bind_get_parameter, Handle(Handle, uint64_t));
LAKESWEEP_DUCKDB(bind_add_result_column, void(Handle, const char*, Handle));
LAKESWEEP_DUCKDB(bind_set_bind_data, void(Handle, void*, Callback));
LAKESWEEP_DUCKDB(bind_set_error, void(Handle, const char*));
LAKESWEEP_DUCKDB(init_get_bind_data, void*(Handle));
LAKESWEEP_DUCKDB(init_set_init_data, void(Handle, void*, Callback));
LAKESWEEP_DUCKDB(init_set_max_threads, void(Handle, uint64_t));
LAKESWEEP_DUCKDB(function_get_bind_data, void*(Handle));
LAKESWEEP_DUCKDB(function_get_init_data, void*(Handle));
LAKESWEEP_DUCKDB(function_get_local_init_data, void*(Handle));
LAKESWEEP_DUCKDB(function_set_error, void(Handle, const char*));
#undef LAKESWEEP_DUCKDB
// NOLINTEND(readability-identifier-naming)

// Destroys its handle, which may be null.
class Owned {
 public:
  explicit Owned(Function<void(Handle*)> destroy, Handle handle = nullptr)
      : destroy_(destroy), handle_(handle) {}
  Owned(const Owned&) = delete;
  // NOLINTNEXTLINE(bugprone-exception-escape): the library was loaded to make the handle.
  ~Owned() { Reset(); }

  Handle get() const { return handle_; }
  // For a call that fills it anew.
  Handle* Reset() {
    if (handle_ != nullptr) destroy_(&handle_);
    return &handle_;
  }

 private:
  Function<void(Handle*)> destroy_;
  Handle handle_;
};

// Throws if `error_data` is not null, and destroys it.
void CheckConversion(Handle error_data);

}  // namespace lakesweep::duckdb
