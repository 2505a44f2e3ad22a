// A model and its samples, as the studies that run one take them.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"
#include "assay/runtimes/runtime.h"
#include "assay/skeleton/samples.h"
#include "engine/skeleton/image_feed.h"
#include "experiments/studies/provenance.h"

namespace assay {

using HostOpener = std::function<std::shared_ptr<Runtime>()>;

/// Imports a model that is about to be run, and records it among the provenance's inputs. Throws
/// an InputError that names the file and every missing operator. An input that has a default
/// takes the array of its name in `samples`, if they have one. If there is an `open_host`, the
/// worker that it gives runs the nodes that Assay cannot.
Graph load_runnable_model(const std::filesystem::path& path, Provenance& provenance,
                          const std::filesystem::path& samples = {},
                          const ImageOptions& images = {}, const HostOpener& open_host = {});

/// A plan may have folded a default into its weights, and its ranges suit only the inputs that it
/// was made with. So this throws InputError unless the samples give just those.
void require_inputs_of_plan(const GraphSummary& planned, const Graph& graph);

/// Reads samples for the model, and records them and any config or tokenizer that they followed.
Samples load_samples(const Graph& graph, const std::filesystem::path& path,
                     const ImageOptions& images, Provenance& provenance, const Monitor& monitor,
                     const SequenceOptions& sequences = {});

inline const auto& names_of(ImageFit /*value*/) { return kImageFitNames; }
inline const auto& names_of(PixelRange /*value*/) { return kPixelRangeNames; }
inline const auto& names_of(Resample /*value*/) { return kResampleNames; }

OptionSpec& add_model_option(OptionList& list, std::filesystem::path& model);
OptionSpec& add_shape_option(OptionList& list, std::map<std::string, Shape>& shapes);
OptionSpec& add_samples_option(OptionList& list, std::filesystem::path& samples);

/// The options that prepare images. They need "samples".
void fields(OptionList& list, ImageOptions& options);
/// The same for text and sounds.
void fields(OptionList& list, SequenceOptions& options);

/// They are in the JSON itself, so that a report needs no other file to show them.
void picture_fields(Fields& f, std::vector<SamplePicture>& pictures);

}  // namespace assay
