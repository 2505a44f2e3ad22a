#include "gui/views/samples/sample_source.h"

#include <QBuffer>
#include <QDir>
#include <algorithm>
#include <set>

#include "assay/formats/file.h"
#include "assay/formats/image.h"
#include "assay/formats/npy.h"
#include "assay/onnx/import.h"
#include "assay/skeleton/input_layouts.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/tensor_picture.h"

namespace assay::gui {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> filesMatching(const QString& path, const QStringList& patterns) {
  if (!QFileInfo(path).isDir()) {
    if (!QDir::match(patterns, QFileInfo(path).fileName())) return {};
    return {toPath(path)};
  }
  std::vector<fs::path> files;
  for (const QFileInfo& file : QDir(path).entryInfoList(patterns, QDir::Files, QDir::Name)) {
    files.push_back(toPath(file.filePath()));
  }
  return files;
}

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

SamplesPreview previewImage(const SampleSource& source, const SamplesChoice& choice) {
  const ImageFeed feed(source.ports, choice.images);
  const std::string bytes = read_file(source.files.front());
  return located_at(source.files.front().string(), [&] {
    const Tensor fed = feed.decode(choice.resized(bytes));
    const std::pair<float, float> range = finiteRange(fed);
    return SamplesPreview{pluralText(std::ssize(source.files), "image") + ", the first as " +
                              shapesText({fed.layout()}) + ". " + toText(feed.describe()),
                          imageOfPixels(decode_image(bytes, 4)),
                          pictureOf(fed, range),
                          numberText(range.first) + " to " + numberText(range.second),
                          {{source.nameOf(source.ports.inputs.front()), fed.shape()}}};
  });
}

}  // namespace

SampleSource SampleSource::read(const QString& model, const QString& path) {
  const Graph graph = import_onnx(toPath(model));
  SampleSource source;
  source.ports.inputs = graph.inputs;
  for (GraphInput& input : source.ports.inputs) {
    input.value = source.ports.add_value(graph.values[input.value].name);
  }
  if (path.isEmpty()) return source;
  source.files = filesMatching(path, {"*.npz", "*.npy"});
  source.kind = source.files.empty() ? Kind::Images : Kind::Arrays;
  if (source.kind == Kind::Images) {
    source.files = filesMatching(path, {"*.png", "*.jpg", "*.jpeg"});
    if (source.files.empty()) {
      refuse("{}: samples must be an .npz, .npy, PNG or JPEG file, or a folder of them",
             path.toStdString());
    }
  } else {
    source.arrays = source.arraysIn(source.files.front());
    guessArrays(source);
  }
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

std::string SamplesChoice::resized(const std::string& bytes) const {
  if (!imageSize.isValid()) return bytes;
  QBuffer png;
  imageOfPixels(resize_image(decode_image(bytes, 4), imageSize.height(), imageSize.width()))
      .save(&png, "PNG");
  return png.data().toStdString();
}

SamplesPreview previewSamples(const SampleSource& source, const SamplesChoice& choice) {
  if (source.kind == SampleSource::Kind::Images) return previewImage(source, choice);
  if (source.kind == SampleSource::Kind::Synthetic) {
    return {"Seeded random inputs of " +
            shapesText(assume_layouts(source.ports, choice.shapes).require_all()) +
            ". Losses measured on them are only a guide."};
  }
  for (const Value& input : source.ports.values) {
    const auto chosen = choice.arrays.find(input.name);
    if (chosen == choice.arrays.end() || !chosen->second.empty()) continue;
    refuse("choose the array that feeds \"{}\"", input.name);
  }
  const Samples samples = split_samples(source.ports, choice.renamed(source.arrays), {});
  const Sample& first = samples.items.front();
  const auto files = std::ssize(source.files);
  std::map<std::string, Shape> shapes;
  for (size_t input = 0; input < first.layouts.size(); ++input) {
    shapes[source.nameOf(source.ports.inputs[input])] = first.layouts[input].shape();
  }
  return {.summary = pluralText(std::ssize(samples.items), "sample") + " of " +
                     shapesText(first.layouts) + (first.labels.empty() ? "" : ", with labels") +
                     (files == 1 ? "." : QString(", in the first of %1 files.").arg(files)),
          .shapes = shapes};
}

}  // namespace assay::gui
