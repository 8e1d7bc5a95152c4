#pragma once

#include "ingest/read/file_reader.h"

namespace lakesweep::ingest {

// The type that a column's values suggest, or its hint. It is VOID where they are all null.
Field InferField(const Column& column, const Piece& piece, const ReadOptions& options);

// Adds the fields that `columns` lacks, and widens those that it has until both fit.
void MergeFields(const Schema& more, Schema& columns);

// Gives each part that is still VOID, or is a struct without fields, the type STRING.
void SettleTypes(Schema& columns);

}  // namespace lakesweep::ingest
