#include <algorithm>
#include <memory>

#include "assay/formats/file.h"

#include "assay/skeleton/input_layouts.h"
#include "assay/skeleton/samples.h"

namespace assay {
namespace {

namespace fs = std::filesystem;

bool is_array_file(const fs::path& path) {
  return extension_of(path) == ".npz" || extension_of(path) == ".npy";
}

bool is_image_file(const fs::path& path) {
  const std::string extension = extension_of(path);
  return extension == ".png" || extension == ".jpg" || extension == ".jpeg";
}

// Other arrays, which may be of any type, stand as empty ones so that messages can list them.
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
  arrays.merge(open_npz(path, [&](const std::string& name) {
    const auto is_named = [&](const GraphInput& input) {
      return graph.values[input.value].name == name;
    };
    if (name == kLabelsName || std::ranges::any_of(graph.inputs, is_named)) return true;
    arrays.emplace(name, Tensor());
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

// An image's file is far smaller than its tensor, so past `room_bytes` it is decoded anew each
// time.
Samples read_image_file(const std::shared_ptr<const ImageFeed>& feed, const fs::path& path,
                        int64_t& room_bytes) {
  const auto decode = [feed, path](const std::string& bytes) {
    return std::vector{located_at(path.string(), [&] { return feed->decode(bytes); })};
  };
  const std::string bytes = read_file(path);
  const std::string hash = content_hash(bytes);
  Sample sample = Sample::of(decode(bytes), path.string());
  room_bytes -= sample.layouts[0].bytes();
  if (room_bytes < 0) {
    sample.inputs = [decode, path, hash] {
      const std::string again = read_file(path);
      if (content_hash(again) != hash) {
        refuse("{}: the file changed while it was in use", path.string());
      }
      return decode(again);
    };
  }
  return {{std::move(sample)}, hash};
}

// In a folder that has both, arrays count unless there are options for images.
std::vector<fs::path> list_sample_files(const fs::path& path, bool prefers_images) {
  std::error_code not_a_folder;
  std::vector<fs::path> arrays;
  std::vector<fs::path> images;
  for (const auto& entry : fs::directory_iterator(path, not_a_folder)) {
    if (entry.path().filename().string().starts_with('.')) continue;
    if (is_array_file(entry.path())) arrays.push_back(entry.path());
    if (is_image_file(entry.path())) images.push_back(entry.path());
  }
  if (not_a_folder) return {path};
  std::vector<fs::path> files =
      std::move(arrays.empty() || (prefers_images && !images.empty()) ? images : arrays);
  if (files.empty()) {
    refuse("{}: the folder has no .npz or .npy files, and no PNG or JPEG images", path.string());
  }
  std::ranges::sort(files);
  return files;
}

}  // namespace

Samples read_samples(const Graph& graph, const fs::path& path, const SampleOptions& options,
                     const Monitor& monitor) {
  const bool has_image_options = options.images != ImageOptions{};
  const std::vector<fs::path> files = list_sample_files(path, has_image_options);
  Samples all;
  std::shared_ptr<const ImageFeed> feed;
  if (is_image_file(files.front())) {
    located_at(path.string(), [&] { feed = std::make_shared<ImageFeed>(graph, options.images); });
    all.notes.push_back(feed->describe());
  } else if (has_image_options && is_array_file(files.front())) {
    refuse("{}: a mean, a std and BGR order apply to images, and these samples are arrays",
           path.string());
  }
  const auto store = std::make_shared<TensorStore>(options.held_bytes);
  auto room_bytes = static_cast<int64_t>(std::min<size_t>(options.held_bytes, INT64_MAX));
  const double share = 1 / static_cast<double>(files.size());
  for (size_t number = 0; number < files.size(); ++number) {
    const double done = share * static_cast<double>(number);
    monitor.report("Reading", done);
    const fs::path& file = files[number];
    Samples part = feed ? read_image_file(feed, file, room_bytes)
                        : read_array_file(graph, file, store, monitor.part(done, done + share));
    std::ranges::move(part.items, std::back_inserter(all.items));
    all.hash = file == path ? part.hash : content_hash(all.hash + part.hash);
  }
  return all;
}

}  // namespace assay
