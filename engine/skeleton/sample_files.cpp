#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "assay/skeleton/samples.h"
#include "engine/formats/file.h"
#include "engine/skeleton/image_feed.h"
#include "engine/skeleton/input_layouts.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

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
    refuse("samples must be an .npz, .npy, PNG or JPEG file, or a folder of them");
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
                      is_image_file(files.front()) ? "PNG and JPEG images" : "arrays",
                      *spare.begin(),
                      spare.size() > 1 ? fmt::format(" or {} more", spare.size() - 1) : "")};
}

}  // namespace

bool is_image_file(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

// In a folder that has both, arrays count unless there are options for images.
std::vector<fs::path> list_sample_files(const fs::path& path, const ImageOptions& images) {
  std::error_code not_a_folder;
  std::vector<fs::path> array_files;
  std::vector<fs::path> image_files;
  for (const auto& entry : fs::directory_iterator(path, not_a_folder)) {
    if (is_hidden(entry.path())) continue;
    if (is_array_file(entry.path())) array_files.push_back(entry.path());
    if (is_image_file(entry.path())) image_files.push_back(entry.path());
  }
  if (not_a_folder) return {path};
  const bool prefers_images = images != ImageOptions{} && !image_files.empty();
  std::vector<fs::path> files =
      std::move(array_files.empty() || prefers_images ? image_files : array_files);
  if (files.empty()) {
    refuse("{}: the folder has no .npz or .npy files, and no PNG or JPEG images", path.string());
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
  Samples all;
  std::shared_ptr<const ImageFeed> feed;
  if (is_image_file(files.front())) {
    located_at(path.string(), [&] { feed = std::make_shared<ImageFeed>(graph, options.images); });
    all.notes.push_back(feed->describe());
    all.preprocessor = feed->preprocessor();
  } else if (options.images != ImageOptions{} && is_array_file(files.front())) {
    refuse("{}: the flags that prepare images do not apply, since these samples are arrays",
           path.string());
  }
  std::ranges::move(notes_on_spare_files(path, files), std::back_inserter(all.notes));
  std::set<std::string> notes_on_files;
  const auto store = std::make_shared<TensorStore>(options.held_bytes);
  const double share = 1 / static_cast<double>(files.size());
  for (size_t number = 0; number < files.size(); ++number) {
    const double done = share * static_cast<double>(number);
    monitor.report("Reading", done);
    const fs::path& file = files[number];
    Samples part = feed ? read_image_file(feed, file, store, number < kShownSamples)
                        : read_array_file(graph, file, store, monitor.part(done, done + share));
    std::ranges::move(part.items, std::back_inserter(all.items));
    std::ranges::move(part.pictures, std::back_inserter(all.pictures));
    notes_on_files.insert(part.notes.begin(), part.notes.end());
    all.hash = file == path ? part.hash : content_hash(all.hash + part.hash);
  }
  all.notes.insert(all.notes.end(), notes_on_files.begin(), notes_on_files.end());
  return all;
}

}  // namespace assay
