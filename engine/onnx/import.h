#pragma once

#include <filesystem>
#include <string_view>

#include "assay/graph/graph.h"

namespace assay {

/// Those of subgraphs included.
inline constexpr int64_t kMaxNodes = 1'000'000;
/// How many subgraphs may lie one inside another.
inline constexpr int kMaxGraphNesting = 64;

/// Reads an ONNX model, with every node in its modern form. What Assay cannot run loads as a
/// placeholder. Throws InputError for anything that is not a whole, well-formed model.
Graph decode_onnx(std::string_view bytes);

/// The same from a file, which any error names. Its weights may be in other files of its folder.
Graph import_onnx(const std::filesystem::path& path);

}  // namespace assay
