#include "assay/formats/matrix_file.h"

#include <zip.h>

#include <QTemporaryDir>

#include "engine/formats/file.h"
#include "engine/formats/npy.h"
#include "tests/support/suite.h"

using namespace assay;

class SparseNpzTest : public QObject {
  Q_OBJECT

  static std::filesystem::path saved(const std::string& name) {
    return ASSAY_SOURCE_DIR "/tests/engine/formats/scipy/" + name + ".npz";
  }
  static Tensor dense(const std::string& name) {
    return std::get<SparseMatrix>(read_matrix_file(saved(name)).at(0).data).to_dense();
  }

  // SciPy's archive, with one of its arrays replaced.
  static std::string with_array(const std::string& format, const std::string& name,
                                const std::vector<int64_t>& values) {
    const QTemporaryDir folder;
    const std::filesystem::path path = folder.filePath("changed.npz").toStdString();
    std::filesystem::copy_file(saved(format), path);
    const std::string npy = encode_npy(Tensor::from_values(values));
    zip_t* archive = zip_open(path.c_str(), 0, nullptr);
    zip_file_add(archive, (name + ".npy").c_str(),
                 zip_source_buffer(archive, npy.data(), npy.size(), 0), ZIP_FL_OVERWRITE);
    zip_close(archive);
    return read_file(path);
  }

 private slots:
  void every_format_that_scipy_saves_gives_the_matrix() {
    const std::vector<double> expected{1, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0, 3,
                                       0, 0, 0, 0, 0, 0, 4, 5, 0, 0, 6, 0};
    for (const char* format : {"csr", "csc", "coo", "bsr", "dia"}) {
      QVERIFY2(
          dense(format).shape() == (Shape{4, 6}) && dense(format).to_vector<double>() == expected,
          format);
    }
  }

  void a_vector_is_one_column() {
    for (const char* format : {"csr_vector", "coo_vector"}) {
      QCOMPARE(dense(format).shape(), (Shape{6, 1}));
      QCOMPARE(dense(format).to_vector<double>(), (std::vector<double>{1, 0, 2, 0, 0, 0}));
    }
  }

  void arrays_that_disagree_are_named() {
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("csr", "indptr", {0, 2, 3})),
                         "\"indptr\" has 3 values");
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("csr", "indptr", {0, 2, 1, 3, 6})),
                         "\"indptr\" must rise");
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("csr", "indptr", {0, 2, 3, 3, 7})),
                         "\"indptr\" must rise");
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("csc", "indices", {0, 1, 2, 3, 4, 0})),
                         "\"indices\" has 4");
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("coo", "row", {0, 0, 1, 3, 3, -1})),
                         "outside");
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("bsr", "shape", {4, 7})), "do not tile");
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("dia", "data", {1})), "\"data\" has 1 axes");
    ASSAY_VERIFY_REFUSED(decode_sparse_npz(with_array("coo", "shape", {2'000'000'000, 6})),
                         "too much memory");
  }

  void an_array_of_numbers_named_format_makes_no_sparse_matrix() {
    QVERIFY(!decode_sparse_npz(with_array("csr", "format", {1})));
  }
};

ASSAY_SUITE(SparseNpzTest)
#include "sparse_npz_test.moc"
