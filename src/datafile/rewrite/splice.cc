#include "datafile/rewrite/splice.h"

#include "datafile/rewrite/splicer.h"

namespace lakesweep {
namespace {

void WriteAllGroups(const DataFile& file, const Splicer& splicer,
                    std::unique_ptr<ObjectWriter> writer) {
  OutputFile output = splicer.Start(std::move(writer));
  for (int group = 0; group < file.parquet().group_count(); ++group)
    splicer.WriteGroup(group, output);
  output.Finish();
}

}  // namespace

WrittenFile Splice(const DataFile& file, const PositionSet& omitted, ObjectStore& store,
                   const Location& output, std::span<const ClearedField> cleared) {
  const ClearedFields stored(file, cleared);
  const Splicer splicer(file, omitted, stored);
  const auto int96 = splicer.SummarizeInt96Columns();
  WriteAllGroups(file, splicer, store.Create(output));
  return SummarizeFile(store, file.layout(), output, int96);
}

WrittenFile WriteChanges(const DataFile& file, const PositionSet& rows,
                         const std::string& change_type, ObjectStore& store, const Location& output,
                         std::span<const ClearedField> cleared) {
  const ClearedFields stored(file, cleared);
  const PositionSet others = rows.Complement(file.parquet().rows());
  WriteAllGroups(file, Splicer(file, others, stored, change_type), store.Create(output));
  return SummarizeFile(store, {}, output);
}

}  // namespace lakesweep
