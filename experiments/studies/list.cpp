#include "experiments/studies/study.h"

namespace assay {

// Each is made by the function define_NAME(), in a folder beside this file.
#define ASSAY_STUDY(name)       \
  extern Study define_##name(); \
  list.push_back(define_##name())

std::span<const Study> studies() {
  static const std::vector<Study> all = [] {
    std::vector<Study> list;
    ASSAY_STUDY(inspect);
    ASSAY_STUDY(infer);
    ASSAY_STUDY(precision);
    ASSAY_STUDY(compare);
    ASSAY_STUDY(conv);
    ASSAY_STUDY(optimize);
    ASSAY_STUDY(cache);
    ASSAY_STUDY(simulate);
    ASSAY_STUDY(analyze);
    ASSAY_STUDY(run);
    ASSAY_STUDY(report);
    return list;
  }();
  return all;
}

#undef ASSAY_STUDY

}  // namespace assay
