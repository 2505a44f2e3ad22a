#include "assay/formats/tensor_store.h"

#include <QDir>
#include <QTemporaryDir>

#include "assay/core/parallel.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;

class TensorStoreTest : public QObject {
  Q_OBJECT

  QByteArray first_folder_ = QDir::tempPath().toLocal8Bit();

  static std::vector<Tensor> tensors_for(int64_t number) {
    return {test::random_tensor({3, number}, number).transpose({1, 0}), Tensor(),
            Tensor::from_scalar(number)};
  }

 private slots:
  void cleanup() { qputenv("TMPDIR", first_folder_); }

  void what_many_threads_keep_comes_back_and_has_no_file_name() {
    const QTemporaryDir folder;
    qputenv("TMPDIR", folder.path().toLocal8Bit());
    std::vector<TensorStore::Ticket> kept(100);
    TensorStore store(1000);
    parallel_for(std::ssize(kept), 4, [&](int64_t number, int /*worker*/) {
      kept[number] = store.keep(tensors_for(number));
    });
    QVERIFY(QDir(folder.path()).isEmpty());
    for (int64_t number = 0; number < std::ssize(kept); ++number) {
      const std::vector<Tensor> wanted = tensors_for(number);
      const std::vector<Tensor> fetched = store.fetch(kept[number]);
      QCOMPARE(fetched.size(), wanted.size());
      for (size_t i = 0; i < wanted.size(); ++i) {
        QCOMPARE(fetched[i].layout(), Layout(wanted[i].dtype(), wanted[i].shape()));
        QCOMPARE(fetched[i].to_vector<double>(), wanted[i].to_vector<double>());
      }
    }
  }

  void only_what_is_past_the_held_size_needs_the_folder() {
    qputenv("TMPDIR", first_folder_ + "/no/such/folder");
    TensorStore store(40);
    const std::array ten{test::counting_tensor({10})};
    QCOMPARE(store.fetch(store.keep(ten))[0].values<float>()[9], 9.0F);
    QVERIFY_THROWS_EXCEPTION(Error, store.keep(ten));
  }
};

ASSAY_SUITE(TensorStoreTest)
#include "tensor_store_test.moc"
