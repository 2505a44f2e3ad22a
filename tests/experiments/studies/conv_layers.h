#pragma once

#include "assay/tuning/layer_sizes.h"
#include "engine/formats/file.h"
#include "tests/support/planted_records.h"

namespace assay::test {

/// A list of two layers whose times are planted, so that every regret is known. On the 3×3 layer
/// the fixed rule's is 2 and the planted hints' 3. On the 8×8 one they are 8 and 1.
class PlantedLayerList {
 public:
  PlantedLayerList() {
    using enum ConvolutionAlgorithm;
    records_.plant(square_layer(3, 8, 16),
                   {{Direct, 1}, {Im2col, 3}, {Winograd, 2}, {FftBased, 9}});
    records_.plant(square_layer(8, 8, 64),
                   {{Direct, 6}, {Im2col, 2}, {Winograd, 5}, {FftBased, 16}});
    write_file(path(),
               "name,n,c,h,w,k,kh,kw,stride,pad,dilation,groups\n"
               "<b>small</b>,1,8,16,16,8,3,3,1,1,1,1\n"
               "=large,1,8,64,64,8,8,8,1,4,1,1\n");
  }

  std::filesystem::path path(const char* name = "layers.csv") const {
    return folder_.filePath(name).toStdString();
  }

 private:
  PlantedRecords records_;
  QTemporaryDir folder_;
};

}  // namespace assay::test
