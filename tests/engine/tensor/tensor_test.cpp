#include "assay/tensor/tensor.h"

#include <cmath>
#include <numeric>
#include <random>

#include "assay/core/aligned_buffer.h"
#include "engine/tensor/strided_copy.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using Floats = std::vector<float>;

namespace {

// Reads each element through its strides, one index at a time.
Floats walk(const Tensor& tensor) {
  Floats values;
  for (int64_t flat = 0; flat < tensor.size(); ++flat) {
    int64_t rest = flat;
    int64_t offset = 0;
    for (int axis = tensor.rank() - 1; axis >= 0; rest /= tensor.shape()[axis--]) {
      offset += rest % tensor.shape()[axis] * tensor.layout().stride(axis);
    }
    values.push_back(tensor.data<float>()[offset]);
  }
  return values;
}

Tensor random_view(std::mt19937& random) {
  Shape shape(1 + random() % 4);
  for (int64_t& extent : shape) extent = 1 + random() % 6;
  std::vector<int> order(shape.size());
  std::iota(order.begin(), order.end(), 0);
  std::shuffle(order.begin(), order.end(), random);
  const Tensor view = test::counting_tensor(shape).transpose(order);
  const int axis = static_cast<int>(random() % shape.size());
  const int64_t extent = view.shape()[axis];
  if (random() % 3 == 0) return view.slice(axis, extent - 1, extent, -1);
  return random() % 2 == 0 ? view.slice(axis, 0, (extent + 1) / 2, 2) : view;
}

Shape random_factors(int64_t size, std::mt19937& random) {
  Shape shape;
  for (int i = 0; i < 4; ++i) {
    shape.push_back(std::gcd(size, static_cast<int64_t>(1 + random() % 12)));
    size /= shape.back();
  }
  shape.push_back(size);
  return shape;
}

}  // namespace

class TensorTest : public QObject {
  Q_OBJECT

 private slots:
  void transposing_copies_move_every_element_and_nothing_else() {
    for (const int64_t rows : {2, 3, 4, 7, 33}) {
      for (const int64_t columns : {1, 4, 5, 8, 6001}) {
        const Tensor turned = test::counting_tensor({rows, columns}).transpose({1, 0});
        Tensor target = Tensor::from_scalar(-1.0F, {rows * columns + 1});
        StridedCopy(turned.layout(), Layout(DType::Float32, turned.shape()), 3)
            .run(turned.raw(), target.raw());
        std::vector<int64_t> expected(target.size(), -1);
        for (int64_t i = 0; i < rows * columns; ++i) expected[i] = i % rows * columns + i / rows;
        QCOMPARE(target.to_vector<int64_t>(), expected);
      }
    }
  }

  void threads_share_the_conversion_of_one_long_row() {
    const Tensor source = test::counting_tensor({50'001});
    Tensor target = Tensor::zeros(DType::Int32, source.shape());
    StridedCopy(source.layout(), target.layout(), 3).run(source.raw(), target.raw());
    QCOMPARE(target.to_vector<float>(), source.to_vector<float>());
  }

  void storage_is_aligned() {
    QCOMPARE(reinterpret_cast<uintptr_t>(Tensor(DType::Int8, {3}).raw()) % kAlignment, 0U);
  }

  void views_share_the_elements() {
    Tensor tensor = test::counting_tensor({2, 3});
    const Tensor column = tensor.transpose({1, 0}).row(2).broadcast_to({2, 2});
    tensor.values<float>()[5] = 50;
    QCOMPARE(column.to_vector<float>(), (Floats{2, 50, 2, 50}));
  }

  void copies_and_reshapes_of_any_view_keep_row_major_order() {
    std::mt19937 random(1);
    for (int trial = 0; trial < 2000; ++trial) {
      const Tensor view = random_view(random);
      QCOMPARE(walk(view.clone()), walk(view));
      QCOMPARE(walk(view.reshape(random_factors(view.size(), random))), walk(view));
    }
  }

  void a_large_transposition_is_copied_in_blocks() {
    const Tensor view = test::counting_tensor({3, 70, 131}).transpose({2, 0, 1});
    QCOMPARE(walk(view.clone()), walk(view));
  }

  void channels_last_pixels_merge_without_a_copy() {
    const Layout image = Layout::channels_last(DType::Float32, {1, 8, 5, 3});
    QCOMPARE(image.reshaped({4, 2, 15})->strides(), (Shape{2, 1, 8}));
    QVERIFY(!image.reshaped({120}));
  }

  void casts_to_integers_saturate() {
    const Tensor floats = Tensor::from_values<float>({-1e9F, -2.7F, NAN, 3.9F, 1e9F});
    QCOMPARE(floats.to_vector<int8_t>(), (std::vector<int8_t>{-128, -2, 0, 3, 127}));
  }

  void the_stride_of_a_single_element_does_not_matter() {
    const Layout plain(DType::Float32, {1, 4});
    const Layout other(DType::Float32, {1, 4}, {99, 1});
    QVERIFY(plain == other && plain.hash() == other.hash());
    QVERIFY(plain != Layout(DType::Float32, {1, 4}, {4, 2}));
  }

  void impossible_shapes_are_refused() {
    ASSAY_VERIFY_REFUSED(Tensor(DType::Float32, {1 << 30, 1 << 30, 1 << 30}), "past the limit");
    ASSAY_VERIFY_REFUSED(Tensor(DType::Float32, {2, -1}), "negative");
    const Tensor tensor = test::counting_tensor({2, 3});
    ASSAY_VERIFY_REFUSED(tensor.slice(1, 2, 2), "outside axis 1");
    ASSAY_VERIFY_REFUSED(tensor.reshape({4}), "2x3 cannot be reshaped to 4");
    ASSAY_VERIFY_REFUSED(tensor.broadcast_to({4, 3}), "do not broadcast");
    ASSAY_VERIFY_REFUSED(tensor.transpose({0, 0}), "not an order");
  }
};

ASSAY_SUITE(TensorTest)
#include "tensor_test.moc"
