#include <QTemporaryDir>

#include "assay/formats/npz.h"
#include "engine/formats/file.h"
#include "engine/formats/npy.h"
#include "tests/support/suite.h"
#include "tests/support/tensors.h"

using namespace assay;
using namespace std::string_literals;

namespace {

std::string npy_with(const std::string& dictionary, const std::string& data) {
  return "\x93NUMPY\x01\x00"s + static_cast<char>(dictionary.size() + 1) + '\0' + dictionary +
         '\n' + data;
}

}  // namespace

class NumpyTest : public QObject {
  Q_OBJECT

  QTemporaryDir folder_;
  std::filesystem::path path(const char* name) const {
    return folder_.filePath(name).toStdString();
  }

 private slots:
  void big_endian_column_major_data_is_put_in_order() {
    const Tensor tensor =
        decode_npy(npy_with("{'descr': '>i2', 'fortran_order': True, 'shape': (2, 2), }",
                            "\x00\x01\x00\x02\x00\x03\x01\x00"s));
    QCOMPARE(tensor.to_vector<int32_t>(), (std::vector<int32_t>{1, 3, 2, 256}));
  }

  void a_header_may_be_any_spelling_of_its_dictionary() {
    for (const char* dictionary :
         {"{'shape': (1, 2), 'fortran_order': False, 'descr': '<i2'}",
          R"({"fortran_order":False,"descr":"=i2","shape":(1,2,)})",
          "{ 'descr' : 'i2' , 'shape' : ( 1L , 2L ) , 'fortran_order' : True , }  "}) {
      const Tensor tensor = decode_npy(npy_with(dictionary, "\x01\x00\x00\x01"s));
      QVERIFY2(
          tensor.shape() == (Shape{1, 2}) && tensor.to_vector<int32_t>() == (std::vector{1, 256}),
          dictionary);
    }
    for (const char* dictionary :
         {"{'descr': '<i2', 'shape': ()}", "{'descr': '<i2", "{'shape': (-1,)}",
          "{'shape': (), 'shape': ()}", "{'shape': (99999999999999999999,)}", ""}) {
      ASSAY_VERIFY_REFUSED(decode_npy(npy_with(dictionary, "ab")), "header is damaged");
    }
  }

  void a_header_is_written_as_numpy_writes_it() {
    const std::string dictionary = "{'descr': '<i2', 'fortran_order': False, 'shape': (1,), }";
    QCOMPARE(encode_npy(Tensor::from_values<int16_t>({258})),
             npy_with(dictionary + std::string(60, ' '), "\x02\x01"));
  }

  void rows_come_one_by_one_in_either_axis_order() {
    for (const bool column_major : {false, true}) {
      write_file(path("rows.npy"),
                 npy_with(fmt::format("{{'descr': '>i2', 'fortran_order': {}, 'shape': (2, 2), }}",
                                      column_major ? "True" : "False"),
                          "\x00\x01\x00\x02\x00\x03\x01\x00"s));
      ArrayReader reader(stream_file(path("rows.npy")));
      QCOMPARE(reader.next_row().to_vector<int32_t>(), (std::vector{1, column_major ? 3 : 2}));
      QCOMPARE(reader.next_row().to_vector<int32_t>(), (std::vector{column_major ? 2 : 3, 256}));
    }
  }

  void a_file_s_hash_is_that_of_its_bytes() {
    const std::string bytes = encode_npy(test::counting_tensor({600000}));
    write_file(path("long.npy"), bytes);
    QCOMPARE(file_hash(path("long.npy")), content_hash(bytes));
  }

  void every_type_survives_an_archive() {
    NamedTensors arrays{{"a/scalar", Tensor::from_scalar(2.5)}, {"empty", Tensor()}};
    for (const auto& [dtype, name] : kDTypeNames.entries) {
      arrays[std::string(name)] = test::counting_tensor({3, 2}).cast(dtype).transpose({1, 0});
    }
    for (const Compression compression : {Compression::Stored, Compression::Deflate}) {
      write_npz(path("all.npz"), arrays, compression);
      const NamedTensors read = read_npz(path("all.npz"));
      QCOMPARE(read.size(), arrays.size());
      for (const auto& [name, tensor] : arrays) {
        QCOMPARE(read.at(name).dtype(), tensor.dtype());
        QCOMPARE(test::relative_error(read.at(name), tensor), 0.0);
      }
    }
  }

  void an_archive_does_not_record_when_it_was_written() {
    write_npz(path("one.npz"), {{"x", test::counting_tensor({5})}});
    // The time and date of the first entry: midnight on 1 January 1980, as NumPy writes them.
    QCOMPARE(read_file(path("one.npz")).substr(10, 4), std::string("\0\0\x21\0", 4));
  }

  void a_header_that_claims_too_much_is_refused() {
    ASSAY_VERIFY_REFUSED(
        decode_npy(
            npy_with("{'descr': '<f4', 'fortran_order': False, 'shape': (999999,), }", "ab")),
        "cut short");
  }

  void other_element_types_are_named() {
    ASSAY_VERIFY_REFUSED(
        decode_npy(npy_with("{'descr': '<c8', 'fortran_order': False, 'shape': (), }", "")), "c8");
    ASSAY_VERIFY_REFUSED(
        decode_npy(npy_with("{'descr': '|O', 'fortran_order': False, 'shape': (), }", "")),
        "\"O\"");
  }

  void every_truncation_is_refused() {
    write_npz(path("one.npz"), {{"x", test::counting_tensor({5})}}, Compression::Deflate);
    const std::string archive = read_file(path("one.npz"));
    for (size_t size = 1; size < archive.size(); ++size) {
      ASSAY_VERIFY_REFUSED(decode_npz(archive.substr(0, size)), "cut short");
    }
    const std::string array = encode_npy(test::counting_tensor({5}));
    for (size_t size = 6; size < array.size(); ++size) {
      ASSAY_VERIFY_REFUSED(decode_npy(array.substr(0, size)), "cut short");
    }
  }

  void a_changed_byte_fails_the_checksum() {
    write_npz(path("one.npz"), {{"x", test::counting_tensor({100})}});
    std::string archive = read_file(path("one.npz"));
    archive[300] ^= 1;
    ASSAY_VERIFY_REFUSED(decode_npz(archive), "\"x\": its data is damaged");
  }

  void file_errors_name_the_file_and_the_cause() {
    ASSAY_VERIFY_REFUSED(read_npy(path("absent.npy")), "absent.npy: cannot be read: No such file");
    write_file(path("lfs.npy"), "version https://git-lfs.github.com/spec/v1\noid sha256:00\n");
    ASSAY_VERIFY_REFUSED(read_npy(path("lfs.npy")), "Git LFS pointer");
    ASSAY_VERIFY_REFUSED(require_writable(path("absent/out.npy")), "cannot be written");
    ASSAY_VERIFY_REFUSED(write_file(path(""), "x"), "not a regular file");
  }
};

ASSAY_SUITE(NumpyTest)
#include "numpy_test.moc"
