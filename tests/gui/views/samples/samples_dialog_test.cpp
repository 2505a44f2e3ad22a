#include "gui/views/samples/samples_dialog.h"

#include <QCheckBox>
#include <QDialogButtonBox>
#include <QSpinBox>
#include <QTemporaryDir>

#include "assay/onnx/import.h"
#include "engine/formats/file.h"
#include "experiments/studies/precision/precision_study.h"
#include "gui/figures/figure_text.h"
#include "gui/figures/tensor_picture.h"
#include "gui/views/precision/precision_controls.h"
#include "gui/views/samples/sample_source.h"
#include "tests/gui/precision_user.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

namespace {

class SamplesUser : public User {
 public:
  explicit SamplesUser(const QString& model) {
    open({model});
    click("Samples");
    wait();
  }

  template <class Widget>
  Widget* field(const QString& name = {}) const {
    return childOf<SamplesDialog>(window).findChild<Widget*>(name);
  }
  QString status() {
    wait();
    return field<QLabel>("Status")->text();
  }
  void type(const QString& name, const QString& text) const {
    QTest::keyClick(field<QWidget>(name), Qt::Key_A, Qt::ControlModifier);
    QTest::keyClicks(field<QWidget>(name), text);
  }
  QPushButton* ok() const { return field<QDialogButtonBox>()->button(QDialogButtonBox::Ok); }
  PrecisionOptions accept() {
    wait();
    QTest::mouseClick(ok(), Qt::LeftButton);
    wait();
    return childOf<PrecisionControls>(window).options();
  }
};

}  // namespace

class SamplesDialogTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  QString anySize_ = folder_.filePath("any.onnx");

 private slots:
  void initTestCase() {
    write_file(toPath(anySize_),
               TestModel().input("x", {1, 3, -1, -1}).node("Relu", {"x"}, "y").output("y").bytes());
  }

  void openDimensionsAreFilledInAndReachTheGraph() {
    SamplesUser user(anySize_);
    QVERIFY(!user.scene().graph->nodes[0].output_shapes.at(0));
    for (QSpinBox* box : childOf<SamplesDialog>(user.window).findChildren<QSpinBox*>()) {
      user.type(box->objectName(), "20");
    }
    QCOMPARE(user.accept().shapes.at("x"), Shape({1, 3, 20, 20}));
    QCOMPARE(user.scene().graph->nodes[0].output_shapes.at(0), Shape({1, 3, 20, 20}));
  }

  void anArrayOfAnotherNameFeedsTheInput() {
    const Tensor images = read_npz(kAllSamples).at("image").slice(0, 0, 5);
    const QString path = folder_.filePath("other.npz");
    write_npz(toPath(path),
              {{"classes", Tensor::from_values<int64_t>({4, 3, 2, 1, 0})}, {"pictures", images}});
    SamplesUser user(kModel);
    user.click("File…");
    user.typeFileName(path);
    QVERIFY(user.status().contains("5 samples of 1×1×28×28."));
    QTest::keyClick(user.field<QComboBox>("Input image"), Qt::Key_Up);
    QVERIFY(user.status().contains("but the model takes") && !user.ok()->isEnabled());
    QTest::keyClick(user.field<QComboBox>("Input image"), Qt::Key_Down);
    QTest::keyClick(user.field<QComboBox>("Labels"), Qt::Key_Down);
    const Samples samples = read_samples(import_onnx(kModel), user.accept().samples);
    QCOMPARE(samples.items.at(1).inputs()[0].to_vector<float>(), images.row(1).to_vector<float>());
    QCOMPARE(samples.items.at(1).labels, std::vector<int64_t>{3});
  }

  void textIsTokenisedAndADecoderOffersItsNewTokens() {
    const QString model = folder_.filePath("decoder.onnx");
    TestModel decoder;
    decoder.input("input_ids", {1, -1}).input("past_0", {1, 2, -1});
    decoder.node("Relu", {"past_0"}, "present_0").output("present_0");
    write_file(toPath(model), decoder.bytes());
    write_file(toPath(folder_.filePath("tokenizer.json")),
               R"({"version": "1.0", "pre_tokenizer": {"type": "WhitespaceSplit"},
                   "model": {"type": "WordLevel", "vocab": {"a": 0}, "unk_token": "a"}})");
    const QString path = folder_.filePath("lines.txt");
    write_file(toPath(path), "a a a\n\na\n");
    SamplesUser user(model);
    user.click("File…");
    user.typeFileName(path);
    QVERIFY2(user.status().contains("2 samples."), qPrintable(user.status()));
    user.type("Most tokens", "2");
    QVERIFY(user.status().contains("1 of 2 was cut to 2 tokens"));
    user.type("New tokens", "0");
    QVERIFY(user.accept().sequences == (SequenceOptions{.max_tokens = 2, .new_tokens = 0}));
  }

  void soundsWaitForTheirSampleRate() {
    const QString model = folder_.filePath("wave.onnx");
    write_file(toPath(model),
               TestModel().input("x", {1, -1}).node("Relu", {"x"}, "y").output("y").bytes());
    // A hundred silent frames of 16 bits, in mono at 8 kHz.
    const QByteArray header = QByteArray::fromHex(
        "52494646ec00000057415645666d74201000000001000100401f0000803e00000200100064617461c8000000");
    const QString path = folder_.filePath("silence.wav");
    write_file(toPath(path), header.toStdString() + std::string(200, '\0'));
    SamplesUser user(model);
    user.click("File…");
    user.typeFileName(path);
    QVERIFY(user.status().contains("what sample rate") && !user.ok()->isEnabled());
    user.type("Sample rate", "16000");
    QVERIFY(user.status().contains("1 sound, the first as 1×200."));
    QCOMPARE(user.accept().sequences.sample_rate_hz.value_or(0), 16000);
  }

  void theCopyPreparedLongestAgoIsDeletedOnceThereIsNoRoom() {
    const auto prepare = [&](const QString& name, uintmax_t room) {
      const QString path = folder_.filePath(name + ".npz");
      write_npz(toPath(path), {{"pictures", Tensor::zeros(DType::Float32, {2, 3, 4, 4})}});
      return QDir(prepareSamples(SampleSource::read(anySize_, path),
                                 {.path = path, .arrays = {{"x", "pictures"}}}, {}, room));
    };
    const QDir first = prepare("a", kMostPreparedBytes);
    const QDir second = prepare("b", kMostPreparedBytes);
    const QString foreign = QDir::cleanPath(first.filePath("../../mine"));
    QVERIFY(QDir().mkpath(foreign));
    const uintmax_t each = QFileInfo(first.filePath("a.npz")).size();
    QTest::qWait(20);  // Files' times are coarse.
    QCOMPARE(prepare("a", kMostPreparedBytes), first);
    const QDir third = prepare("c", 2 * each);
    QVERIFY(first.exists() && !second.exists() && third.exists() && QDir(foreign).exists());
    QVERIFY(prepare("d", 0).exists() && !first.exists());
  }

  void arraysThatAlreadyMatchAreReadWhereTheyAre() {
    SamplesUser user(kModel);
    user.click("File…");
    user.typeFileName(kAllSamples);
    QCOMPARE(user.accept().samples, kAllSamples);
  }

  void imagesAreResizedAndNormalisedAsPreviewed() {
    QVERIFY(QDir(folder_.path()).mkdir("images"));
    QImage red(30, 20, QImage::Format_RGB32);
    red.fill(Qt::red);
    QVERIFY(red.save(folder_.filePath("images/a.png")));
    QVERIFY(red.scaled(9, 9).save(folder_.filePath("images/b.png")));
    SamplesUser user(anySize_);
    user.click("Folder…");
    user.typeFileName(folder_.filePath("images"));
    QVERIFY(user.status().contains("what range its pixels have") && !user.ok()->isEnabled());
    QTest::keyClick(user.field<QComboBox>("Pixel range"), Qt::Key_Down);
    QVERIFY(user.status().contains("2 images, the first as 1×3×20×30"));

    QTest::keyClick(user.field<QCheckBox>("Resize"), Qt::Key_Space);
    user.type("Height", "8");
    user.type("Width", "12");
    user.type("Mean", "half");
    QVERIFY(user.status().contains("\"half\" is not a number") && !user.ok()->isEnabled());
    user.type("Mean", "0.5");
    user.type("Std", "0.25");
    QVERIFY(user.status().contains("b.png: the image is 9x9") && !user.ok()->isEnabled());
    QTest::keyClick(user.field<QComboBox>("Fit"), Qt::Key_Down);
    QVERIFY(user.status().contains("1×3×8×12"));
    const auto* fed = dynamic_cast<PictureBox*>(user.field<QWidget>("Sample 2"));
    QCOMPARE(fed->image().size(), QSize(12, 8));
    QCOMPARE(fed->image().pixelColor(3, 3), Qt::red);
    QCOMPARE(fed->accessibleName(), "-2 to 2");

    PrecisionOptions options = user.accept();
    QCOMPARE(user.scene().graph->nodes[0].output_shapes.at(0), Shape({1, 3, 8, 12}));
    const Samples samples =
        read_samples(import_onnx(options.model), options.samples, {options.images});
    const Tensor second = samples.items.at(1).inputs()[0];
    QCOMPARE(second.shape(), Shape({1, 3, 8, 12}));
    QCOMPARE(second.to_vector<float>().front(), 2.0F);
    QCOMPARE(second.to_vector<float>().back(), -2.0F);

    options.runtime.name = "assay";
    const auto saved = from_json<PrecisionResult>(to_json(run_precision(options)));
    QVERIFY(savedOptions(saved).images == options.images);
    auto& board = childOf<PrecisionBoard>(user.window);
    board.setScene(PrecisionScene::ofResult(saved));
    const auto* shown = dynamic_cast<PictureBox*>(board.findChild<QWidget*>("Sample 1"));
    QCOMPARE(shown->image().pixelColor(11, 7), Qt::red);
  }

  void aPreviewLeavesWhatIsBeingTypedAlone() {
    QImage grey(8, 8, QImage::Format_RGB32);
    grey.fill(Qt::gray);
    QVERIFY(grey.save(folder_.filePath("grey.png")));
    SamplesUser user(anySize_);
    user.click("File…");
    user.typeFileName(folder_.filePath("grey.png"));
    QTest::keyClick(user.field<QComboBox>("Pixel range"), Qt::Key_Down);
    QTest::keyClick(user.field<QCheckBox>("Resize"), Qt::Key_Space);
    user.type("Height", "4");
    user.type("Width", "4");
    user.field<QComboBox>("Fit")->setCurrentText("Crop");
    user.type("Crop keeps", "0.8");
    QVERIFY2(user.status().startsWith("✓"), qPrintable(user.status()));
    QCOMPARE(user.field<QDoubleSpinBox>("Crop keeps")->text(), "0.8");
  }

  void aDefaultTakesItsArrayOrAnotherOrNone() {
    const QString model = folder_.filePath("gain.onnx");
    write_file(toPath(model), TestModel()
                                  .input("x", {1, 2})
                                  .input("gain", {1, 2})
                                  .weight("gain", Tensor::zeros(DType::Float32, {1, 2}))
                                  .node("Mul", {"x", "gain"}, "y")
                                  .output("y")
                                  .bytes());
    const auto inputsFed = [&](const std::string& array, Qt::Key key, const QString& status) {
      const QString path = folder_.filePath("gains.npz");
      const Tensor rows = Tensor::zeros(DType::Float32, {3, 1, 2});
      write_npz(toPath(path), {{"x", rows}, {array, rows}});
      SamplesUser user(model);
      user.click("File…");
      user.typeFileName(path);
      user.wait();
      QTest::keyClick(user.field<QComboBox>("Input gain"), key);
      if (!user.status().endsWith(status)) return size_t{0};
      const PrecisionOptions options = user.accept();
      const Graph graph = import_onnx(options.model, sample_array_names(options.samples));
      return read_samples(graph, options.samples).items.front().layouts.size();
    };
    QCOMPARE(inputsFed("gain", Qt::Key_Shift, "3 samples of 1×2, 1×2."), 2U);
    QCOMPARE(inputsFed("gain", Qt::Key_Up, "Not used: gain."), 1U);
    QCOMPARE(inputsFed("level", Qt::Key_Shift, "Not used: level."), 1U);
    QCOMPARE(inputsFed("level", Qt::Key_Down, "3 samples of 1×2, 1×2."), 2U);
  }
};

ASSAY_SUITE_IN(SamplesDialogTest, QApplication)
#include "samples_dialog_test.moc"
