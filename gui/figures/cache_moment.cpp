#include "gui/figures/cache_moment.h"

#include <QLocale>
#include <algorithm>

#include "gui/figures/figure_text.h"

namespace assay::gui {

std::vector<const CacheRun*> CacheMoment::runs() const {
  if (!result) return {};
  std::vector<const CacheRun*> shown;
  for (const CacheRun& run : result->runs) {
    const bool fits = run.capacity == capacity || run.capacity == 0;
    if (fits && run.policy != kOraclePolicy) shown.push_back(&run);
  }
  if (const CacheRun* oracle = result->find_run(kOraclePolicy, capacity)) shown.push_back(oracle);
  return shown;
}

const CacheRun* CacheMoment::chosenRun() const {
  return result ? result->find_run(policy, capacity) : nullptr;
}

int64_t CacheMoment::requestsPlayed() const {
  return played == 0 ? 0 : result->trace.checkpoints[played - 1];
}

int64_t openingCapacity(const CacheResult& result) {
  const auto focus = result.provenance.options.find("focus-capacity");
  if (focus != result.provenance.options.end()) return toText(focus->second).toLongLong();
  return result.advice ? result.advice->capacity : 0;
}

QString wholeText(int64_t number) {
  return QLocale(QLocale::English).toString(static_cast<qlonglong>(number));
}

QString entriesText(int64_t capacity) {
  if (capacity == 0) return "no limit";
  return wholeText(capacity) + (capacity == 1 ? " entry" : " entries");
}

QString hitRateText(double percent) { return QString::number(percent, 'f', 1) + '%'; }

QString policyText(const std::string& policy) { return toText(policy_title(policy)); }

}  // namespace assay::gui
