#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <memory>

#include "assay/skeleton/samples.h"
#include "engine/formats/file.h"
#include "engine/skeleton/image_feed.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/kv_cache.h"
#include "engine/skeleton/sound_feed.h"
#include "engine/skeleton/token_feed.h"
#include "engine/skeleton/token_samples.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

// Of the progress bar. The rest is for making a cache.
constexpr double kTokenReadingShare = 0.2;

bool is_array_file(const fs::path& path) {
  return extension_of(path) == ".npz" || extension_of(path) == ".npy";
}

bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }

// One of a type that Tensor lacks, such as file names, can feed nothing, and stands as empty.
Tensor stand_in_for(const fs::path& path, const std::string& name) {
  try {
    const auto is_it = [&](const std::string& other) { return other == name; };
    return Tensor::from_scalar(uint8_t{0}).broadcast_to(open_npz(path, is_it).at(name).shape());
  } catch (const InputError&) {
    return {};
  }
}

// Of an array that is not needed, only the name and the shape are read.
ArrayReaders open_needed_arrays(const Graph& graph, const fs::path& path) {
  if (!is_array_file(path)) {
    refuse(
        "samples must be an .npz, .npy, PNG, JPEG, WAV or FLAC file, a folder of them, or a .txt "
        "file");
  }
  ArrayReaders arrays;
  if (extension_of(path) == ".npy") {
    if (graph.inputs.size() != 1) {
      refuse("an .npy holds one array, and the model takes {}: use an .npz",
             quoted_input_names(graph));
    }
    arrays.emplace(graph.values[graph.inputs[0].value].name, stream_file(path));
    return arrays;
  }
  const bool has_defaults = std::ranges::any_of(graph.values, &Value::is_default);
  arrays.merge(open_npz(path, [&](const std::string& name) {
    const auto is_named = [&](const GraphInput& input) {
      return graph.values[input.value].name == name;
    };
    if (name == kLabelsName || std::ranges::any_of(graph.inputs, is_named)) return true;
    arrays.emplace(name, has_defaults ? stand_in_for(path, name) : Tensor());
    return false;
  }));
  return arrays;
}

Samples read_array_file(const Graph& graph, const fs::path& path,
                        const std::shared_ptr<TensorStore>& store, const Monitor& monitor) {
  std::string hash = file_hash(path);
  Samples samples = located_at(path.string(), [&] {
    return split_samples(graph, open_needed_arrays(graph, path), path.string(), store, monitor);
  });
  samples.hash = std::move(hash);
  return samples;
}

// The store keeps the pixels, which take a quarter of the room of the input that they become.
Samples read_image_file(const std::shared_ptr<const ImageFeed>& feed, const fs::path& path,
                        const std::shared_ptr<TensorStore>& store, bool is_shown) {
  const std::string bytes = read_image_bytes(path);
  const Tensor pixels = located_at(path.string(), [&] { return feed->pixels(bytes); });
  Sample sample = Sample::of({feed->input_of(pixels)}, path.string());
  sample.inputs = [feed, store, ticket = store->keep(std::span(&pixels, 1))] {
    return std::vector{feed->input_of(store->fetch(ticket).front())};
  };
  Samples samples{{std::move(sample)}, content_hash(bytes)};
  if (is_shown) samples.pictures.push_back(feed->picture_of(pixels, path.filename().string()));
  return samples;
}

Samples read_sound_file(const SoundFeed& feed, const fs::path& path,
                        const std::shared_ptr<TensorStore>& store) {
  Samples samples{.hash = file_hash(path)};
  const std::vector<Tensor> inputs =
      located_at(path.string(), [&] { return feed.inputs_of(read_sound(path)); });
  samples.items.push_back(Sample::of(inputs, path.string()));
  samples.items.back().inputs = [store, ticket = store->keep(inputs)] {
    return store->fetch(ticket);
  };
  return samples;
}

const char* kind_of_samples(const fs::path& file) {
  if (is_image_file(file)) return "PNG and JPEG images";
  if (is_sound_file(file)) return "sounds";
  return is_text_file(file) ? "text" : "arrays";
}

std::vector<std::string> notes_on_spare_files(const fs::path& path,
                                              const std::vector<fs::path>& files) {
  std::set<std::string> spare;
  std::error_code not_a_folder;
  for (const auto& entry : fs::directory_iterator(path, not_a_folder)) {
    if (is_hidden(entry.path()) || std::ranges::binary_search(files, entry.path())) continue;
    spare.insert(entry.path().filename().string());
  }
  if (spare.empty()) return {};
  return {fmt::format("Only the folder's {} are used, and not \"{}\"{}.",
                      kind_of_samples(files.front()), *spare.begin(),
                      spare.size() > 1 ? fmt::format(" or {} more", spare.size() - 1) : "")};
}

// A flag that is ignored would leave its user believing that it had been followed.
void require_flags_apply(const fs::path& file, const SampleOptions& options, bool makes_cache) {
  const auto refuse_if = [&](bool is_misplaced, const char* what) {
    if (!is_misplaced) return;
    refuse("the flags that prepare {} do not apply, since these samples are {}", what,
           kind_of_samples(file));
  };
  const bool is_sound = is_sound_file(file);
  if (!is_sound && !is_image_file(file) && !is_text_file(file) && !is_array_file(file)) return;
  ImageOptions images = options.images;
  if (is_sound) images.preprocessor.clear();
  const SequenceOptions& asked = options.sequences;
  refuse_if(!is_image_file(file) && images != ImageOptions{}, "images");
  refuse_if(!is_text_file(file) && (!asked.tokenizer.empty() || asked.max_tokens), "text");
  refuse_if(!is_sound && (asked.sample_rate_hz || asked.normalize), "sounds");
  if (asked.new_tokens && !makes_cache) {
    refuse("--new-tokens needs a model with a key-value cache, and samples that leave it out");
  }
}

// Calls `read(file, number, monitor)` for each, and joins what it gives.
template <class Read>
Samples read_files(const fs::path& path, const std::vector<fs::path>& files, const Monitor& monitor,
                   const Read& read) {
  Samples all{.notes = notes_on_spare_files(path, files)};
  std::set<std::string> notes_on_files;
  const double share = 1 / static_cast<double>(files.size());
  for (size_t number = 0; number < files.size(); ++number) {
    const double done = share * static_cast<double>(number);
    monitor.report("Reading", done);
    Samples part = read(files[number], number, monitor.part(done, done + share));
    std::ranges::move(part.items, std::back_inserter(all.items));
    std::ranges::move(part.pictures, std::back_inserter(all.pictures));
    notes_on_files.insert(part.notes.begin(), part.notes.end());
    all.hash = files[number] == path ? part.hash : content_hash(all.hash + part.hash);
  }
  all.notes.insert(all.notes.end(), notes_on_files.begin(), notes_on_files.end());
  return all;
}

template <class Feed>
Samples prepared_by(const Feed& feed, Samples samples) {
  samples.notes.insert(samples.notes.begin(), feed.describe());
  samples.preprocessor = feed.preprocessor();
  return samples;
}

Passages passages_in(const Graph& without_cache, Samples arrays) {
  Passages passages;
  if (!arrays.items.front().labels.empty()) {
    arrays.notes.emplace_back("The labels are not used, since each sample keeps only some tokens.");
  }
  for (const Sample& sample : std::exchange(arrays.items, {})) {
    for (Tokens& row :
         located_at(sample.origin, [&] { return token_rows(without_cache, sample.inputs()); })) {
      passages.items.push_back({std::move(row), sample.origin});
    }
  }
  passages.about = std::move(arrays);
  return passages;
}

// Lines and sounds come in any length, and the first may be only a title.
Samples with_typical_marked(Samples samples) {
  const auto elements = [](const Sample* sample) {
    int64_t count = 0;
    for (const Layout& layout : sample->layouts) count += layout.size();
    return count;
  };
  std::map<Phase, std::vector<Sample*>> by_phase;
  for (Sample& sample : samples.items) by_phase[sample.phase].push_back(&sample);
  for (auto& [phase, ones] : by_phase) {
    std::ranges::stable_sort(ones, {}, elements);
    ones[ones.size() / 2]->is_typical = true;
  }
  return samples;
}

}  // namespace

bool is_sound_file(const fs::path& path) {
  return extension_of(path) == ".wav" || extension_of(path) == ".flac";
}

bool is_text_file(const fs::path& path) { return extension_of(path) == ".txt"; }

bool is_image_file(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

// In a folder that has both, arrays count unless there are options for images. Sounds count
// only where there is neither.
std::vector<fs::path> list_sample_files(const fs::path& path, const ImageOptions& images) {
  std::error_code not_a_folder;
  std::vector<fs::path> array_files;
  std::vector<fs::path> image_files;
  std::vector<fs::path> sound_files;
  for (const auto& entry : fs::directory_iterator(path, not_a_folder)) {
    if (is_hidden(entry.path())) continue;
    if (is_array_file(entry.path())) array_files.push_back(entry.path());
    if (is_image_file(entry.path())) image_files.push_back(entry.path());
    if (is_sound_file(entry.path())) sound_files.push_back(entry.path());
  }
  if (not_a_folder) return {path};
  const bool prefers_images = images != ImageOptions{} && !image_files.empty();
  std::vector<fs::path> files =
      std::move(array_files.empty() || prefers_images ? image_files : array_files);
  if (files.empty()) files = std::move(sound_files);
  if (files.empty()) {
    refuse(
        "{}: the folder has no .npz or .npy files, no PNG or JPEG images, and no WAV or FLAC "
        "sounds. For text, give one .txt file",
        path.string());
  }
  std::ranges::sort(files);
  return files;
}

std::set<std::string> sample_array_names(const fs::path& path, const ImageOptions& images) {
  std::set<std::string> names;
  for (const fs::path& file : list_sample_files(path, images)) {
    if (extension_of(file) != ".npz") continue;
    located_at(file.string(), [&] {
      open_npz(file, [&](const std::string& name) {
        names.insert(name);
        return false;
      });
    });
  }
  return names;
}

Samples read_samples(const Graph& graph, const fs::path& path, const SampleOptions& options,
                     const Monitor& monitor) {
  const std::vector<fs::path> files = list_sample_files(path, options.images);
  const fs::path& first = files.front();
  std::optional<Graph> without_cache;
  if (!cache_pairs(graph).empty() && (is_array_file(first) || is_text_file(first))) {
    without_cache = inputs_without_cache(graph, sample_array_names(path, options.images));
  }
  located_at(path.string(),
             [&] { require_flags_apply(first, options, without_cache.has_value()); });
  const auto store = std::make_shared<TensorStore>(options.held_bytes);
  if (is_image_file(first)) {
    const std::shared_ptr<const ImageFeed> feed = located_at(
        path.string(), [&] { return std::make_shared<ImageFeed>(graph, options.images); });
    const auto read = [&](const fs::path& file, size_t number, const Monitor& /*part*/) {
      return read_image_file(feed, file, store, number < kShownSamples);
    };
    return prepared_by(*feed, read_files(path, files, monitor, read));
  }
  if (is_sound_file(first)) {
    const SoundFeed feed = located_at(path.string(), [&] {
      return SoundFeed(graph, options.sequences, options.images.preprocessor);
    });
    const auto read = [&](const fs::path& file, size_t /*number*/, const Monitor& /*part*/) {
      return read_sound_file(feed, file, store);
    };
    return with_typical_marked(prepared_by(feed, read_files(path, files, monitor, read)));
  }
  const auto read = [&](const fs::path& file, size_t /*number*/, const Monitor& part) {
    return read_array_file(without_cache ? *without_cache : graph, file, store, part);
  };
  if (!is_text_file(first) && !without_cache) return read_files(path, files, monitor, read);
  const Monitor reading = monitor.part(0, kTokenReadingShare);
  Passages passages = without_cache && !is_text_file(first)
                          ? passages_in(*without_cache, read_files(path, files, reading, read))
                          : read_passages(graph, first, options, reading);
  return with_typical_marked(samples_of_passages(graph, std::move(passages), options,
                                                 monitor.part(kTokenReadingShare, 1)));
}

}  // namespace assay
