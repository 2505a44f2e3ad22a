#include "experiments/studies/runnable_model.h"

#include <fmt/format.h>

#include "assay/onnx/import.h"
#include "assay/runtimes/delegation.h"
#include "engine/formats/file.h"
#include "engine/ops/registry.h"
#include "engine/skeleton/image_feed.h"
#include "experiments/studies/worker_files.h"

namespace assay {
namespace {

void delegate_or_refuse(Graph& graph, const HostOpener& open_host) {
  std::shared_ptr<Runtime> host;
  try {
    require_runnable(graph);
  } catch (const InputError& lack) {
    host = located_at(fmt::format("{}. Another runtime could run that for it", lack.what()),
                      open_host);
  }
  delegate_placeholders(graph, host);
}

}  // namespace

Graph load_runnable_model(const std::filesystem::path& path, Provenance& provenance,
                          const std::filesystem::path& samples, const ImageOptions& images,
                          const HostOpener& open_host) {
  Graph graph = import_onnx(
      path, samples.empty() ? std::set<std::string>() : sample_array_names(samples, images));
  located_at(path.string(), [&] {
    if (open_host && has_placeholders(graph)) delegate_or_refuse(graph, open_host);
    require_runnable(graph);
  });
  provenance.inputs.push_back({"model", path.string(), graph.hash});
  return graph;
}

void require_inputs_of_plan(const GraphSummary& planned, const Graph& graph) {
  std::set<std::string> given = input_names(graph);
  for (const PortSummary& input : planned.inputs) {
    if (given.erase(input.name) > 0) continue;
    refuse("the plan was made with samples of \"{}\", and these have none", input.name);
  }
  if (given.empty()) return;
  refuse(
      "the plan was made with the default of \"{}\", and these samples give it: make a plan with "
      "them",
      *given.begin());
}

Samples load_samples(const Graph& graph, const std::filesystem::path& path,
                     const ImageOptions& images, Provenance& provenance, const Monitor& monitor,
                     const SequenceOptions& sequences) {
  Samples samples = read_samples(
      graph, path, {.images = images, .sequences = sequences, .python = worker_python()}, monitor);
  provenance.inputs.push_back({"samples", path.string(), samples.hash});
  if (!samples.preprocessor.empty()) {
    provenance.inputs.push_back(
        {"preprocessor", samples.preprocessor.string(), file_hash(samples.preprocessor)});
  }
  if (!samples.tokenizer.empty()) {
    provenance.inputs.push_back(
        {"tokenizer", samples.tokenizer.string(), file_hash(samples.tokenizer)});
  }
  return samples;
}

OptionSpec& add_model_option(OptionList& list, std::filesystem::path& model) {
  return list.input("model", model, "MODEL.onnx", "An ONNX file").positional();
}

OptionSpec& add_shape_option(OptionList& list, std::map<std::string, Shape>& shapes) {
  return list.add("shape", shapes, "Fill in an input's symbolic dimensions")
      .shown_as("NAME=1x3x224x224");
}

OptionSpec& add_samples_option(OptionList& list, std::filesystem::path& samples) {
  return list.input("samples", samples, "PATH",
                    "An .npz, .npy or .txt file, or a folder of arrays, images or sounds");
}

void fields(OptionList& list, ImageOptions& options) {
  const auto add = [&](const char* name, auto& value, const char* help) -> OptionSpec& {
    return list.add(name, value, help).needs("samples");
  };
  const auto set_size = [&options](const std::string& word) {
    const Shape sides = parse_shape(word);
    if (sides.size() > 2) refuse("give a height and a width, such as 224x224");
    options.size = {sides.front(), sides.back()};
  };
  const auto size = [&options] {
    return options.size ? Words{format_shape(Shape{options.size->height, options.size->width})}
                        : Words();
  };
  add("fit", options.fit, "How to bring images to another aspect ratio");
  list.add("image-size", "Images' height and width, for a model that leaves them open", set_size,
           size)
      .shown_as("HxW")
      .needs("samples");
  add("crop-pct", options.crop_pct,
      "With --fit crop, the share kept: 0.875 resizes to 256 for 224");
  add("pad-level", options.pad_level, "With --fit letterbox, the bars' grey, up to 255")
      .by_default("0");
  add("resample", options.resample, "How to resize images").by_default("bilinear");
  add("pixel-range", options.pixel_range, "What images' pixels run over");
  add("mean", options.mean, "Subtract this from the pixels").shown_as("X[,X,X]");
  add("std", options.std, "Then divide the pixels by this").shown_as("X[,X,X]");
  add("bgr", options.bgr, "Feed images with blue first");
  list.input("preprocessor", options.preprocessor, "FILE",
             "A preprocessor_config.json that is not beside the model")
      .needs("samples");
}

void fields(OptionList& list, SequenceOptions& options) {
  list.input("tokenizer", options.tokenizer, "FILE",
             "A tokenizer.json that is not beside the model")
      .needs("samples");
  list.add("max-tokens", options.max_tokens, "Cut lines of text to this many tokens")
      .within(1, kMostTokens)
      .by_default(fmt::format("as the tokenizer does, or {}", kUsualMaxTokens))
      .needs("samples");
  list.add("new-tokens", options.new_tokens,
           "With a key-value cache, how many tokens follow a prompt; 0 for prompts only")
      .within(0, kMostTokens)
      .by_default(std::to_string(kUsualNewTokens))
      .needs("samples");
  list.add("sample-rate", options.sample_rate_hz,
           "Resample sounds to the rate that the model takes")
      .within(kLeastSampleRate, kMostSampleRate)
      .shown_as("HZ")
      .needs("samples");
  list.add("normalize", options.normalize, "Give each sound a mean of 0 and a variance of 1")
      .needs("samples");
}

void picture_fields(Fields& f, std::vector<SamplePicture>& pictures) {
  f.add("pictures", pictures, "The first samples, if they are images", LeftOutIfEmpty,
        [](Fields& g, SamplePicture& picture) {
          g.add("name", picture.name, "Of its file");
          g.add("height", picture.size.height, "As the model got it");
          g.add("width", picture.size.width, "As the model got it");
          g.add("least", picture.least, "Of the values that the model got", NullIsInfinite);
          g.add("greatest", picture.greatest, "Of the values that the model got", NullIsInfinite);
          g.add("png", picture.png_base64, "A small copy in its natural colours, in Base64");
        });
  f.require([&] { return pictures.size() <= kShownSamples; }, "it has too many pictures");
}

}  // namespace assay
