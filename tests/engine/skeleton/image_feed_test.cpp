#include "engine/skeleton/image_feed.h"

#include <QTemporaryDir>

#include "assay/skeleton/samples.h"
#include "engine/formats/file.h"
#include "engine/formats/npy.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

// Pillow checks the pixels of real files, in tests/runtimes/images_test.py.
std::string png_of(const std::vector<uint8_t>& pixels, int height, int width) {
  const Tensor image =
      Tensor::from_values(pixels).reshape({height, width, std::ssize(pixels) / (height * width)});
  return QByteArray::fromBase64(encode_png_base64(image).c_str()).toStdString();
}

const ImageOptions kUnitRange{.pixel_range = PixelRange::Unit};

Graph image_model(const Shape& shape, DType dtype = DType::Float32) {
  Graph graph = test::TestModel().input("x", shape).output("x").graph();
  graph.inputs[0].dtype = dtype;
  return graph;
}

bool holds(const Tensor& tensor, const Shape& shape, const std::vector<float>& values) {
  return tensor.layout().is_contiguous() &&
         test::relative_error(tensor, Tensor::from_values(values).reshape(shape)) < 1e-6;
}

}  // namespace

class ImageFeedTest : public QObject {
  Q_OBJECT

  const std::string two_pixels_ = png_of({255, 51, 0, 102, 153, 204}, 1, 2);

 private slots:
  void channels_go_where_the_model_has_them() {
    QVERIFY(holds(ImageFeed(image_model({-1, 3, -1, -1}), kUnitRange).decode(two_pixels_),
                  {1, 3, 1, 2}, {1, 0.4F, 0.2F, 0.6F, 0, 0.8F}));
    QVERIFY(holds(ImageFeed(image_model({-1, -1, 3}), kUnitRange).decode(two_pixels_), {1, 2, 3},
                  {1, 0.2F, 0, 0.4F, 0.6F, 0.8F}));
    const Tensor raw =
        ImageFeed(image_model({1, -1, -1, 3}, DType::UInt8), {.bgr = true}).decode(two_pixels_);
    QCOMPARE(raw.dtype(), DType::UInt8);
    QCOMPARE(raw.to_vector<int64_t>(), (Ints{0, 51, 255, 204, 153, 102}));
  }

  void mean_and_std_follow_the_models_order_on_either_scale() {
    const Graph model = image_model({1, 3, 1, 2});
    QVERIFY(
        holds(ImageFeed(model, {{0, 0.2F, 1}, {0.5F}, true, PixelRange::Unit}).decode(two_pixels_),
              {1, 3, 1, 2}, {0, 1.6F, 0, 0.8F, 0, -1.2F}));
    QVERIFY(holds(ImageFeed(model, {{102}, {51}}).decode(two_pixels_), {1, 3, 1, 2},
                  {3, 0, -1, 1, -2, 2}));
  }

  void shrinking_averages_instead_of_dropping_pixels() {
    std::vector<uint8_t> stripes(256);
    for (size_t index = 0; index < stripes.size(); index += 2) stripes[index] = 200;
    const Tensor small =
        ImageFeed(image_model({1, 1, 4, 4}, DType::UInt8), {}).decode(png_of(stripes, 16, 16));
    QCOMPARE(small.shape(), (Shape{1, 1, 4, 4}));
    QCOMPARE(small.to_vector<int64_t>()[5], 100);
  }

  void a_range_that_the_mean_and_std_leave_open_is_asked_for() {
    const Graph model = image_model({1, 3, 1, 2});
    for (const ImageOptions& open : std::vector<ImageOptions>{
             {}, {{0}, {1}}, {{1}}, {{}, {2}}, {{}, {0.5F}}, {{0.5F}, {2}}, {{127}, {0.0078F}}}) {
      ASSAY_VERIFY_REFUSED(ImageFeed(model, open), "--pixel-range");
    }
    const auto white = [&](const ImageOptions& options) {
      return ImageFeed(model, options).decode(two_pixels_).to_vector<float>().front();
    };
    QCOMPARE(white({{0.5F}, {0.25F}}), 2.0F);
    QCOMPARE(white({{127}, {128}}), 1.0F);
    QCOMPARE(white({{104, 117, 123}}), 151.0F);
    QCOMPARE(white({{}, {255}}), 1.0F);
    QCOMPARE(white({.mean = {0.5F}, .pixel_range = PixelRange::Bytes}), 254.5F);
  }

  void each_fit_brings_a_row_to_a_square() {
    const std::string row = png_of({10, 20, 30, 40, 10, 20, 30, 40}, 2, 4);
    const auto fitted = [&](int64_t side, ImageOptions options) {
      options.resample = Resample::Nearest;
      return ImageFeed(image_model({1, 1, side, side}, DType::UInt8), options)
          .decode(row)
          .to_vector<int64_t>();
    };
    QCOMPARE(fitted(2, {.fit = ImageFit::Crop}), (Ints{20, 30, 20, 30}));
    QCOMPARE(fitted(2, {.fit = ImageFit::Stretch}), (Ints{20, 40, 20, 40}));
    QCOMPARE(fitted(2, {.fit = ImageFit::Letterbox, .pad_level = 7}), (Ints{20, 40, 7, 7}));
    ASSAY_VERIFY_REFUSED(fitted(2, {}), "--fit crop, --fit letterbox or --fit stretch");
  }

  void a_folder_mixes_sizes_and_says_what_it_leaves_out() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.path().toStdString();
    write_file(path / "b.PNG", png_of(std::vector<uint8_t>(64, 51), 8, 8));
    write_file(path / "a.png", two_pixels_);
    write_file(path / "notes.txt", "ignored");
    const Graph model = image_model({1, 3, -1, -1});
    const Samples samples = read_samples(model, path, {kUnitRange, 0});
    std::filesystem::remove(path / "a.png");
    QVERIFY(holds(samples.items.at(0).inputs()[0], {1, 3, 1, 2}, {1, 0.4F, 0.2F, 0.6F, 0, 0.8F}));
    QVERIFY(holds(samples.items.at(1).inputs()[0], {1, 3, 8, 8}, std::vector(192, 0.2F)));
    QVERIFY(samples.notes.back().ends_with("and not \"notes.txt\"."));
    write_npy(path / "c.npy", Tensor::zeros(DType::Float32, {5, 3, 1, 1}));
    QCOMPARE(read_samples(model, path).items.size(), 5U);
    QVERIFY(read_samples(model, path).notes.back().ends_with("and not \"b.PNG\" or 1 more."));
    QCOMPARE(read_samples(model, path, {kUnitRange}).items.size(), 1U);
  }

  void options_and_models_that_do_not_fit_are_refused() {
    const Graph model = image_model({1, 3, 8, 8});
    ASSAY_VERIFY_REFUSED(ImageFeed(model, {{1, 2}}), "has 2 numbers");
    ASSAY_VERIFY_REFUSED(ImageFeed(model, {{}, {0}}), "above 0");
    ASSAY_VERIFY_REFUSED(ImageFeed(model, {{NAN}}), "finite");
    ASSAY_VERIFY_REFUSED(ImageFeed(image_model({1, 784}), {}), "not one image");
    ASSAY_VERIFY_REFUSED(ImageFeed(image_model({1, 5, 8, 8}), {}), "not one image");
    ASSAY_VERIFY_REFUSED(ImageFeed(image_model({1, 3, 8, 8}, DType::UInt8), {{1}}), "uint8 pixels");
    ASSAY_VERIFY_REFUSED(ImageFeed(image_model({1, 3, 8, 8}, DType::Int64), {}), "takes int64");
    ASSAY_VERIFY_REFUSED(ImageFeed(model, {.size = {{8, 9}}}), "but the model takes 8x8");
    ASSAY_VERIFY_REFUSED(ImageFeed(model, {.crop_pct = 0.9}), "goes with --fit crop");
    ASSAY_VERIFY_REFUSED(ImageFeed(model, {.fit = ImageFit::Crop, .crop_pct = NAN}),
                         "from 0.01 to 1");
    ASSAY_VERIFY_REFUSED(ImageFeed(image_model({1, 3, -1, -1}), {.fit = ImageFit::Crop}),
                         "--image-size");
  }
};

ASSAY_SUITE(ImageFeedTest)
#include "image_feed_test.moc"
