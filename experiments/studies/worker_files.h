// Where the programs find what a worker needs.
#pragma once

#include <filesystem>
#include <string>

namespace assay {

/// The one named in ASSAY_PYTHON, or else the one that ./run made, or else "python3".
std::string worker_python();

/// Throws RuntimeMissing if the installation lacks it.
std::filesystem::path worker_script();

}  // namespace assay
