// Start here. This folder is the module assay._native, and assay/ is the package around it. The
// module knows studies only by their list. generate.py turns that list into Python functions and
// classes, and the package turns what Python programs hold into words and files.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include "assay/tensor/tensor.h"

namespace assay::python {

namespace py = pybind11;

/// A view of `array`, if that is a contiguous array of `dtype`. It is only to be read, and the last
/// of its copies must end with the GIL held. A skeleton does no more with its inputs.
std::optional<Tensor> tensor_from(py::handle array, DType dtype);

/// Makes NumPy arrays. It holds Python objects, so all its use needs the GIL.
class ArrayMaker {
 public:
  ArrayMaker();

  /// `tensor` is contiguous, and nothing else may use its elements.
  py::object array_from(Tensor tensor) const;

 private:
  py::object empty_;
  py::object asarray_;
  std::map<DType, py::object> dtypes_;
};

/// Tensor, which numpy.asarray() views without a copy.
void bind_tensors(py::module_& module);

/// What InferenceSession is made of.
void bind_engine(py::module_& module);

/// The list of studies, running them, and their results.
void bind_studies(py::module_& module);

}  // namespace assay::python
