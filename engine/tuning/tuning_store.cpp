#include "assay/tuning/tuning_store.h"

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <sqlite3.h>

#include <cmath>
#include <cstdlib>
#include <set>

#include "assay/core/version.h"
#include "assay/tuning/layer_sizes.h"

namespace assay {
namespace {

// "AsTu", which tells these records from any other SQLite file.
constexpr int kTuningApplicationId = 0x41735475;
// A writer holds the file for a millisecond or so. Measuring again costs less than a long wait.
constexpr int kTuningWaitMs = 500;

constexpr const char* kTuningSchema =
    "CREATE TABLE hints (machine PRIMARY KEY, small_kernel_algorithm, large_kernel_algorithm,"
    " fft_threshold, winograd_threshold, tile_height, tile_width, memory_bandwidth,"
    " compute_throughput);"
    "CREATE TABLE layers (id INTEGER PRIMARY KEY, machine, layer, evicted_bytes,"
    " UNIQUE (machine, layer));"
    "CREATE TABLE trials (id REFERENCES layers ON DELETE CASCADE, algorithm, tile_height,"
    " tile_width, time_ms, noise_ms, error, rejected, scratch_bytes, weight_bytes);"
    "CREATE INDEX trials_by_layer ON trials (id)";

// An absolute path, so that SQLite gives no name a special meaning.
SQLite::Database open_tuning_file(const std::filesystem::path& file, int flags) {
  if (exists(file) && !is_regular_file(file)) refuse("it is not a regular file");
  return {absolute(file).string(), flags, kTuningWaitMs};
}

// Returns whether there is nothing in it yet.
bool check_tuning_file(SQLite::Database& database) {
  const int application = database.execAndGet("PRAGMA application_id").getInt();
  if (application == 0 && database.execAndGet("SELECT count(*) FROM sqlite_master").getInt() == 0) {
    return true;
  }
  if (application != kTuningApplicationId ||
      database.execAndGet("PRAGMA user_version").getInt() != kTuningVersion) {
    refuse("it holds something other than tuning records of version {}", kTuningVersion);
  }
  return false;
}

double stored_number(const SQLite::Statement& row, const char* name, double least, double most) {
  const SQLite::Column column = row.getColumn(name);
  const double value = column.isFloat() || column.isInteger() ? column.getDouble() : -1;
  if (value < least || value > most) refuse("its {} is impossible", name);
  return value;
}

int64_t stored_count(const SQLite::Statement& row, const char* name) {
  constexpr double kLargestExactCount = 0x1p53;
  return static_cast<int64_t>(stored_number(row, name, 0, kLargestExactCount));
}

TileSize stored_tile(const SQLite::Statement& row) {
  return {static_cast<int64_t>(stored_number(row, "tile_height", 0, kLargestLayerSize)),
          static_cast<int64_t>(stored_number(row, "tile_width", 0, kLargestLayerSize))};
}

ConvolutionAlgorithm stored_algorithm(const SQLite::Statement& row, const char* name) {
  const auto algorithm = kConvolutionAlgorithmNames.parse(row.getColumn(name).getString());
  if (algorithm == ConvolutionAlgorithm::Auto) refuse("its {} is impossible", name);
  return algorithm;
}

std::optional<ConvolutionPerformanceHints> read_stored_hints(SQLite::Database& database,
                                                             const std::string& machine) {
  SQLite::Statement row(database, "SELECT * FROM hints WHERE machine = ?");
  row.bind(1, machine);
  if (!row.executeStep()) return std::nullopt;
  try {
    const ConvolutionPerformanceHints hints{stored_algorithm(row, "small_kernel_algorithm"),
                                            stored_algorithm(row, "large_kernel_algorithm"),
                                            stored_count(row, "fft_threshold"),
                                            stored_count(row, "winograd_threshold"),
                                            stored_tile(row),
                                            row.getColumn("memory_bandwidth").getDouble(),
                                            row.getColumn("compute_throughput").getDouble()};
    hints.validate();
    return hints;
  } catch (const InputError&) {
    return std::nullopt;
  }
}

std::map<std::string, LayerTuning> read_stored_layers(SQLite::Database& database,
                                                      const std::string& machine) {
  constexpr double kLeastMs = 1e-9;
  constexpr double kMostMs = 1e9;
  SQLite::Statement row(
      database,
      "SELECT * FROM layers JOIN trials USING (id) WHERE machine = ? ORDER BY trials.rowid");
  row.bind(1, machine);
  std::map<std::string, LayerTuning> layers;
  std::set<std::string> damaged;
  while (row.executeStep()) {
    const std::string key = row.getColumn("layer").getString();
    try {
      LayerTuning& tuning = layers[key];
      tuning.evicted_bytes = stored_count(row, "evicted_bytes");
      tuning.trials.push_back({{stored_algorithm(row, "algorithm"), stored_tile(row)},
                               {stored_number(row, "time_ms", kLeastMs, kMostMs),
                                stored_number(row, "noise_ms", 0, kMostMs)},
                               stored_number(row, "error", 0, HUGE_VAL),
                               stored_count(row, "rejected") != 0,
                               stored_count(row, "scratch_bytes"),
                               stored_count(row, "weight_bytes")});
    } catch (const InputError&) {
      damaged.insert(key);
    }
  }
  for (const std::string& key : damaged) layers.erase(key);
  return layers;
}

// Closing the database rolls back whatever was begun and not committed.
void change_tuning_file(const std::filesystem::path& file,
                        const std::function<void(SQLite::Database&)>& change) {
  SQLite::Database database = open_tuning_file(file, SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
  // Nothing here is worth waiting for the disk.
  database.exec("PRAGMA synchronous = OFF; PRAGMA foreign_keys = ON; BEGIN IMMEDIATE");
  if (check_tuning_file(database)) {
    database.exec(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}; {}",
                              kTuningApplicationId, kTuningVersion, kTuningSchema));
  }
  change(database);
  database.exec("COMMIT");
}

// SQLITE_ERROR is what a missing table or column gives.
bool tells_of_damage(const SQLite::Exception& failure) {
  const int code = failure.getErrorCode();
  return code == SQLITE_NOTADB || code == SQLITE_CORRUPT || code == SQLITE_ERROR;
}

std::string stored_name(ConvolutionAlgorithm algorithm) {
  return std::string(kConvolutionAlgorithmNames.name(algorithm));
}

}  // namespace

std::filesystem::path default_tuning_file() {
  const auto variable = [](const char* name) -> std::filesystem::path {
    const char* value = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): Assay sets none.
    return value == nullptr ? "" : value;
  };
  const std::string name = fmt::format("tuning-v{}.sqlite", kTuningVersion);
  if (const auto own = variable("ASSAY_CACHE_DIR"); !own.empty()) return own / name;
  if (const auto all = variable("XDG_CACHE_HOME"); all.is_absolute()) return all / "assay" / name;
  if (const auto home = variable("HOME"); !home.empty()) return home / ".cache" / "assay" / name;
  return {};
}

std::string machine_key(const Target& target) {
  return fmt::format("{}; {}; {} threads; Assay {} {}", cpu_name(), kIsaNames.name(target.isa),
                     target.threads, version(), kernel_build());
}

TuningStore::TuningStore(const Target& target)
    : TuningStore(default_tuning_file(), machine_key(target)) {}

TuningStore::TuningStore(std::filesystem::path file, std::string machine)
    : file_(std::move(file)), machine_(std::move(machine)) {}

TuningRecords TuningStore::load() const {
  try {
    if (!exists(file_)) return {};
    // Opened for writing where that is allowed, to roll back what a killed writer left.
    SQLite::Database database = open_tuning_file(file_, SQLite::OPEN_READWRITE);
    database.exec("BEGIN");
    if (check_tuning_file(database)) return {};
    return {read_stored_hints(database, machine_), read_stored_layers(database, machine_)};
  } catch (const std::runtime_error&) {
    return {};
  }
}

void TuningStore::save(const ConvolutionPerformanceHints& hints) {
  write([&](SQLite::Database& database) {
    SQLite::Statement insert(database, "INSERT OR REPLACE INTO hints VALUES (?,?,?,?,?,?,?,?,?)");
    SQLite::bind(insert, machine_, stored_name(hints.small_kernel_algorithm),
                 stored_name(hints.large_kernel_algorithm), hints.fft_threshold,
                 hints.winograd_threshold, hints.tile_size.height, hints.tile_size.width,
                 hints.memory_bandwidth, hints.compute_throughput);
    insert.exec();
  });
}

void TuningStore::save(const std::string& layer, const LayerTuning& tuning) {
  if (tuning.disturbed) return;
  write([&](SQLite::Database& database) {
    SQLite::Statement replace(database, "INSERT OR REPLACE INTO layers VALUES (NULL,?,?,?)");
    SQLite::bind(replace, machine_, layer, tuning.evicted_bytes);
    replace.exec();
    const int64_t id = database.getLastInsertRowid();
    SQLite::Statement insert(database, "INSERT INTO trials VALUES (?,?,?,?,?,?,?,?,?,?)");
    for (const MethodTrial& trial : tuning.trials) {
      SQLite::bind(insert, id, stored_name(trial.method.algorithm), trial.method.tile.height,
                   trial.method.tile.width, trial.time.median_ms, trial.time.noise_ms, trial.error,
                   int{trial.rejected}, trial.scratch_bytes, trial.weight_bytes);
      insert.exec();
      insert.reset();
    }
    database.exec(fmt::format(
        "DELETE FROM layers WHERE id <= (SELECT id FROM layers ORDER BY id DESC LIMIT 1 OFFSET {})",
        kMostTuningRecords));
  });
}

void TuningStore::write(const std::function<void(SQLite::Database&)>& change) {
  if (file_.empty()) problem_ = "there is no cache folder: set ASSAY_CACHE_DIR";
  if (!problem_.empty()) return;
  try {
    create_directories(absolute(file_).parent_path());
    try {
      change_tuning_file(file_, change);
    } catch (const SQLite::Exception& failure) {
      if (!tells_of_damage(failure)) throw;
      std::filesystem::remove(file_);
      change_tuning_file(file_, change);
    }
  } catch (const std::filesystem::filesystem_error& failure) {
    problem_ = fmt::format("{}: {}", file_.string(), failure.code().message());
  } catch (const std::runtime_error& failure) {
    problem_ = fmt::format("{}: {}", file_.string(), failure.what());
  }
}

}  // namespace assay
