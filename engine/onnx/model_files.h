#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "assay/formats/byte_stream.h"
#include "assay/graph/graph.h"

namespace onnx {
class ModelProto;
class TensorProto;
}  // namespace onnx

namespace assay {

/// Protocol Buffers count a message's bytes in an int.
inline constexpr int64_t kMaxOnnxBytes = INT32_MAX;

/// A tensor of this many bytes is weights, and not a shape or a setting.
inline constexpr int64_t kLargeTensorBytes = int64_t{1} << 16;

/// The bytes of one model: its own file, and those beside it that hold external data. Large tensors
/// stay where they are until they are asked for, so that a model is never in memory twice.
///
/// They are then read and not mapped. Exporters overwrite a file in place, which would change the
/// weights of a session that had mapped it, or end its process.
class ModelFiles {
 public:
  struct File {
    std::filesystem::path path{};
    const std::string* bytes = nullptr;  ///< In place of a path.
    uint64_t size = 0;
    uint64_t claimed_bytes = 0;
  };

  /// Where a tensor's bytes are.
  struct Range {
    const File* file = nullptr;
    uint64_t offset = 0;
    uint64_t size = 0;

    ByteStream stream() const;
    auto operator<=>(const Range&) const = default;
  };

  /// An `origin` with a hash has been read before, and what has changed since is refused.
  explicit ModelFiles(GraphOrigin origin = {});

  /// As parse_model(), but it leaves large tensors in the file.
  void parse(onnx::ModelProto& model);
  /// The model's own file, whole.
  std::string read_model() const;

  /// Whether its bytes are in a file, and not in the message.
  static bool is_in_file(const onnx::TensorProto& tensor);
  /// Throws InputError unless those have the size of `stored`, and lie in a regular file that is
  /// inside the model's folder once links and ".." are followed.
  Range locate(const onnx::TensorProto& tensor, const Layout& stored);
  /// The same by the length that it states, for a type whose size Assay does not know.
  Range locate(const onnx::TensorProto& tensor);
  /// Calls `make` once for each range and `kind` of reading it.
  Tensor shared(const Range& range, int kind, const std::function<Tensor()>& make);
  /// Counts what is about to be read. Throws InputError once that is more than the memory.
  void reserve_memory(int64_t bytes);

  /// With all that has been learnt of the files.
  const GraphOrigin& origin() const { return origin_; }
  /// Of the model's own file and the external ranges that were shared(), in order.
  std::string hash() const;

 private:
  File& data_file(const std::string& location);
  void require_unchanged(bool is_unchanged) const;

  GraphOrigin origin_;
  bool is_known_;
  File own_;
  std::map<std::filesystem::path, File> files_;  // By resolved path.
  std::map<std::string, File*> locations_;
  std::map<std::pair<Range, int>, Tensor> tensors_;
  std::set<std::pair<Range, int>> claimed_;
  std::vector<Range> external_;
  size_t reserved_bytes_ = 0;
};

/// Throws InputError unless the bytes are a whole model. Its own functions are inlined.
void parse_model(std::string_view bytes, onnx::ModelProto& model);

}  // namespace assay
