#include "assay/formats/matrix_file.h"
#include "tests/fuzz/check_reader.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  return assay::test::check_reader(assay::parse_matrix_market, bytes, size);
}
