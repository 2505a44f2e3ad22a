#include <QTableView>

#include "gui/figures/figure_text.h"
#include "gui/views/any_study_view.h"
#include "gui/views/cache/cache_view.h"
#include "gui/views/conv/conv_view.h"
#include "gui/views/precision/precision_board.h"
#include "gui/views/precision/precision_view.h"
#include "tests/experiments/studies/cache_trace_file.h"
#include "tests/experiments/studies/conv_layers.h"
#include "tests/gui/window_user.h"
#include "tests/support/suite.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::gui;
using namespace assay::test;

namespace {

/// The precision view announces the models, and the convolution view is watched.
class SharingUser : public ViewUser<ConvView> {
 public:
  void announce(const OpenModel& model) {
    source.takeModel(model);
    wait();
    source.modelOpened(model);
    wait();
  }

  void visit(StudyView& shown) {
    shown.opened();
    wait();
  }

  StudyView& source = childOf<PrecisionView>(window);
  ConvBoard& board = childOf<ConvBoard>(view);
  CacheView& cache = childOf<CacheView>(window);
};

}  // namespace

class SharedModelTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  QString plain_ = folder_.filePath("plain.onnx");  ///< Of a fixed shape, with no convolution.

 private slots:
  void initTestCase() {
    write_file(toPath(plain_),
               TestModel().input("x", {1, 4}).node("Relu", {"x"}, "y").output("y").bytes());
  }

  void aModelFillsTheOtherViewsAndRunsNothing() {
    SharingUser user;
    user.visit(user.source);
    user.announce({kModel, kAllSamples});
    QVERIFY(user.source.isVisible() && !user.window.isWindowModified());

    user.visit(user.view);
    QVERIFY(user.board.result()->layers.size() > 1 && user.board.result()->timed_layers() == 0);
    QVERIFY(user.button("Run")->isEnabled() && !user.view.hasOutput());
    QCOMPARE(firstWord(user.cache.state().arguments, "model"), kModel);

    auto& any = childOf<AnyStudyView>(user.window);
    any.findChild<QComboBox*>("Study")->setCurrentText("infer");
    QCOMPARE(any.state().arguments, (Arguments{{"model", {kModel}}, {"samples", {kAllSamples}}}));
    any.findChild<QComboBox*>("Study")->setCurrentText("optimize");
    QVERIFY(!any.state().arguments.contains("file"));
  }

  void aTraceIsThenRunThroughIt() {
    const TraceFileOptions file("images\n1\n4\n1\n");
    SharingUser user;
    user.announce({kModel});
    user.open({toText(file.trace.string())});
    QCOMPARE(user.cache.sharedOutput()->as<CacheResult>().model->inputs,
             Words{"image: <images>x1x28x28"});
  }

  void aModelThatDoesNotSuitAViewIsOnlySaidNotTo() {
    SharingUser user;
    user.announce({plain_});
    user.visit(user.view);
    QVERIFY(labelsOf(user.board).join(' ').contains("has no Conv"));
    user.visit(user.cache);
    QVERIFY(labelsOf(user.cache).join(' ').contains("It is left out"));
    user.open({kDriftingTrace});
    QCOMPARE(user.answer(), "");
    QVERIFY(!user.cache.sharedOutput()->as<CacheResult>().model);
  }

  void aTraceThatFillsNoneOfItsDimensionsIsReplayedAlone() {
    const TraceFileOptions file("height,width\n8,8\n4,8\n8,8\n");
    SharingUser user;
    user.announce({kModel});
    user.open({toText(file.trace.string())});
    QCOMPARE(user.answer(), "");
    QVERIFY(!user.cache.sharedOutput()->as<CacheResult>().model);
    QVERIFY(labelsOf(user.cache).join(' ').contains("say which columns"));
  }

  void aSelectionGoesBothWays() {
    SharingUser user;
    user.announce({kModel});
    ConvResult listed;
    read_conv_layers({.input = kModel}, listed);
    user.source.nodeSelected(listed.layers[1].id);  // Before the view has read the model.
    user.visit(user.view);
    QCOMPARE(user.board.selected()->id, listed.layers[1].id);

    std::vector<std::optional<NodeId>> signalled;
    connect(&user.view, &StudyView::nodeSelected, this,
            [&](std::optional<NodeId> node) { signalled.push_back(node); });
    user.source.nodeSelected(std::nullopt);
    QVERIFY(user.board.selected() == nullptr);
    user.source.nodeSelected(listed.layers[0].id);
    QVERIFY(signalled.empty());
    QTest::keyClick(user.find<QTableView>(), Qt::Key_Down);
    QCOMPARE(signalled, std::vector{listed.layers[1].id});
  }

  void aLayerThatIsPickedIsSelectedInTheGraph() {
    SharingUser user;
    user.open({kModel});
    user.visit(user.view);
    QTest::keyClick(user.find<QTableView>(), Qt::Key_End, Qt::ControlModifier);
    QCOMPARE(childOf<PrecisionBoard>(user.source).selected(),
             user.board.result()->layers.back().id);
  }

  void aSelectionStaysAmongViewsOfOneModel() {
    SharingUser user;
    user.announce({kModel});
    user.visit(user.view);
    const ConvLayer* first = user.board.selected();
    user.source.takeModel({plain_});
    user.wait();
    user.source.nodeSelected(user.board.result()->layers[1].id);
    QCOMPARE(user.board.selected(), first);
  }

  void aResultStaysWhenAModelIsTaken() {
    const PlantedLayerList list;
    SharingUser user;
    user.pick("Map", Qt::Key_Home);
    user.open({toText(list.path().string())});
    const auto timed = user.board.result();
    user.announce({kModel});
    QVERIFY(user.board.result() == timed && user.view.hasUnsavedOutput());
    QVERIFY(labelsOf(user.view).join(' ').contains("model.onnx has"));
    QCOMPARE(user.answer(), "");
  }

  void aModelOpenedInTheCacheViewReachesTheOthers() {
    SharingUser user;
    user.visit(user.cache);
    user.open({kModel});
    QVERIFY(user.cache.isVisible());
    QCOMPARE(firstWord(user.view.state().arguments, "file"), kModel);
  }
};

ASSAY_SUITE_IN(SharedModelTest, QApplication)
#include "shared_model_test.moc"
