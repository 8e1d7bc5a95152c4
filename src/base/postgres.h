#pragma once

#include <memory>
#include <string>
#include <vector>

struct pg_conn;

namespace lakesweep {

// A PostgreSQL database that holds a catalog. It connects when needed, and again after a failure.
class Postgres {
 public:
  using Row = std::vector<std::string>;

  // Errors call the catalog `label`, and never quote `uri`.
  Postgres(std::string uri, std::string label) : uri_(std::move(uri)), label_(std::move(label)) {}

  // Runs one statement, with `$1` and so on bound to `parameters`. NULL reads as the empty text.
  // After a retryable error, the statement may or may not have taken effect.
  std::vector<Row> Run(const std::string& sql, const Row& parameters = {});

 private:
  void Connect();

  struct Close {
    void operator()(pg_conn* connection) const;
  };
  std::string uri_;
  std::string label_;
  std::unique_ptr<pg_conn, Close> connection_;
};

}  // namespace lakesweep
