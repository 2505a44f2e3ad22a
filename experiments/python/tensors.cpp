// Arrays cross by Python's buffer protocol, so the module depends on no version of NumPy.

#include <cstring>

#include "experiments/python/module.h"

namespace assay::python {
namespace {

// As the struct module and NumPy spell them, where a long has 64 bits.
static_assert(sizeof(long) == sizeof(int64_t));
constexpr std::pair<DType, char> kElementCodes[] = {
    {DType::Float32, 'f'}, {DType::Float64, 'd'}, {DType::Int8, 'b'},   {DType::Int16, 'h'},
    {DType::Int32, 'i'},   {DType::Int64, 'l'},   {DType::Int64, 'q'},  {DType::UInt8, 'B'},
    {DType::UInt16, 'H'},  {DType::UInt32, 'I'},  {DType::UInt64, 'L'}, {DType::UInt64, 'Q'},
    {DType::Bool, '?'}};
using ElementCode = std::pair<DType, char>;

// Up to this size, a copy is quicker than the objects that a view needs.
constexpr int64_t kMostCopiedBytes = 16 << 10;

py::buffer_info buffer_of(Tensor& tensor) {
  const int64_t width = element_bytes(tensor.dtype());
  Shape strides = tensor.layout().strides();
  for (int64_t& stride : strides) stride *= width;
  const char code = std::ranges::find(kElementCodes, tensor.dtype(), &ElementCode::first)->second;
  return {tensor.raw(), width, std::string(1, code), tensor.rank(), tensor.shape(), strides};
}

// Null, with Python's error set, if the object has no such buffer.
std::shared_ptr<Py_buffer> buffer_from(py::handle array, int flags) {
  struct Held {
    ~Held() { PyBuffer_Release(&view); }
    Py_buffer view{};
  };
  const auto held = std::make_shared<Held>();
  if (PyObject_GetBuffer(array.ptr(), &held->view, flags) != 0) return nullptr;
  return {held, &held->view};
}

}  // namespace

std::optional<Tensor> tensor_from(py::handle array, DType dtype) {
  const std::shared_ptr<Py_buffer> view = buffer_from(array, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT);
  if (!view) PyErr_Clear();
  if (!view || std::ranges::count(kElementCodes, ElementCode(dtype, view->format[0])) == 0) {
    return std::nullopt;
  }
  Tensor tensor(Layout(dtype, Shape(view->shape, view->shape + view->ndim)),
                {view, static_cast<std::byte*>(view->buf)});
  if (reinterpret_cast<uintptr_t>(view->buf) % element_bytes(dtype) == 0) return tensor;
  Tensor aligned(tensor.layout());
  std::memcpy(aligned.raw(), view->buf, view->len);
  return aligned;
}

ArrayMaker::ArrayMaker() {
  const py::module_ numpy = py::module_::import("numpy");
  empty_ = numpy.attr("empty");
  asarray_ = numpy.attr("asarray");
  for (const auto& [dtype, name] : kDTypeNames.entries) dtypes_[dtype] = numpy.attr("dtype")(name);
}

py::object ArrayMaker::array_from(Tensor tensor) const {
  if (tensor.layout().bytes() > kMostCopiedBytes) return asarray_(std::move(tensor));
  const py::tuple shape(tensor.rank());
  for (int axis = 0; axis < tensor.rank(); ++axis) shape[axis] = tensor.shape()[axis];
  py::object array = empty_(shape, dtypes_.at(tensor.dtype()));
  const std::shared_ptr<Py_buffer> view = buffer_from(array, PyBUF_WRITABLE);
  if (!view) throw py::error_already_set();
  std::memcpy(view->buf, tensor.raw(), view->len);
  return array;
}

void bind_tensors(py::module_& module) {
  py::class_<Tensor>(module, "Tensor", py::buffer_protocol()).def_buffer(buffer_of);
}

}  // namespace assay::python
