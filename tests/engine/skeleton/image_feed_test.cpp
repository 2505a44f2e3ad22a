#include "assay/skeleton/image_feed.h"

#include <stb_image_write.h>

#include <QTemporaryDir>

#include "assay/formats/file.h"
#include "assay/formats/npy.h"
#include "assay/skeleton/samples.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;

namespace {

void append_encoded(void* text, void* bytes, int size) {
  static_cast<std::string*>(text)->append(static_cast<const char*>(bytes), size);
}

std::string png_of(const std::vector<uint8_t>& pixels, int height, int width) {
  std::string bytes;
  const int channels = static_cast<int>(pixels.size()) / (height * width);
  stbi_write_png_to_func(append_encoded, &bytes, width, height, channels, pixels.data(), 0);
  return bytes;
}

std::string grey_jpeg(uint8_t level, int side) {
  std::string bytes;
  const std::vector<uint8_t> pixels(static_cast<size_t>(side) * side, level);
  stbi_write_jpg_to_func(append_encoded, &bytes, side, side, 1, pixels.data(), 100);
  return bytes;
}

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
    QVERIFY(holds(ImageFeed(image_model({-1, 3, -1, -1}), {}).decode(two_pixels_), {1, 3, 1, 2},
                  {1, 0.4F, 0.2F, 0.6F, 0, 0.8F}));
    QVERIFY(holds(ImageFeed(image_model({-1, -1, 3}), {}).decode(two_pixels_), {1, 2, 3},
                  {1, 0.2F, 0, 0.4F, 0.6F, 0.8F}));
    const Tensor raw =
        ImageFeed(image_model({1, -1, -1, 3}, DType::UInt8), {.bgr = true}).decode(two_pixels_);
    QCOMPARE(raw.dtype(), DType::UInt8);
    QCOMPARE(raw.to_vector<int64_t>(), (Ints{0, 51, 255, 204, 153, 102}));
  }

  void mean_and_std_follow_the_models_order_on_either_scale() {
    const Graph model = image_model({1, 3, 1, 2});
    QVERIFY(holds(ImageFeed(model, {{0, 0.2F, 1}, {0.5F}, true}).decode(two_pixels_), {1, 3, 1, 2},
                  {0, 1.6F, 0, 0.8F, 0, -1.2F}));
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

  void a_folder_mixes_formats_and_sizes() {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.path().toStdString();
    write_file(path / "b.JPG", grey_jpeg(51, 8));
    write_file(path / "a.png", two_pixels_);
    write_file(path / "notes.txt", "ignored");
    const Graph model = image_model({1, 3, -1, -1});
    const Samples samples = read_samples(model, path, {.held_bytes = 0});
    QCOMPARE(samples.items.size(), 2U);
    QVERIFY(holds(samples.items[1].inputs()[0], {1, 3, 8, 8}, std::vector(192, 0.2F)));
    write_file(path / "b.JPG", grey_jpeg(52, 8));
    ASSAY_VERIFY_REFUSED(samples.items[1].inputs(), "b.JPG: the file changed");
    write_npy(path / "c.npy", Tensor::zeros(DType::Float32, {5, 3, 1, 1}));
    QCOMPARE(read_samples(model, path).items.size(), 5U);
    QCOMPARE(read_samples(model, path, {{.bgr = true}}).items.size(), 2U);
  }

  void damaged_and_huge_images_are_refused() {
    const ImageFeed feed(image_model({1, 3, -1, -1}), {});
    ASSAY_VERIFY_REFUSED(feed.decode("GIF89a"), "not a PNG or JPEG");
    ASSAY_VERIFY_REFUSED(feed.decode(two_pixels_.substr(0, 45)), "cut short");
    const std::string jpeg = grey_jpeg(51, 64);
    ASSAY_VERIFY_REFUSED(feed.decode(jpeg.substr(0, jpeg.size() - 20)), "cut short");
    std::string huge = two_pixels_;
    huge[18] = huge[22] = 0x40;  // Width and height, each now past 2¹⁴.
    ASSAY_VERIFY_REFUSED(feed.decode(huge), "pixels, not 16385x16386");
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
  }
};

ASSAY_SUITE(ImageFeedTest)
#include "image_feed_test.moc"
