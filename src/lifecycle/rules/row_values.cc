#include "lifecycle/rules/row_values.h"

#include <mutex>

#include "datafile/data_file.h"

namespace lakesweep {

std::vector<std::vector<expr::Datum>> ReadRowValues(
    const Table& table, const Context& context, std::span<const LiveFile> files,
    const expr::Expr& value, const Predicate& where, BadFiles& bad_files, int64_t stride,
    const std::function<void(std::vector<expr::Datum>&)>& reduce) {
  const auto layout = table.info().layout;
  const Projection projection = Projection::Over(layout->schema, value);
  std::vector<std::vector<expr::Datum>> values(files.size());
  std::mutex failing;
  const int waiting = context.store.traits(table.info().root).concurrency;
  ParallelFor(files.size(),
              std::clamp(waiting, context.settings.threads, 4 * context.settings.threads),
              [&](size_t i) {
                context.RequireRunning();
                try {
                  const DataFile file(context.store, *layout, files[i].scan);
                  int64_t seen = 0;
                  projection.Visit(file, where.SelectLive(file), [&](expr::Datum next) {
                    if (seen++ % stride == 0) values[i].push_back(std::move(next));
                  });
                  if (reduce) reduce(values[i]);
                } catch (const expr::EvaluationError&) {
                  throw FileError(files[i].scan.location);
                } catch (const std::exception&) {
                  const Error error = FileError(files[i].scan.location);
                  if (error.kind() == ErrorKind::kRetryable) throw Error(error);
                  values[i].clear();
                  const std::scoped_lock lock(failing);
                  bad_files.emplace(files[i].handle, error);
                }
              });
  return values;
}

}  // namespace lakesweep
