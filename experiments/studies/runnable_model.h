#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "assay/graph/graph.h"
#include "experiments/studies/provenance.h"

namespace assay {

/// Imports a model that is about to be run, and records it among the provenance's inputs. Throws
/// an InputError that names the file and every missing operator.
Graph load_runnable_model(const std::filesystem::path& path, Provenance& provenance);

/// As the --shape flag takes them, for a result's provenance.
std::string format_shapes(const std::map<std::string, Shape>& shapes);

}  // namespace assay
