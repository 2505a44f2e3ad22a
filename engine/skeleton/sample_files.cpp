#include <algorithm>
#include <memory>

#include "assay/cache/concurrent_cache.h"
#include "assay/core/parallel.h"
#include "assay/formats/file.h"
#include "assay/formats/npy.h"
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
NamedTensors decode_needed_arrays(const Graph& graph, std::string_view bytes) {
  NamedTensors others;
  NamedTensors arrays = decode_npz(bytes, [&](const std::string& name) {
    const auto is_named = [&](const GraphInput& input) {
      return graph.values[input.value].name == name;
    };
    if (name == kLabelsName || std::ranges::any_of(graph.inputs, is_named)) return true;
    others[name];
    return false;
  });
  arrays.merge(others);
  return arrays;
}

// Samples may outlive their model, and should not keep its weights alive.
Graph inputs_only(const Graph& graph) {
  Graph ports;
  ports.inputs = graph.inputs;
  for (GraphInput& input : ports.inputs)
    input.value = ports.add_value(graph.values[input.value].name);
  return ports;
}

// Reads the sample files of one model, keeping the latest few.
class SampleReader {
 public:
  SampleReader(const Graph& graph, std::optional<ImageFeed> images)
      : graph_(inputs_only(graph)),
        images_(std::move(images)),
        // Each thread goes through its own run of samples, file by file.
        latest_(CacheLimit{.entries = static_cast<size_t>(available_threads())}) {}

  Samples read(const fs::path& path) const {
    const std::string bytes = read_file(path);
    Samples samples = located_at(path.string(), [&] { return decode(path, bytes); });
    samples.hash = content_hash(bytes);
    return samples;
  }

  std::vector<Tensor> read_again(const fs::path& path, const std::string& hash, size_t index) {
    const auto samples = latest_.get_or_build(path.string(), [&] { return read(path); });
    if (samples->hash != hash) refuse("{}: the file changed while it was in use", path.string());
    return samples->items[index].inputs();
  }

 private:
  Samples decode(const fs::path& path, std::string_view bytes) const {
    if (images_) return {{Sample::of({images_->decode(bytes)}, path.string())}};
    if (!is_array_file(path)) {
      refuse("samples must be an .npz, .npy, PNG or JPEG file, or a folder of them");
    }
    NamedTensors arrays;
    if (extension_of(path) == ".npz") {
      arrays = decode_needed_arrays(graph_, bytes);
    } else if (graph_.inputs.size() == 1) {
      arrays[graph_.values[0].name] = decode_npy(bytes);
    } else {
      refuse("an .npy holds one array, and the model takes {}: use an .npz",
             quoted_input_names(graph_));
    }
    return split_samples(graph_, arrays, path.string());
  }

  Graph graph_;
  std::optional<ImageFeed> images_;
  ConcurrentCache<std::string, Samples> latest_;
};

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

size_t input_bytes(const Samples& samples) {
  size_t bytes = 0;
  for (const Sample& sample : samples.items) {
    for (const Layout& layout : sample.layouts) bytes += layout.bytes();
  }
  return bytes;
}

}  // namespace

Samples read_samples(const Graph& graph, const fs::path& path, const SampleOptions& options,
                     const Monitor& monitor) {
  const bool has_image_options = options.images != ImageOptions{};
  const std::vector<fs::path> files = list_sample_files(path, has_image_options);
  Samples all;
  std::optional<ImageFeed> feed;
  if (is_image_file(files.front())) {
    located_at(path.string(), [&] { feed.emplace(graph, options.images); });
    all.notes.push_back(feed->describe());
  } else if (has_image_options && is_array_file(files.front())) {
    refuse("{}: a mean, a std and BGR order apply to images, and these samples are arrays",
           path.string());
  }
  const auto reader = std::make_shared<SampleReader>(graph, std::move(feed));
  size_t bytes = 0;
  for (size_t number = 0; number < files.size(); ++number) {
    monitor.report("Reading", static_cast<double>(number) / static_cast<double>(files.size()));
    const fs::path& file = files[number];
    Samples part = reader->read(file);
    bytes += input_bytes(part);
    const bool held = bytes <= options.held_bytes || files.size() == 1;
    for (size_t index = 0; !held && index < part.items.size(); ++index) {
      part.items[index].inputs = [reader, file, hash = part.hash, index] {
        return reader->read_again(file, hash, index);
      };
    }
    std::ranges::move(part.items, std::back_inserter(all.items));
    all.hash = file == path ? part.hash : content_hash(all.hash + part.hash);
  }
  return all;
}

}  // namespace assay
