#pragma once

#include <map>

#include "ingest/read/file_reader.h"

namespace lakesweep::ingest {

// The type that a column's values suggest, or its hint. It is VOID where they are all null.
Field InferField(const Column& column, const Piece& piece, const ReadOptions& options);

// How many of a new column's values look like numbers or times, and where the first other one is.
struct Tally {
  struct Kind {
    int64_t values = 0;
    std::string first_misfit;
  };
  void Add(const Tally& more);
  // Says why the column is text, if nearly all its values are of one kind.
  std::optional<std::string> Explain() const;

  int64_t values = 0;
  Kind numbers;
  Kind times;
};
// By the column's name in lower case.
using Tallies = std::map<std::string, Tally>;

// `fields` are those that were inferred from the piece.
Tallies TallyColumns(const Schema& fields, const Piece& piece, const Location& file,
                     const ReadOptions& options);

// Adds the fields that `columns` lacks, and widens those that it has until both fit.
void MergeFields(const Schema& more, Schema& columns);

// Gives each part that is still VOID, or is a struct without fields, the type STRING.
void SettleTypes(Schema& columns);

}  // namespace lakesweep::ingest
