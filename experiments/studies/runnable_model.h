#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "assay/graph/graph.h"
#include "assay/graph/graph_summary.h"
#include "assay/skeleton/samples.h"
#include "experiments/studies/provenance.h"

namespace assay {

/// Imports a model that is about to be run, and records it among the provenance's inputs. Throws
/// an InputError that names the file and every missing operator. An input that has a default
/// takes the array of its name in `samples`, if they have one.
Graph load_runnable_model(const std::filesystem::path& path, Provenance& provenance,
                          const std::filesystem::path& samples = {},
                          const ImageOptions& images = {});

/// A plan may have folded a default into its weights, and its ranges suit only the inputs that it
/// was made with. So this throws InputError unless the samples give just those.
void require_inputs_of_plan(const GraphSummary& planned, const Graph& graph);

/// Reads values of --shape, such as "image=1x3x224x224".
std::map<std::string, Shape> parse_shapes(const std::vector<std::string>& flags);

/// As the --shape flag takes them, for a result's provenance.
std::string format_shapes(const std::map<std::string, Shape>& shapes);

/// Reads samples for the model, and records them, any options for images, and any config that those
/// followed.
Samples load_samples(const Graph& graph, const std::filesystem::path& path,
                     const ImageOptions& images, Provenance& provenance, const Monitor& monitor);

}  // namespace assay
