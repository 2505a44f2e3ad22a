#pragma once

#include "experiments/document/render.h"

namespace assay::test {

/// What a CSV report of the result holds.
template <class Result>
Table data_of(const Result& result) {
  Document document;
  describe(document, result);
  return document.data;
}

}  // namespace assay::test
