#include "assay/skeleton/samples.h"

#include <QTemporaryDir>

#include "engine/formats/file.h"
#include "engine/formats/npy.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

class SamplesTest : public QObject {
  Q_OBJECT

  const Graph graph_ = test::TestModel().input("x", {-1, 3, 2, -1}).output("x").graph();

  Samples split(const Tensor& array) const { return split_samples(graph_, {{"x", array}}, "file"); }

 private slots:
  void the_first_axis_is_extra_or_the_batch() {
    const Samples extra = split(test::counting_tensor({4, 2, 3, 2, 1}));
    QCOMPARE(extra.items.size(), 4U);
    QCOMPARE(extra.items[1].inputs()[0].shape(), (Shape{2, 3, 2, 1}));
    const Samples batch = split(test::counting_tensor({4, 3, 2, 1}).cast(DType::Float64));
    QCOMPARE(batch.items[1].inputs()[0].shape(), (Shape{1, 3, 2, 1}));
    QCOMPARE(batch.items[1].inputs()[0].values<float>()[0], 6.0F);
  }

  void arrays_that_do_not_fit_are_refused_with_a_hint() {
    ASSAY_VERIFY_REFUSED(split(test::counting_tensor({4, 2, 5, 3})), "channels last?");
    ASSAY_VERIFY_REFUSED(split(test::counting_tensor({3, 2, 5})), "first axis counts samples");
    ASSAY_VERIFY_REFUSED(split(Tensor::zeros(DType::UInt8, {1, 3, 2, 1})),
                         "is uint8, but the model");
    ASSAY_VERIFY_REFUSED(split(Tensor::zeros(DType::Float32, {0, 3, 2, 1})), "no samples");
    ASSAY_VERIFY_REFUSED(split_samples(graph_, {{"arr_0", Tensor()}}, ""),
                         "the file has \"arr_0\"");
    const NamedTensors few_labels{{"x", test::counting_tensor({2, 3, 2, 1})},
                                  {"labels", Tensor::zeros(DType::Int64, {1})}};
    ASSAY_VERIFY_REFUSED(split_samples(graph_, few_labels, ""), "for 2 samples");
  }

  void integers_convert_when_they_fit() {
    Graph tokens = test::TestModel().input("x", {1, 2}).output("x").graph();
    const auto convert = [&](const Ints& values, DType stored, DType wanted) {
      tokens.inputs[0].dtype = wanted;
      const Tensor array = Tensor::from_values(values).cast(stored).reshape({1, 2});
      return split_samples(tokens, {{"x", array}}, "").items[0].inputs()[0];
    };
    QCOMPARE(convert({-7, 9}, DType::Int32, DType::Int64).values<int64_t>()[0], -7);
    QCOMPARE(convert({-7, 9}, DType::Int64, DType::Int32).values<int32_t>()[0], -7);
    ASSAY_VERIFY_REFUSED(convert({0, 1LL << 40}, DType::Int64, DType::Int32), "do not fit");
    ASSAY_VERIFY_REFUSED(convert({-1, 0}, DType::Int64, DType::UInt8), "do not fit");
    ASSAY_VERIFY_REFUSED(convert({1, 2}, DType::Float64, DType::Int64), "is float64");
  }

  void counts_and_sizes_that_no_data_backs_are_refused() {
    ASSAY_VERIFY_REFUSED(split(Tensor(DType::Float32, {1 << 26, 3, 2, 0})), "past the limit");
    ASSAY_VERIFY_REFUSED(synthetic_samples(std::array{Layout(DType::Float32, {1 << 30})}, 16, 1),
                         "give real samples");
  }

  void samples_past_the_held_size_come_back_the_same() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.filePath("many.npz").toStdString();
    const Tensor all = test::counting_tensor({40, 3, 2, 50});
    const Tensor labels = test::counting_tensor({40}).cast(DType::Int64);
    for (const Compression compression : {Compression::Stored, Compression::Deflate}) {
      write_npz(path, {{"x", all.cast(DType::Float64)}, {"labels", labels}}, compression);
      const Samples samples = read_samples(graph_, path, {.held_bytes = 5000});
      QCOMPARE(samples.hash, content_hash(read_file(path)));
      std::filesystem::remove(path);
      QCOMPARE(samples.items.size(), 40U);
      for (int64_t index = 39; index >= 0; --index) {
        const Sample& sample = samples.items[index];
        QCOMPARE(sample.inputs()[0].layout(), sample.layouts[0]);
        QCOMPARE(sample.inputs()[0].to_vector<float>(), all.row(index).to_vector<float>());
        QCOMPARE(sample.labels, Ints{index});
      }
    }
  }

  void damage_in_the_last_sample_is_found_before_the_work_starts() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.filePath("bad.npz").toStdString();
    write_npz(path, {{"x", test::counting_tensor({40, 3, 2, 50})}});
    std::string bytes = read_file(path);
    bytes[bytes.size() - 200] ^= 1;
    write_file(path, bytes);
    ASSAY_VERIFY_REFUSED(read_samples(graph_, path), "bad.npz: \"x\": its data is damaged");
  }

  void a_folder_may_mix_shapes() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.path().toStdString();
    ASSAY_VERIFY_REFUSED(read_samples(graph_, path), "no .npz or .npy");
    write_npy(path / "b.NPY", test::counting_tensor({1, 3, 2, 7}));
    write_npz(path / "a.npz", {{"x", test::counting_tensor({2, 3, 2, 5})}});
    const Samples samples = read_samples(graph_, path);
    QCOMPARE(samples.items.size(), 3U);
    QCOMPARE(samples.items[2].inputs()[0].shape().back(), 7);
  }
};

ASSAY_SUITE(SamplesTest)
#include "samples_test.moc"
