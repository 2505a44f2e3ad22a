#include "engine/optimize/run_history.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>

#include <cmath>

#include "assay/optimize/algorithm_selector.h"

namespace assay {
namespace {

// "AsOp", which tells a history from any other SQLite file.
constexpr int kHistoryApplicationId = 0x41734F70;
// A writer holds the file for milliseconds, so this outlasts a long queue of them.
constexpr int kHistoryWaitMs = 30'000;
// SQLite would take some shorter files for empty, and overwrite them.
constexpr uintmax_t kSmallestDatabaseBytes = 512;

constexpr const char* kRunColumns =
    "algorithm, score, size, condition_number, condition_converged, sparsity, smooth, quadratic, "
    "mini_batch, rows_per_variable, batches";

// Returns whether there is nothing in it yet.
bool check_history(SQLite::Database& database) {
  const int application = database.execAndGet("PRAGMA application_id").getInt();
  const int version = database.execAndGet("PRAGMA user_version").getInt();
  if (application == 0 && database.execAndGet("SELECT count(*) FROM sqlite_master").getInt() == 0) {
    return true;
  }
  if (application != kHistoryApplicationId || version < 1) {
    refuse("this is not a history of assay optimize");
  }
  if (version > kHistoryVersion) {
    refuse("the history has format version {}, and this Assay reads up to {}: use a newer one",
           version, kHistoryVersion);
  }
  if (database.execAndGet("PRAGMA quick_check(1)").getString() != "ok") {
    refuse("the history is damaged: remove it, or name another file");
  }
  return false;
}

// The column is added by the first run that is stored with it.
bool has_settings(SQLite::Database& database) {
  return database
             .execAndGet("SELECT count(*) FROM pragma_table_info('runs') WHERE name = 'settings'")
             .getInt() > 0;
}

std::vector<RecordedRun> read_runs(SQLite::Database& database) {
  SQLite::Statement query(
      database, fmt::format("SELECT id, {}, {} AS settings FROM runs ORDER BY id", kRunColumns,
                            has_settings(database) ? "settings" : "''"));
  std::vector<RecordedRun> runs;
  while (query.executeStep()) {
    const auto place = fmt::format("the history is damaged: run {}", query.getColumn(0).getInt64());
    const auto number = [&](const char* name, double most = HUGE_VAL) {
      const SQLite::Column column = query.getColumn(name);
      const double value = column.isFloat() || column.isInteger() ? column.getDouble() : -1;
      if (value < 0 || value > most) refuse("its {} is impossible", name);
      return value;
    };
    runs.push_back(located_at(place, [&] {
      return RecordedRun{
          kOptimizationAlgorithmNames.parse(query.getColumn(1).getString()),
          number("score", 1),
          {{.size = query.getColumn("size").getInt64(),
            .condition_number = number("condition_number"),
            .sparsity = number("sparsity", 1),
            .condition_converged = number("condition_converged", 1) != 0},
           {number("smooth", 1) != 0, number("quadratic", 1) != 0, number("mini_batch", 1) != 0,
            number("rows_per_variable"), number("batches")}},
          query.getColumn("settings").getString()};
    }));
  }
  return runs;
}

void insert_runs(SQLite::Database& database, std::span<const RecordedRun> runs) {
  if (!has_settings(database)) database.exec("ALTER TABLE runs ADD COLUMN settings DEFAULT ''");
  SQLite::Statement insert(
      database,
      fmt::format("INSERT INTO runs ({}, settings) VALUES (?,?,?,?,?,?,?,?,?,?,?,?)", kRunColumns));
  for (const auto& [algorithm, score, context, settings] : runs) {
    const auto& [data, traits] = context;
    // SQLite stores NaN as null. The selector takes it for infinity anyway.
    const double condition = std::isnan(data.condition_number) ? HUGE_VAL : data.condition_number;
    SQLite::bind(insert, std::string(kOptimizationAlgorithmNames.name(algorithm)), score, data.size,
                 condition, int{data.condition_converged}, data.sparsity, int{traits.smooth},
                 int{traits.quadratic}, int{traits.mini_batch}, traits.rows_per_variable,
                 traits.batches, settings);
    insert.exec();
    insert.reset();
  }
}

// Closing the database rolls back whatever `action` began and did not commit.
template <class Action>
auto with_history(const std::filesystem::path& path, int flags, const Action& action) {
  return located_at(path.string(), [&] {
    std::error_code error;
    if (std::filesystem::exists(path, error)) {
      const uintmax_t bytes = std::filesystem::file_size(path, error);
      if (error || (bytes > 0 && bytes < kSmallestDatabaseBytes)) {
        refuse("this is not a history of assay optimize");
      }
    }
    try {
      // An absolute path, so that SQLite gives no name a special meaning.
      SQLite::Database database(std::filesystem::absolute(path).string(), flags, kHistoryWaitMs);
      return action(database);
    } catch (const SQLite::Exception& failure) {
      refuse("it cannot be used as a history: {}", failure.what());
    }
  });
}

}  // namespace

std::vector<RecordedRun> read_history(const std::filesystem::path& path) {
  if (std::error_code error; !std::filesystem::exists(path, error)) return {};
  // Opened for writing where that is allowed, to roll back what a killed writer left.
  return with_history(path, SQLite::OPEN_READWRITE, [](SQLite::Database& database) {
    database.exec("BEGIN");
    return check_history(database) ? std::vector<RecordedRun>() : read_runs(database);
  });
}

void append_history(const std::filesystem::path& path, std::span<const RecordedRun> runs) {
  with_history(path, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE, [&](SQLite::Database& database) {
    database.exec("BEGIN IMMEDIATE");
    if (check_history(database)) {
      database.exec(
          fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {};"
                      "CREATE TABLE runs (id INTEGER PRIMARY KEY, {})",
                      kHistoryApplicationId, kHistoryVersion, kRunColumns));
    }
    insert_runs(database, runs);
    // Nothing is committed that could not be read back, whether it is new or was there before.
    read_runs(database);
    database.exec(fmt::format("DELETE FROM runs WHERE id <= (SELECT max(id) FROM runs) - {}",
                              AdaptiveAlgorithmSelector::kMostRuns));
    database.exec("COMMIT");
  });
}

}  // namespace assay
