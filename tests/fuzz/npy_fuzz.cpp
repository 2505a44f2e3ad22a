#include <cstdlib>

#include "engine/formats/npy.h"

// An array that is read holds no more than its file did, and is written back as the same array.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* bytes, size_t size) {
  assay::Tensor array;
  try {
    array = assay::decode_npy({reinterpret_cast<const char*>(bytes), size});
  } catch (const assay::InputError&) {
    return 0;
  }
  const std::string written = assay::encode_npy(array);
  if (array.size() > static_cast<int64_t>(size) || !array.layout().is_contiguous() ||
      assay::encode_npy(assay::decode_npy(written)) != written) {
    std::abort();
  }
  return 0;
}
