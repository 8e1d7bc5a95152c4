#pragma once

#include <boost/unordered/unordered_flat_map.hpp>

#include "lifecycle/erasure/request_list.h"
#include "lifecycle/tasks/former_columns.h"
#include "table/table.h"

namespace lakesweep {

// By a request's number.
template <typename Value>
using ByRequest = boost::unordered_flat_map<int32_t, Value>;

// Erasure requests, bound to one table's columns. The list must outlive it.
class Subjects final : public SubjectFinder {
 public:
  // Throws if the table has one of the columns, but it cannot be compared.
  Subjects(RequestList& requests, const Table& table);

  // The rows of any request. It suits a KeyLog.
  const std::shared_ptr<const Predicate>& rows() const { return rows_; }
  // Those that the table has.
  std::vector<std::string> columns() const;
  bool Compares(size_t subject) const;

  // A row counts once for each request that it matches.
  ByRequest<int64_t> CountRows(const expr::KeyRuns& runs) const;

  FormerColumnSearch SearchOfFormerColumns() const;
  // For what that search has found.
  Concerned InDropped(const expr::KeyRuns& found) const;

  Concerned InBounds(const BoundsSource& bounds_of) const override;
  Concerned InDropped(std::span<const std::string> path, std::string_view value) const override;
  Concerned InPredicate(std::string_view text) const override;
  Concerned InPath(std::string_view path) const override;

 private:
  struct Term {
    size_t subject = 0;
    std::string column;
    const KeyIndex* index = nullptr;
  };

  void FindLiteral(size_t subject, std::string_view literal, bool is_named, Concerned& found) const;
  // Whether the text has the name of one of the subject's columns as a word.
  bool NamesColumn(std::string_view text, size_t subject) const;

  RequestList& requests_;
  bool has_dropped_columns_;
  // By subject: the names in its columns' paths, in lower case.
  std::vector<std::vector<std::string>> names_;
  // In the order of the predicate's operands.
  std::vector<Term> terms_;
  std::shared_ptr<const Predicate> rows_;
};

// Whether the table has ever dropped a column that files may still store.
bool HasDroppedColumns(const Table& table);

}  // namespace lakesweep
