#include "engine/formats/trace_columns.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/formats/table_words.h"
#include "engine/formats/word_reader.h"

namespace assay {
namespace {

// Sizes in no order change this often in one direction about once in 2,500 traces.
constexpr int64_t kFewestChangesInATrend = 6;
// A log that is written as requests finish has its arrival times a little out of order.
constexpr double kShareOfChangesInATrend = 0.7;

bool name_has_word(std::string_view name, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(words_of_name(name),
                             [&](const std::string& word) { return is_one_of(word, wanted); });
}

bool has_unit_of_time(std::string_view name) {
  return name_has_word(name, {"ms", "msec", "millis", "milliseconds", "us", "usec", "micros", "ns",
                              "sec", "secs", "seconds"}) ||
         (words_of_name(name).size() > 1 && words_of_name(name).back() == "s");
}

// Whether the values move one way and do not come back, as a clock's do. A loop's come back.
bool has_trend(const std::vector<int64_t>& values, int64_t fewest_changes) {
  int64_t rises = 0;
  int64_t falls = 0;
  for (size_t i = 1; i < values.size(); ++i) {
    rises += values[i] > values[i - 1] ? 1 : 0;
    falls += values[i] < values[i - 1] ? 1 : 0;
  }
  const int64_t steady = std::max(rises, falls);
  const int64_t against = std::min(rises, falls);
  // A trend with exceptions comes about by chance more often, so it must be longer.
  if (steady < fewest_changes * (against > 0 ? 3 : 1) ||
      static_cast<double>(steady) < kShareOfChangesInATrend * static_cast<double>(rises + falls)) {
    return false;
  }
  const size_t third = (values.size() + 2) / 3;
  const auto early = std::ranges::minmax(std::span(values).first(third));
  const auto late = std::ranges::minmax(std::span(values).last(third));
  return early.max < late.min || late.max < early.min;
}

// Empty if there is none.
std::string_view doubt_about_axis(const Trace& trace, size_t column) {
  const std::string& name = trace.columns[column];
  if (names_axis(name)) return {};
  if (has_unit_of_time(name) || name_has_word(name, {"duration"})) return "is named as a time";
  const bool may_name_clock = is_one_of(name, {"time", "t", "step", "tick"});
  return has_trend(trace.column(column), may_name_clock ? 2 : kFewestChangesInATrend)
             ? "moves one way through the trace, as a clock or a counter does"
             : "";
}

}  // namespace

bool names_request_label(std::string_view name) {
  const std::vector<std::string> words = words_of_name(name);
  // "time", "step" and "n" alone also name axes, and so does "time_steps".
  const bool is_time =
      words.size() > 1 && (is_one_of(words.back(), {"time", "at"}) ||
                           (name_has_word(name, {"time"}) && has_unit_of_time(name)));
  return is_time || names_annotation(name) ||
         is_one_of(name, {"idx", "index", "no", "no.", "request", "row"}) ||
         name_has_word(name, {"arrival", "elapsed", "latency", "status", "ts", "ttft"});
}

bool names_axis(std::string_view name) {
  return is_one_of(name, {"h", "w", "c"}) ||
         name_has_word(name, {"batch", "channels", "cols", "columns", "depth", "frames", "height",
                              "len", "length", "rows", "samples", "size", "tokens", "width"});
}

void require_evident_axes(const Trace& trace) {
  if (trace.columns.size() < 2) return;
  for (size_t column = 0; column < trace.columns.size(); ++column) {
    const std::string_view doubt = doubt_about_axis(trace, column);
    if (doubt.empty()) continue;
    std::vector<std::string> others = trace.columns;
    others.erase(others.begin() + static_cast<int64_t>(column));
    refuse(
        "the column {} {}. Give --axes {} to leave it out, or --axes {} if it is part of the shape",
        quote_excerpt(trace.columns[column]), doubt, fmt::join(others, ","),
        fmt::join(trace.columns, ","));
  }
}

}  // namespace assay
