#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "assay/graph/graph.h"

namespace assay {

/// Those of subgraphs included.
inline constexpr int64_t kMaxNodes = 1'000'000;
/// How many subgraphs may lie one inside another.
inline constexpr int kMaxGraphNesting = 64;

/// Reads an ONNX model, with every node in its modern form. What Assay cannot run loads as a
/// placeholder. Throws InputError for anything that is not a whole, well-formed model.
///
/// An initializer that the file also lists as an input is that input's default, and loads as a
/// constant. If `given` has its name, it loads as one of the graph's inputs. Other names in `given`
/// have no effect.
Graph decode_onnx(std::string_view bytes, const std::set<std::string>& given = {});

/// The same from a file, which any error names. Its weights may be in other files of its folder.
Graph import_onnx(const std::filesystem::path& path, const std::set<std::string>& given = {});

/// The same, but large weights are left in their files, as Tensor::unread(). That is enough to
/// list or draw a model of any size, in little memory, and not to run it.
Graph outline_onnx(const std::filesystem::path& path, const std::set<std::string>& given = {});

/// What a model's files hold, in memory.
struct OnnxFiles {
  std::shared_ptr<const std::string> model;
  std::shared_ptr<const std::string> data{};  ///< Null unless it has external data.
  std::string data_name{};                    ///< What the model calls that file.

  int64_t bytes() const { return std::ssize(*model) + (data ? std::ssize(*data) : 0); }
};

Graph decode_onnx_files(const OnnxFiles& files, const std::set<std::string>& given = {});

/// Those of the graph's inputs: as `given`, they load an export with the inputs of its original.
std::set<std::string> input_names(const Graph& graph);

/// The initializers of an imported model and then its Constant nodes, those of subgraphs included.
/// Each has a `constant`, or else a `problem` that says why Assay cannot hold it.
std::vector<Value> stored_weights(const Graph& graph);

}  // namespace assay
