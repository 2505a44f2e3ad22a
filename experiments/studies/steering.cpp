#include "experiments/studies/steering.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace assay {
namespace {

// A result records its changes with spaces between them, and a value may be a path.
constexpr std::pair<std::string_view, std::string_view> kEscapes[] = {{"%", "%25"}, {" ", "%20"}};

std::string with_all_replaced(std::string text, std::string_view from, std::string_view to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

Change parse_change(const std::string& word) {
  const size_t colon = word.find(':');
  const size_t equals = word.find('=', colon);
  if (equals == std::string::npos) refuse(R"(it needs a ":" and then an "=")");
  Change change{parse_word<int64_t>(word.substr(0, colon)),
                word.substr(colon + 1, equals - colon - 1), word.substr(equals + 1)};
  if (change.at < 0) refuse("it cannot come before the start");
  for (const auto& [plain, escaped] : {kEscapes[1], kEscapes[0]}) {
    change.value = with_all_replaced(change.value, escaped, plain);
  }
  return change;
}

Words words_of_changes(const std::vector<Change>& changes) {
  return names_in(changes, [](Change change) {
    for (const auto& [plain, escaped] : kEscapes) {
      change.value = with_all_replaced(change.value, plain, escaped);
    }
    return fmt::format("{}:{}", change.at, change.label());
  });
}

}  // namespace

void add_change_option(OptionList& list, std::vector<Change>& changes, std::string help) {
  const auto add = [&changes](const std::string& word) {
    const Change change = parse_change(word);
    changes.insert(std::ranges::upper_bound(changes, change.at, {}, &Change::at), change);
  };
  list.add("change", std::move(help), add, [&changes] { return words_of_changes(changes); })
      .shown_as("AT:NAME=VALUE")
      .repeated();
}

void change_fields(Fields& f, std::vector<Change>& changes) {
  f.add("changes", changes, "What was changed while it ran, in order", LeftOutIfEmpty,
        [](Fields& g, Change& change) {
          g.add("at", change.at, "How many requests or problems came before it");
          g.add("name", change.name, "As `--change` has it");
          g.add("value", change.value, "Likewise");
        });
}

void record_changes(Provenance& provenance, const std::vector<Change>& changes) {
  provenance.options["change"] = fmt::to_string(fmt::join(words_of_changes(changes), " "));
  if (changes.empty()) provenance.options.erase("change");
}

template <class Edit>
void Steering::update(const Edit& edit) {
  const std::scoped_lock lock(mutex_);
  edit();
  updated_.notify_all();
}

void Steering::change(std::string name, std::string value) {
  update([&] { changes_.push_back({0, std::move(name), std::move(value)}); });
}

void Steering::set_paused(bool paused) {
  update([&] {
    is_paused_ = paused;
    steps_allowed_ = 0;
  });
}

void Steering::step() {
  update([&] {
    is_paused_ = true;
    ++steps_allowed_;
  });
}

void Steering::set_pace(std::chrono::milliseconds pace) {
  update([&] { pace_ = pace; });
}

void Steering::finish() {
  update([&] { is_finished_ = true; });
}

bool Steering::wait_for_step(int64_t at, const Monitor& monitor,
                             const std::function<void(const Change&)>& apply) {
  // A monitor wakes nobody, so it is polled.
  constexpr std::chrono::milliseconds kPoll(20);
  while (true) {
    monitor.check();
    std::unique_lock lock(mutex_);
    const auto now = std::chrono::steady_clock::now();
    if (!changes_.empty()) {
      Change change = std::move(changes_.front());
      changes_.pop_front();
      lock.unlock();
      change.at = at;
      apply(change);
    } else if (is_paused_ ? steps_allowed_ > 0 : !is_finished_ && now >= last_step_ + pace_) {
      if (is_paused_) --steps_allowed_;
      last_step_ = now;
      return true;
    } else if (is_finished_) {
      return false;
    } else {
      updated_.wait_until(lock,
                          is_paused_ ? now + kPoll : std::min(now + kPoll, last_step_ + pace_));
    }
  }
}

ChangeFeed::ChangeFeed(std::vector<Change> scripted, Steering* steering,
                       std::function<void(const Change&)> apply)
    : scripted_(scripted.begin(), scripted.end()), steering_(steering), apply_(std::move(apply)) {}

bool ChangeFeed::prepare_step(int64_t at, const Monitor& monitor,
                              const std::function<void()>& on_steered) {
  monitor.check();
  for (; next_due() <= at; scripted_.pop_front()) {
    const Change& change = scripted_.front();
    located_at(fmt::format("--change {}:{}", change.at, change.label()), [&] { apply_(change); });
    applied_.push_back(change);
  }
  return steering_ == nullptr || steering_->wait_for_step(at, monitor, [&](const Change& change) {
    try {
      apply_(change);
      applied_.push_back(change);
    } catch (const InputError& error) {
      refusals_.emplace_back(error.what());
    }
    on_steered();
  });
}

int64_t ChangeFeed::next_due() const {
  return scripted_.empty() ? std::numeric_limits<int64_t>::max() : scripted_.front().at;
}

}  // namespace assay
