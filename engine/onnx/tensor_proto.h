#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "assay/graph/attributes.h"
#include "assay/tensor/tensor.h"

namespace onnx {
class AttributeProto;
class TensorProto;
}  // namespace onnx

namespace assay {

/// Where a tensor's bytes are, in the model's words.
struct ExternalRange {
  std::string location;
  std::string offset;  ///< Empty for 0.
  std::string length;  ///< Empty for what the tensor needs.
};

/// The files beside one model that hold its weights.
class ExternalData {
 public:
  /// With an empty path, as for a model that came from no file, every read is refused.
  explicit ExternalData(std::filesystem::path model = {}) : model_(std::move(model)) {}

  /// Throws InputError, before allocating, unless the range has the layout's size and lies in a
  /// regular file that is inside the model's folder once links and ".." are followed.
  /// `convert` is applied once to each range, which `kind` tells apart from other readings of it. A
  /// range that is read again keeps its first shape.
  Tensor read(const ExternalRange& range, const Layout& layout, int kind,
              const std::function<Tensor(const Tensor&)>& convert);

  /// Of all that was read, in order. Empty if nothing was.
  const std::string& hash() const { return hash_; }

 private:
  struct File {
    std::filesystem::path path;
    uintmax_t size = 0;
    uintmax_t bytes_read = 0;
  };

  File& file_at(const std::string& location);

  std::filesystem::path model_;
  std::map<std::filesystem::path, File> files_;  // By resolved path.
  std::map<std::string, File*> locations_;
  std::map<std::tuple<const File*, uintmax_t, int64_t, int>, Tensor> tensors_;
  std::string hash_;
};

/// A narrow type becomes the one that holds it. Throws InputError if the data does not fill the
/// shape, before allocating.
Tensor decode_tensor(const onnx::TensorProto& proto, ExternalData& external);

/// Has a tensor hold its data itself, if another file does.
void move_data_in(onnx::TensorProto& proto, ExternalData& external);

/// Fills in all but the name.
void encode_tensor(const Tensor& tensor, onnx::TensorProto& proto);

/// Fills in all but the name, which must be set already.
void encode_attribute(const Attribute& attribute, onnx::AttributeProto& proto);

}  // namespace assay
