#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

struct sqlite3;

namespace lakesweep {

// A SQLite database that several processes may use at once. Every value is text.
class Sqlite {
 public:
  using Row = std::vector<std::string>;

  // The path `:memory:` opens a private in-memory database.
  Sqlite(const std::string& path, std::string error_class);

  // Runs one statement, with `?` bound to `parameters`.
  std::vector<Row> Run(const std::string& sql, const Row& parameters = {});
  // As Run, a row at a time. NULL reads as the empty text.
  void Visit(const std::string& sql, const Row& parameters, const std::function<void(Row&)>& visit);
  // All of what `changes` runs takes effect, or none of it.
  void Transact(const std::function<void()>& changes);

 private:
  [[noreturn]] void Fail() const;

  struct Close {
    void operator()(sqlite3* database) const;
  };
  std::string path_;
  std::string error_class_;
  std::unique_ptr<sqlite3, Close> database_;
};

}  // namespace lakesweep
