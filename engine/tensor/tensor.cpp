#include "assay/tensor/tensor.h"

#include <sys/mman.h>

#include <cstring>

#include "assay/core/aligned_buffer.h"
#include "engine/tensor/strided_copy.h"

namespace assay {
namespace {

struct UnreadPages {
  size_t bytes;
  void operator()(std::byte* first) const { munmap(first, bytes); }
};

}  // namespace

Tensor::Tensor(Layout layout) : layout_(std::move(layout)) {
  int64_t before = 0;
  int64_t after = size() == 0 ? 0 : 1;
  for (int axis = 0; axis < rank() && size() > 0; ++axis) {
    const int64_t reach = (layout_.extent(axis) - 1) * layout_.stride(axis);
    (reach < 0 ? before : after) += std::abs(reach);
  }
  const int64_t width = element_bytes(dtype());
  const auto storage = std::make_shared<AlignedBuffer>((before + after) * width);
  data_ = {storage, storage->data() + before * width};
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
  Tensor tensor(dtype, std::move(shape));
  std::memset(tensor.raw(), 0, tensor.layout().bytes());
  return tensor;
}

Tensor Tensor::unread(Layout layout) {
  const size_t bytes = layout.bytes() + 1;
  void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (pages == MAP_FAILED) throw std::bad_alloc();
  return {std::move(layout), {static_cast<std::byte*>(pages), UnreadPages{bytes}}};
}

bool Tensor::is_unread() const { return std::get_deleter<UnreadPages>(data_) != nullptr; }

Tensor Tensor::view(Layout layout, int64_t offset) const {
  Tensor result = *this;
  if (layout.size() > 0) result.data_ = {data_, data_.get() + offset * element_bytes(dtype())};
  result.layout_ = std::move(layout);
  return result;
}

Tensor Tensor::slice(int axis, int64_t start, int64_t count, int64_t step) const {
  Layout sliced = layout_.sliced(axis, start, count, step);
  return view(std::move(sliced), start * layout_.stride(axis));
}

Tensor Tensor::row(int64_t index) const {
  const Tensor one = slice(0, index, 1);
  return one.view(one.layout_.without_axis(0));
}

Tensor Tensor::transpose(const std::vector<int>& permutation) const {
  return view(layout_.transposed(permutation));
}

Tensor Tensor::broadcast_to(const Shape& shape) const { return view(layout_.broadcast_to(shape)); }

Tensor Tensor::reshape(const Shape& shape) const {
  if (auto layout = layout_.reshaped(shape)) return view(std::move(*layout));
  return clone().view(Layout(dtype(), shape));
}

Tensor Tensor::contiguous() const { return layout_.is_contiguous() ? *this : clone(); }

Tensor Tensor::cast(DType dtype) const {
  if (dtype == this->dtype()) return *this;
  if (is_unread()) return unread(Layout(dtype, shape()));
  Tensor result(dtype, shape());
  result.assign(*this);
  return result;
}

Tensor Tensor::clone() const {
  if (is_unread()) return unread(Layout(dtype(), shape()));
  Tensor result(dtype(), shape());
  result.assign(*this);
  return result;
}

void Tensor::assign(const Tensor& source) {
  StridedCopy(source.layout_.broadcast_to(shape()), layout_).run(source.raw(), raw());
}

void Tensor::require(DType dtype, bool contiguous) const {
  if (dtype != this->dtype()) {
    throw Error(fmt::format("a {} tensor was read as {}", kDTypeNames.name(this->dtype()),
                            kDTypeNames.name(dtype)));
  }
  if (contiguous && !layout_.is_contiguous())
    throw Error("a strided tensor was read as contiguous");
}

}  // namespace assay
