#include "engine/skeleton/token_samples.h"

#include <algorithm>
#include <map>
#include <random>

#include "assay/rewrites/rewrites.h"
#include "engine/core/transformed.h"
#include "engine/skeleton/kv_cache.h"
#include "engine/skeleton/sample_runner.h"
#include "engine/skeleton/token_feed.h"

namespace assay {
namespace {

// Each row starts at a line's start, and drops what does not fit of its last line.
std::vector<Passage> packed_lines(const std::vector<TokenizedLine>& lines, int64_t length,
                                  const std::string& file) {
  std::vector<Passage> rows;
  Tokens row;
  int64_t first = 0;
  for (const auto& [number, tokens, is_cut] : lines) {
    if (row.ids.empty()) first = number;
    row.ids.insert(row.ids.end(), tokens.ids.begin(), tokens.ids.end());
    if (std::ssize(row.ids) < length) continue;
    row.ids.resize(length);
    row.types.resize(length);
    rows.push_back({std::exchange(row, {}),
                    first == number ? fmt::format("{}, line {}", file, number)
                                    : fmt::format("{}, lines {} to {}", file, first, number)});
  }
  if (rows.empty()) {
    refuse("{}: it has {} tokens, and the model takes {} with no mask for padding: give more text",
           file, row.ids.size(), length);
  }
  return rows;
}

std::string describe_lengths(const TokenizedText& text, bool is_fixed) {
  const auto cut_lines = std::ranges::count_if(text.lines, &TokenizedLine::is_cut);
  std::string note = is_fixed ? fmt::format(", and padded to {} tokens.", text.most_tokens) : ".";
  if (cut_lines == 0) return note;
  return fmt::format("{} {} of {} {} cut to {} tokens{}.", note, cut_lines, text.lines.size(),
                     cut_lines == 1 ? "was" : "were", text.most_tokens,
                     is_fixed ? "" : " (--max-tokens)");
}

// For each passage, the place of the token that is its sample, or 0 if it is a prompt.
std::vector<int64_t> new_token_places(const std::vector<Passage>& passages, bool has_prompts) {
  // A passage that comes again gives the same sample again, which an analysis then drops.
  std::map<std::vector<int64_t>, int64_t> known;
  std::mt19937_64 random(passages.size());
  bool is_prompts_turn = true;
  return transformed(passages, [&](const Passage& passage) {
    const auto [entry, is_new] = known.try_emplace(passage.tokens.ids, 0);
    const size_t length = passage.tokens.ids.size();
    if (!is_new || length < 2) return entry->second;
    if (has_prompts && std::exchange(is_prompts_turn, !is_prompts_turn)) return entry->second;
    // Anywhere in the second half, since the last token is nearly always a full stop.
    return entry->second = static_cast<int64_t>(length - 1 - random() % (length / 2));
  });
}

// Runs the model as it is on the tokens before a new one.
class CacheMaker {
 public:
  CacheMaker(const Graph& graph, const TokenFeed& feed)
      : feed_(feed),
        runner_(SkeletonCompiler(cut(graph, transformed(cache_pairs(graph), &CachePair::present))),
                {}, {}) {}

  // Safe from many threads.
  std::vector<Tensor> inputs_at(const Tokens& tokens, int64_t place) {
    const int64_t step = feed_.fixed_length().value_or(place);
    std::vector<Tensor> cache;
    for (int64_t done = 0; done < place; done += step) {
      cache = runner_.run(feed_.inputs_of(tokens, done, done + step, cache));
    }
    return feed_.inputs_of(tokens, place, place + 1, cache);
  }

 private:
  const TokenFeed& feed_;
  SampleRunner runner_;
};

Sample stored_sample(const std::vector<Tensor>& inputs, std::string origin,
                     const std::shared_ptr<TensorStore>& store) {
  Sample sample = Sample::of(inputs, std::move(origin));
  sample.inputs = [store, ticket = store->keep(inputs)] { return store->fetch(ticket); };
  return sample;
}

std::string describe_phases_of(const std::vector<Sample>& samples) {
  const auto prompts = std::ranges::count(samples, Phase::Prompt, &Sample::phase);
  if (prompts == std::ssize(samples)) return "Each sample is a prompt, with an empty cache.";
  const std::string_view how = "with the key-value cache that the model gave for the tokens before";
  if (prompts == 0) return fmt::format("Each sample is one new token, {}.", how);
  return fmt::format("Prompts make {} of the {} samples. Each other is one new token, {}.", prompts,
                     samples.size(), how);
}

std::vector<Sample> decoder_samples(const Graph& graph, const TokenFeed& feed,
                                    const std::vector<Passage>& passages, int64_t new_tokens,
                                    const std::shared_ptr<TensorStore>& store,
                                    const Monitor& monitor) {
  const bool has_prompts = !feed.fixed_length();
  if (new_tokens < 0 || new_tokens > kMostTokens) {
    refuse("--new-tokens must be from 0 to {}", kMostTokens);
  }
  if (new_tokens == 0 && !has_prompts) {
    refuse("the model takes one token at a time and no prompt, so --new-tokens cannot be 0");
  }
  std::vector<int64_t> places(passages.size());
  std::optional<CacheMaker> maker;
  if (new_tokens > 0) {
    places = new_token_places(passages, has_prompts);
    maker.emplace(graph, feed);
  }
  std::vector<Sample> samples(passages.size());
  const auto make = [&](int64_t index) {
    const auto& [tokens, origin] = passages[index];
    const int64_t place = places[index];
    Sample& sample = samples[index];
    if (!maker || (has_prompts && place == 0)) {
      sample = stored_sample(feed.inputs_of(tokens, 0, std::ssize(tokens.ids)), origin, store);
      sample.phase = Phase::Prompt;
      return;
    }
    sample = stored_sample(located_at(origin, [&] { return maker->inputs_at(tokens, place); }),
                           fmt::format("{}, token {}", origin, place + 1), store);
    sample.phase = Phase::NewToken;
    sample.phase_runs = new_tokens;
  };
  // In rounds, since only this thread may report progress.
  const int threads = available_threads();
  const int64_t round = int64_t{4} * threads;
  for (int64_t first = 0, count = std::ssize(samples); first < count; first += round) {
    monitor.report("Making the key-value cache",
                   static_cast<double>(first) / static_cast<double>(count));
    parallel_for(std::min(round, count - first), threads, [&](int64_t index, int /*worker*/) {
      monitor.check();
      make(first + index);
    });
  }
  return samples;
}

}  // namespace

std::filesystem::path find_tokenizer(const std::filesystem::path& model) {
  if (model.empty()) return {};
  std::error_code missing;
  for (const char* name : {"tokenizer.json", "../tokenizer.json"}) {
    const std::filesystem::path path = (model.parent_path() / name).lexically_normal();
    if (exists(path, missing)) return path;
  }
  return {};
}

Passages read_passages(const Graph& graph, const std::filesystem::path& path,
                       const SampleOptions& options, const Monitor& monitor) {
  const std::string file = path.string();
  const SequenceOptions& asked = options.sequences;
  const TokenFeed feed = located_at(file, [&] { return TokenFeed(graph); });
  const int64_t fixed = feed.takes(TokenRole::Cache) ? 0 : feed.fixed_length().value_or(0);
  if (asked.max_tokens && fixed > 0) {
    refuse("--max-tokens does not apply, since the model always takes {}", fixed);
  }
  if (asked.max_tokens && (*asked.max_tokens < 1 || *asked.max_tokens > kMostTokens)) {
    refuse("--max-tokens must be from 1 to {}", kMostTokens);
  }
  const std::filesystem::path tokenizer =
      asked.tokenizer.empty() ? find_tokenizer(graph.origin.path) : asked.tokenizer;
  if (tokenizer.empty()) {
    refuse(
        "{}: text needs the model's tokenizer.json: put it beside the model or in the folder "
        "above, or give --tokenizer",
        file);
  }
  // With no mask, the model would read padding as text.
  const bool packs = fixed > 0 && !feed.takes(TokenRole::Mask);
  monitor.report("Tokenising", 0);
  TokenizedText text = tokenize_lines(
      path,
      {tokenizer, options.python, fixed > 0 ? fixed : asked.max_tokens, kUsualMaxTokens, packs},
      monitor);
  if (text.lines.empty()) refuse("{}: it has no text", file);

  Passages passages{.pad_id = text.pad_id, .about = {.hash = text.hash, .tokenizer = tokenizer}};
  std::string note = "Lines are tokenised with " + tokenizer.string();
  if (packs) {
    passages.items = packed_lines(text.lines, fixed, file);
    note += fmt::format(
        ". The model takes {} tokens and no mask for padding, so the {} lines are packed into {} "
        "full {}.",
        fixed, text.lines.size(), passages.items.size(),
        passages.items.size() == 1 ? "row" : "rows");
  } else {
    note += describe_lengths(text, fixed > 0);
    for (TokenizedLine& line : text.lines) {
      passages.items.push_back(
          {std::move(line.tokens), fmt::format("{}, line {}", file, line.number)});
    }
  }
  passages.about.notes.push_back(std::move(note));
  return passages;
}

Samples samples_of_passages(const Graph& graph, Passages passages, const SampleOptions& options,
                            const Monitor& monitor) {
  const TokenFeed feed(graph, passages.pad_id);
  const auto store = std::make_shared<TensorStore>(options.held_bytes);
  Samples samples = std::move(passages.about);
  if (feed.takes(TokenRole::Cache)) {
    samples.items =
        decoder_samples(graph, feed, passages.items,
                        options.sequences.new_tokens.value_or(kUsualNewTokens), store, monitor);
    samples.notes.push_back(describe_phases_of(samples.items));
    return samples;
  }
  for (const auto& [tokens, origin] : passages.items) {
    monitor.check();
    samples.items.push_back(
        stored_sample(feed.inputs_of(tokens, 0, std::ssize(tokens.ids)), origin, store));
  }
  return samples;
}

}  // namespace assay
