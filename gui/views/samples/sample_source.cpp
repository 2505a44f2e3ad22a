#include "gui/views/samples/sample_source.h"

#include <QDateTime>
#include <QDirIterator>
#include <QRegularExpression>
#include <QTemporaryDir>
#include <algorithm>
#include <set>

#include "assay/formats/image.h"
#include "assay/onnx/import.h"
#include "assay/tuning/tuning_store.h"
#include "engine/formats/file.h"
#include "engine/formats/npy.h"
#include "engine/skeleton/image_feed.h"
#include "engine/skeleton/input_layouts.h"
#include "engine/skeleton/token_feed.h"
#include "engine/skeleton/token_samples.h"
#include "experiments/studies/worker_files.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

namespace fs = std::filesystem;

bool fits(const SampleSource& source, const GraphInput& input, const Tensor& array) {
  Graph alone = source.ports;
  alone.inputs = {input};
  try {
    return !split_samples(alone, {{source.nameOf(input), array}}, {}).items.empty();
  } catch (const InputError&) {
    return false;
  }
}

void guessArrays(SampleSource& source) {
  std::set<std::string> taken{kLabelsName};
  for (const Value& input : source.ports.values) taken.insert(input.name);
  for (const std::string& name : taken) {
    if (source.arrays.contains(name)) source.likelyArrays[name] = name;
  }
  for (const GraphInput& input : source.ports.inputs) {
    if (source.optional.contains(source.nameOf(input))) continue;
    for (const auto& [name, array] : source.arrays) {
      if (source.likelyArrays.contains(source.nameOf(input))) break;
      if (taken.contains(name) || !fits(source, input, array)) continue;
      source.likelyArrays[source.nameOf(input)] = name;
      taken.insert(name);
    }
  }
}

QImage imageOfPixels(const Tensor& rgba) {
  return QImage(rgba.data<uint8_t>(), static_cast<int>(rgba.shape()[1]),
                static_cast<int>(rgba.shape()[0]), QImage::Format_RGBA8888)
      .copy();
}

QString shapesText(const std::vector<Layout>& layouts) {
  QStringList shapes;
  for (const Layout& layout : layouts) {
    shapes << shapeText(layout.shape());
  }
  return shapes.join(", ");
}

SamplesPreview previewImages(const SampleSource& source, const SamplesChoice& choice) {
  const ImageFeed feed(source.ports, choice.images);
  SamplesPreview preview;
  for (const fs::path& file :
       std::span(source.files).first(std::min(source.files.size(), kShownSamples))) {
    const std::string bytes = read_image_bytes(file);
    const Tensor pixels = located_at(file.string(), [&] { return feed.pixels(bytes); });
    preview.pictures.push_back(feed.picture_of(pixels, file.filename().string()));
    if (preview.pictures.size() > 1) continue;
    const Layout fed = feed.input_of(pixels).layout();
    preview.summary = pluralText(std::ssize(source.files), "image") + ", the first as " +
                      shapesText({fed}) + ". " + toText(feed.describe());
    preview.original = imageOfPixels(decode_image(bytes, 4));
    preview.shapes = {{source.nameOf(source.ports.inputs.front()), fed.shape()}};
  }
  return preview;
}

SamplesPreview previewText(const SampleSource& source, const SamplesChoice& choice) {
  const Passages passages =
      read_passages(source.ports, source.files.front(),
                    {.sequences = choice.sequences, .python = worker_python()}, {});
  SamplesPreview preview{pluralText(std::ssize(passages.items), "sample") + ". " +
                         toText(passages.about.notes.front())};
  const TokenFeed feed(source.ports);
  const Tokens& first = passages.items.front().tokens;
  const int64_t length = std::ssize(first.ids);
  const std::vector<Tensor> inputs =
      feed.inputs_of(first, 0, std::min(length, feed.fixed_length().value_or(length)));
  for (size_t input = 0; input < inputs.size(); ++input) {
    preview.shapes[source.nameOf(source.ports.inputs[input])] = inputs[input].shape();
  }
  return preview;
}

SamplesPreview previewSounds(const SampleSource& source, const SamplesChoice& choice) {
  const Samples samples = read_samples(source.ports, source.files.front(),
                                       {.images = choice.images, .sequences = choice.sequences});
  const std::vector<Layout>& layouts = samples.items.front().layouts;
  SamplesPreview preview{pluralText(std::ssize(source.files), "sound") + ", the first as " +
                         shapesText(layouts) + ". " + toText(samples.notes.front())};
  for (size_t input = 0; input < layouts.size(); ++input) {
    preview.shapes[source.nameOf(source.ports.inputs[input])] = layouts[input].shape();
  }
  return preview;
}

SampleSource::Kind kindOfSamples(const fs::path& file) {
  if (is_image_file(file)) return SampleSource::Kind::Images;
  if (is_sound_file(file)) return SampleSource::Kind::Sounds;
  return is_text_file(file) ? SampleSource::Kind::Text : SampleSource::Kind::Arrays;
}

void takePorts(const Graph& graph, SampleSource& source) {
  source.ports = {};
  source.ports.origin = graph.origin;
  source.ports.inputs = graph.inputs;
  for (GraphInput& input : source.ports.inputs) {
    const Value& value = graph.values[input.value];
    if (value.is_default) source.optional.insert(value.name);
    input.value = source.ports.add_value(value.name);
  }
}

// The names that arrays have, and those of the defaults that they could replace under another name.
std::set<std::string> namesToOffer(const Graph& graph, const NamedTensors& arrays) {
  const std::set<std::string> required = input_names(graph);
  std::set<std::string> names;
  for (const auto& [name, array] : arrays) {
    if (name == kLabelsName || required.contains(name)) continue;
    for (const Value& value : graph.values) {
      if (value.constant && (value.name == name || could_replace_default(array.shape(), value))) {
        names.insert(value.name);
      }
    }
  }
  return names;
}

QString unusedText(const SampleSource& source, const SamplesChoice& choice) {
  std::set<std::string> used = input_names(source.ports);
  used.insert(kLabelsName);
  if (!choice.arrays.empty()) used.clear();
  for (const auto& entry : choice.arrays) used.insert(entry.second);
  QStringList unused;
  for (const auto& entry : source.arrays) {
    if (!used.contains(entry.first)) unused << toText(entry.first);
  }
  return unused.isEmpty() ? QString() : " Not used: " + unused.join(", ") + '.';
}

constexpr qint64 kOldestDraftSeconds = 86'400;  // No window is still writing one this old.

/// Returns a hash of what it has written.
std::string writeCopy(const SampleSource& source, const SamplesChoice& choice,
                      const fs::path& folder, const Monitor& monitor) {
  std::string hash = folder.filename().string();
  for (const auto& [input, array] : choice.arrays) hash += fmt::format(" {}={}", input, array);
  for (size_t index = 0; index < source.files.size(); ++index) {
    monitor.report("Preparing",
                   static_cast<double>(index) / static_cast<double>(source.files.size()));
    const fs::path& file = source.files[index];
    const std::string bytes = read_file(file);
    hash =
        content_hash(fmt::format("{} {} {}", hash, file.filename().string(), content_hash(bytes)));
    fs::path copy = folder / file.filename();
    // "a.npy" and "a.npz" must not become one file.
    if (extension_of(file) != ".npz") copy.concat(".npz");
    const NamedTensors arrays = source.arraysIn(file);
    write_npz(copy, located_at(file.string(), [&] { return choice.renamed(arrays); }));
  }
  return hash.substr(hash.find(':') + 1);
}

uintmax_t bytesUnder(const QString& folder) {
  uintmax_t bytes = 0;
  for (QDirIterator files(folder, QDir::Files, QDirIterator::Subdirectories); files.hasNext();) {
    bytes += files.nextFileInfo().size();
  }
  return bytes;
}

/// Touches only folders that have the names of copies and drafts.
void deleteOldCopies(const QDir& home, const QString& newest, uintmax_t mostBytes) {
  static const QRegularExpression copyName("^[0-9a-f]{32}$");
  static const QRegularExpression draftName("^draft[A-Za-z]{6}$");
  uintmax_t bytes = bytesUnder(home.filePath(newest));
  for (const QFileInfo& entry : home.entryInfoList(QDir::Dirs | QDir::NoSymLinks, QDir::Time)) {
    bool stale = draftName.match(entry.fileName()).hasMatch() &&
                 entry.lastModified().secsTo(QDateTime::currentDateTime()) > kOldestDraftSeconds;
    if (entry.fileName() != newest && copyName.match(entry.fileName()).hasMatch()) {
      bytes += bytesUnder(entry.filePath());
      stale = bytes > mostBytes;
    }
    if (stale) QDir(entry.filePath()).removeRecursively();
  }
}

}  // namespace

SampleSource SampleSource::read(const QString& model, const QString& path,
                                const ImageOptions& images) {
  const Graph graph = outline_onnx(toPath(model));
  SampleSource source;
  takePorts(graph, source);
  if (path.isEmpty()) return source;
  source.files = list_sample_files(toPath(path), images);
  source.kind = kindOfSamples(source.files.front());
  if (source.kind == Kind::Text) {
    for (const ValueId output : graph.outputs) {
      source.ports.outputs.push_back(source.ports.add_value(graph.values[output].name));
    }
  }
  if (source.kind != Kind::Arrays) return source;
  if (const auto given = inputs_without_cache(graph, sample_array_names(toPath(path), images))) {
    takePorts(*given, source);
    source.lacksCache = true;
  }
  source.arrays = source.arraysIn(source.files.front());
  if (const auto names = namesToOffer(graph, source.arrays); !names.empty() && !source.lacksCache) {
    takePorts(outline_onnx(toPath(model), names), source);
  }
  guessArrays(source);
  return source;
}

NamedTensors SampleSource::arraysIn(const fs::path& file) const {
  if (extension_of(file) == ".npy") {
    if (ports.inputs.size() != 1) {
      refuse("{}: an .npy holds one array, and the model takes {}: use an .npz", file.string(),
             quoted_input_names(ports));
    }
    return {{nameOf(ports.inputs.front()), read_npy(file)}};
  }
  if (extension_of(file) != ".npz") {
    refuse(
        "{}: samples must be an .npz, .npy, PNG, JPEG, WAV or FLAC file, a folder of them, or a "
        ".txt file",
        file.string());
  }
  const std::string bytes = read_file(file);
  std::vector<std::string> names;
  located_at(file.string(), [&] {
    decode_npz(bytes, [&](const std::string& name) {
      names.push_back(name);
      return false;
    });
  });
  NamedTensors read;
  std::string problem = "there are no arrays in it";
  for (const std::string& wanted : names) {
    try {
      read.merge(decode_npz(bytes, [&](const std::string& name) { return name == wanted; }));
    } catch (const InputError& error) {
      problem = error.what();
    }
  }
  if (read.empty()) refuse("{}: {}", file.string(), problem);
  return read;
}

NamedTensors SamplesChoice::renamed(const NamedTensors& stored) const {
  if (arrays.empty()) return stored;
  NamedTensors fed;
  for (const auto& [input, name] : arrays) {
    if (name.empty()) continue;
    if (!stored.contains(name)) refuse("there is no array named \"{}\"", name);
    fed[input] = stored.at(name);
  }
  return fed;
}

SamplesPreview previewSamples(const SampleSource& source, const SamplesChoice& choice) {
  if (source.kind == SampleSource::Kind::Images) return previewImages(source, choice);
  if (source.kind == SampleSource::Kind::Text) return previewText(source, choice);
  if (source.kind == SampleSource::Kind::Sounds) return previewSounds(source, choice);
  if (source.kind == SampleSource::Kind::Synthetic) {
    return {"Seeded random inputs of " +
            shapesText(assume_layouts(source.ports, choice.shapes).require_all()) +
            ". Losses measured on them are only a guide."};
  }
  Graph fed = source.ports;
  std::erase_if(fed.inputs, [&](const GraphInput& input) {
    const std::string& name = source.nameOf(input);
    const auto chosen = choice.arrays.find(name);
    if (chosen == choice.arrays.end() || !chosen->second.empty()) return false;
    if (!source.optional.contains(name)) refuse("choose the array that feeds \"{}\"", name);
    return true;
  });
  const Samples samples = split_samples(fed, choice.renamed(source.arrays), {});
  const Sample& first = samples.items.front();
  const auto files = std::ssize(source.files);
  std::map<std::string, Shape> shapes;
  for (size_t input = 0; input < first.layouts.size(); ++input) {
    const std::string& name = source.nameOf(fed.inputs[input]);
    if (source.optional.contains(name) || source.lacksCache) continue;
    shapes[name] = first.layouts[input].shape();
  }
  return {.summary = pluralText(std::ssize(samples.items), "sample") + " of " +
                     shapesText(first.layouts) + (first.labels.empty() ? "" : ", with labels") +
                     (files == 1 ? "." : QString(", in the first of %1 files.").arg(files)) +
                     unusedText(source, choice),
          .shapes = shapes};
}

QString prepareSamples(const SampleSource& source, const SamplesChoice& choice,
                       const Monitor& monitor, uintmax_t mostBytes) {
  if (choice.arrays.empty()) return {};
  if (default_tuning_file().empty()) refuse("there is no cache folder: set ASSAY_CACHE_DIR");
  const fs::path home = absolute(default_tuning_file()).parent_path() / "samples";
  create_directories(home);
  // The copy gets its name, a hash of what it holds, only once it is whole.
  const QTemporaryDir draft(toText((home / "draft").string()));
  if (!draft.isValid()) refuse("{}: {}", home.string(), draft.errorString().toStdString());
  const fs::path name =
      toPath(QFileInfo(QDir::cleanPath(choice.path)).completeBaseName() + "-prepared");
  const fs::path folder = toPath(draft.path()) / name;
  create_directory(folder);
  const std::string hash = writeCopy(source, choice, folder, monitor);

  const fs::path whole = home / hash / name;
  create_directories(whole.parent_path());
  if (!exists(whole)) rename(folder, whole);
  last_write_time(whole.parent_path(), fs::file_time_type::clock::now());
  deleteOldCopies(toText(home.string()), toText(hash), mostBytes);
  return toText(whole.string());
}

}  // namespace assay::gui
