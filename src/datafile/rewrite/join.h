#pragma once

#include <memory>
#include <string>

#include "datafile/data_file.h"

// One file from several, each without its hidden rows and dropped columns.
namespace lakesweep {

struct FileShape {
  static FileShape Of(const DataFile& file);

  // Files with the same key can share a footer: they have one physical schema, and readers decode
  // them in the same way.
  std::string key;
  // Whether reading it with the table's schema and writing that again would keep all its values.
  bool can_convert = false;
};

// Row groups of a useful size are copied as bytes, and the others are merged.
class Joiner {
 public:
  enum class Mode : uint8_t {
    kSameShape,
    // Files that do not have the shape in which lakesweep writes the table's rows are converted to
    // it.
    kConverting,
  };

  // Nothing is stored unless Finish is called. After a throw it cannot go on.
  Joiner(ObjectStore& store, const FileLayout& layout, Location output, Mode mode);
  ~Joiner();

  void Add(const DataFile& file);
  // At least one file must have had a live row.
  WrittenFile Finish();

 private:
  class Work;
  std::unique_ptr<Work> work_;
};

}  // namespace lakesweep
