#include "experiments/studies/cache/cache_choice.h"

#include <cctype>
#include <sstream>

#include "engine/core/resource_limits.h"
#include "experiments/schema/options.h"

namespace assay {

CacheChoice CacheChoice::parse(const std::string& word) {
  std::istringstream parts(word);
  std::string part;
  std::getline(parts, part, ':');
  const NamedPolicy& policy = find_policy(part);
  if (policy.is_oracle) refuse("{} needs to know every request in advance", policy.title);
  CacheChoice choice{std::string(policy.name), {}};
  while (std::getline(parts, part, ':')) {
    const bool is_size = is_size_in_bytes(part);
    size_t& bound = is_size ? choice.limit.bytes : choice.limit.entries;
    if (bound != 0) refuse("it has two limits in {}", is_size ? "bytes" : "entries");
    const int64_t value = is_size ? parse_bytes(part) : parse_word<int64_t>(part);
    if (value < 1) refuse("a limit must be at least 1");
    bound = value;
  }
  if (policy.evicts != (choice.limit.total_weight() > 0)) {
    refuse("{}", policy.evicts
                     ? fmt::format("it needs a limit, as in {0}:32 or {0}:256MiB", policy.name)
                     : "a policy that never evicts takes no limit");
  }
  return choice;
}

std::string CacheChoice::word() const {
  std::string text = policy;
  if (limit.entries > 0) text += fmt::format(":{}", limit.entries);
  return limit.bytes > 0 ? text + ':' + format_exact_bytes(static_cast<int64_t>(limit.bytes))
                         : text;
}

CacheLimit CacheChoice::usable_limit() const {
  // As much as a server with many shapes can usually spare.
  constexpr size_t kDefaultBytes = size_t{4} << 30;
  if (limit.total_weight() == 0) return {};
  return {limit.entries, memory_cap(limit.bytes > 0 ? limit.bytes : kDefaultBytes)};
}

bool is_size_in_bytes(std::string_view word) {
  word = bare_number(word);
  return word.size() > 1 && std::isdigit(static_cast<unsigned char>(word.front())) != 0 &&
         std::isalpha(static_cast<unsigned char>(word.back())) != 0;
}

std::string format_exact_bytes(int64_t bytes) {
  const char* unit = "B";
  for (const char* larger : {"KiB", "MiB", "GiB"}) {
    if (bytes == 0 || bytes % 1024 != 0) break;
    bytes /= 1024;
    unit = larger;
  }
  return fmt::format("{}{}", bytes, unit);
}

}  // namespace assay
