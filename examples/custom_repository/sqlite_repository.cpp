#include "sqlite_repository.hpp"

#include <millrace/errors.hpp>

#include <algorithm>
#include <limits>

namespace mr = millrace;

namespace {

void check(sqlite3* database, int status) {
  if (status == SQLITE_OK || status == SQLITE_ROW || status == SQLITE_DONE) return;
  throw mr::StorageError(std::string{"SQLite: "} + sqlite3_errmsg(database));
}

void execute(sqlite3* database, const char* sql) {
  check(database, sqlite3_exec(database, sql, nullptr, nullptr, nullptr));
}

class Statement {
 public:
  Statement(sqlite3* database, const std::string& sql) : database_(database) {
    check(database, sqlite3_prepare_v2(database, sql.c_str(), -1, &statement_, nullptr));
  }
  Statement(const Statement&) = delete;
  Statement& operator=(const Statement&) = delete;
  ~Statement() { sqlite3_finalize(statement_); }

  template <class... Values>
  void start(const Values&... values) {
    sqlite3_reset(statement_);
    int place = 0;
    (check(database_, bind(++place, values)), ...);
  }

  /// Says whether there is another row.
  bool step() {
    const int status = sqlite3_step(statement_);
    check(database_, status);
    return status == SQLITE_ROW;
  }

  [[nodiscard]] std::uint64_t number(int column) const {
    return static_cast<std::uint64_t>(sqlite3_column_int64(statement_, column));
  }
  [[nodiscard]] std::string_view bytes(int column) const {
    return {static_cast<const char*>(sqlite3_column_blob(statement_, column)),
            static_cast<std::size_t>(sqlite3_column_bytes(statement_, column))};
  }

 private:
  int bind(int place, std::uint64_t id) {
    constexpr std::uint64_t greatest = std::numeric_limits<sqlite3_int64>::max();
    return sqlite3_bind_int64(statement_, place, static_cast<sqlite3_int64>(std::min(id, greatest)));
  }
  int bind(int place, mr::Timestamp time) {
    return sqlite3_bind_int64(statement_, place, time.time_since_epoch().count());
  }
  int bind(int place, std::string_view bytes) {
    return sqlite3_bind_blob64(statement_, place, bytes.data(), bytes.size(), SQLITE_STATIC);
  }

  sqlite3* database_;
  sqlite3_stmt* statement_ = nullptr;
};

}  // namespace

SqliteRepository::SqliteRepository(std::filesystem::path path) : path_(std::move(path)), writer_(connect()) {
  execute(writer_.get(), R"(
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS batches (last INTEGER PRIMARY KEY, first INTEGER, time INTEGER, bytes BLOB))");
}

mr::EventId SqliteRepository::last_stored() const {
  Statement select{writer_.get(), "SELECT coalesce(max(last), 0) FROM batches"};
  select.step();
  return select.number(0);
}

void SqliteRepository::append(std::span<const mr::EventBatch> batches) {
  execute(writer_.get(), "BEGIN");
  try {
    Statement insert{writer_.get(), "INSERT INTO batches VALUES (?, ?, ?, ?)"};
    for (const mr::EventBatch& batch : batches) {
      insert.start(batch.last(), batch.first(), batch.time(), batch.bytes());
      insert.step();
    }
    execute(writer_.get(), "COMMIT");
  } catch (...) {
    sqlite3_exec(writer_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void SqliteRepository::scan(const mr::EventScope& scope, const Visitor& visit) {
  // With a connection of its own, a scan sees whole appends and does not hold them up.
  const Database reader = connect();
  Statement select{reader.get(), std::string{"SELECT first, last - first + 1, bytes FROM batches "
                                             "WHERE last >= ? AND first <= ? AND time BETWEEN ? AND ? ORDER BY last "} +
                                     (scope.newest_first ? "DESC" : "ASC")};
  select.start(scope.first, scope.last, scope.earliest, scope.latest);
  while (select.step() && visit({select.number(0), select.number(1), select.bytes(2)})) continue;
}

SqliteRepository::Database SqliteRepository::connect() const {
  sqlite3* opened = nullptr;
  const int status = sqlite3_open(path_.c_str(), &opened);
  Database database{opened, sqlite3_close};
  check(opened, status);
  sqlite3_busy_timeout(opened, 10'000);
  return database;
}
