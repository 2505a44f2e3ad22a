#include "assay/graph/plan.h"

#include <cstring>

namespace assay {

bool QuantizedWeights::operator==(const QuantizedWeights& other) const {
  if (scales != other.scales || bias != other.bias || levels.layout() != other.levels.layout()) {
    return false;
  }
  return levels.raw() == other.levels.raw() ||
         std::memcmp(levels.contiguous().raw(), other.levels.contiguous().raw(),
                     levels.layout().bytes()) == 0;
}

}  // namespace assay
