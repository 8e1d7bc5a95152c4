#include "query/duckdb_scan.h"

#include <atomic>

#include <arrow/c/abi.h>
#include <arrow/c/bridge.h>
#include <arrow/record_batch.h>
#include <arrow/table.h>

#include "base/arrow_status.h"

namespace lakesweep {

RowSource RowSource::Of(const std::shared_ptr<arrow::Table>& rows) {
  return {.schema = rows->schema(), .read = [rows](size_t /*part*/) -> Batches {
            for (const auto& batch : arrow::TableBatchReader(*rows)) co_yield Unwrap(batch);
          }};
}

namespace duckdb {
namespace {

constexpr const char* kScanName = "_lakesweep_scan";

template <typename T>
void Destroy(void* object) {
  std::default_delete<T>()(static_cast<T*>(object));
}

// One thread's place in a source.
struct Reading {
  // Returns null at the end.
  std::shared_ptr<arrow::RecordBatch> Take(int64_t most, const RowSource& source,
                                           std::atomic<size_t>& next_part) {
    while (!rest || rest->num_rows() == 0) {
      if (next && ++*next == std::default_sentinel) next.reset();
      while (!next) {
        const size_t part = next_part++;
        if (part >= source.parts) return nullptr;
        next = batches.emplace(source.read(part)).begin();
        if (*next == std::default_sentinel) next.reset();
      }
      rest = **next;
    }
    const auto taken = rest->Slice(0, most);
    rest = rest->Slice(taken->num_rows());
    return taken;
  }

  std::optional<Batches> batches;
  std::optional<std::ranges::iterator_t<Batches>> next;
  std::shared_ptr<arrow::RecordBatch> rest;
  // DuckDB's output refers to these until it asks again.
  std::shared_ptr<arrow::RecordBatch> given;
  Owned chunk{destroy_data_chunk};
};

}  // namespace

struct Scans::Bound {
  void Convert(const arrow::RecordBatch& rows, Owned& chunk) const {
    ArrowArray array{};
    Check(arrow::ExportRecordBatch(rows, &array));
    CheckConversion(
        data_chunk_from_arrow(scans.connection_.get(), &array, types.get(), chunk.Reset()));
  }

  Scans& scans;
  std::shared_ptr<const RowSource> source;
  Owned types{destroy_arrow_converted_schema};
};

Scans::Scans(Handle database) {
  constexpr int kBigint = 5;
  connect(database, connection_.Reset());
  const Owned function(destroy_table_function, create_table_function());
  table_function_set_name(function.get(), kScanName);
  table_function_add_parameter(function.get(),
                               Owned(destroy_logical_type, create_logical_type(kBigint)).get());
  table_function_set_extra_info(function.get(), this, nullptr);
  table_function_set_bind(function.get(), Bind);
  table_function_set_init(function.get(), Start);
  table_function_set_local_init(function.get(), [](Handle info) {
    init_set_init_data(info, std::make_unique<Reading>().release(), Destroy<Reading>);
  });
  table_function_set_function(function.get(), Fill);
  if (register_table_function(connection_.get(), function.get()) != 0)
    throw Failed("QUERY_ERROR", "DuckDB did not start.");
}

int64_t Scans::Add(RowSource source) {
  const std::scoped_lock lock(mutex_);
  sources_[++last_number_] = std::make_shared<const RowSource>(std::move(source));
  return last_number_;
}

void Scans::Remove(int64_t number) {
  const std::scoped_lock lock(mutex_);
  sources_.erase(number);
}

std::string Scans::CallFor(int64_t number) { return Format("{}({})", kScanName, number); }

void Scans::RethrowFailure() {
  const std::scoped_lock lock(mutex_);
  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
}

void Scans::Bind(Handle info) try {
  auto bound = std::make_unique<Bound>(*static_cast<Scans*>(bind_get_extra_info(info)));
  {
    const std::scoped_lock lock(bound->scans.mutex_);
    bound->source = bound->scans.sources_.at(
        get_int64(Owned(destroy_value, bind_get_parameter(info, 0)).get()));
  }
  const auto& schema = bound->source->schema;
  ArrowSchema exported{};
  Check(arrow::ExportSchema(*schema, &exported));
  Handle error = schema_from_arrow(bound->scans.connection_.get(), &exported, bound->types.Reset());
  exported.release(&exported);
  CheckConversion(error);
  // Only a chunk reveals the types that DuckDB has chosen.
  Owned empty(destroy_data_chunk);
  bound->Convert(*Unwrap(arrow::RecordBatch::MakeEmpty(schema)), empty);
  for (int column = 0; column < schema->num_fields(); ++column) {
    const Owned type(destroy_logical_type,
                     vector_get_column_type(data_chunk_get_vector(empty.get(), column)));
    bind_add_result_column(info, schema->field(column)->name().c_str(), type.get());
  }
  bind_set_bind_data(info, bound.release(), Destroy<Bound>);
} catch (const std::exception& exception) {
  bind_set_error(info, exception.what());
}

void Scans::Start(Handle info) {
  const RowSource& source = *static_cast<Bound*>(init_get_bind_data(info))->source;
  init_set_max_threads(info, source.is_thread_safe ? std::max<size_t>(source.parts, 1) : 1);
  init_set_init_data(info, std::make_unique<std::atomic<size_t>>().release(),
                     Destroy<std::atomic<size_t>>);
}

void Scans::Fill(Handle info, Handle output) {
  const Bound& bound = *static_cast<Bound*>(function_get_bind_data(info));
  auto& reading = *static_cast<Reading*>(function_get_local_init_data(info));
  try {
    reading.chunk.Reset();
    reading.given = reading.Take(static_cast<int64_t>(vector_size()), *bound.source,
                                 *static_cast<std::atomic<size_t>*>(function_get_init_data(info)));
    if (!reading.given) return data_chunk_set_size(output, 0);
    bound.Convert(*reading.given, reading.chunk);
    for (int column = 0; column < reading.given->num_columns(); ++column)
      vector_reference_vector(data_chunk_get_vector(output, column),
                              data_chunk_get_vector(reading.chunk.get(), column));
    data_chunk_set_size(output, reading.given->num_rows());
  } catch (const std::exception&) {
    const std::scoped_lock lock(bound.scans.mutex_);
    if (!bound.scans.failure_) bound.scans.failure_ = std::current_exception();
    function_set_error(info, "A table could not be read.");
  }
}

}  // namespace duckdb
}  // namespace lakesweep
