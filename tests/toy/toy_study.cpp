// All that a new study needs, besides its line in the list. The tests beside it look for it in
// every front end.
#include "experiments/studies/study.h"

namespace assay {
namespace {

struct ToyOptions {
  RunOptions run{};
  int64_t terms = 10;
  double scale_by = 1;
};

struct ToyResult {
  Provenance provenance;
  std::vector<double> sums{};
};

void fields(OptionList& list, ToyOptions& options) {
  list.add("terms", options.terms, "How many whole numbers to add up").within(1, 100);
  list.add("scale-by", options.scale_by, "Multiply each of them by this");
}

void fields(Fields& f, ToyResult& result) {
  header_fields(f, "toy", result.provenance);
  f.add("sums", result.sums, "After each term");
  f.require([&] { return !result.sums.empty(); }, "it has no sums");
}

void describe(Document& document, const ToyResult& result) {
  Chart chart{"The running sum.", "", {"terms"}, {"sum"}, {{"so far"}}};
  document.data = {{">terms", ">sum"}};
  for (const double sum : result.sums) {
    const auto terms = static_cast<double>(document.data.rows.size() + 1);
    chart.series[0].points.emplace_back(terms, sum);
    document.data.add({terms, sum});
  }
  document.finding = fmt::format("The sum is {}.", result.sums.back());
  document.add_measure("sum", result.sums.back());
  document.add_figures("toy", {chart});
  document.add_ranking("Partial sums", document.data);
}

ToyResult run_toy(const ToyOptions& options, const Monitor& /*monitor*/) {
  ToyResult result{provenance_with(options)};
  double sum = 0;
  for (int64_t term = 1; term <= options.terms; ++term) {
    result.sums.push_back(sum += options.scale_by * static_cast<double>(term));
  }
  return result;
}

}  // namespace

Study define_toy() {
  return make_study<ToyOptions>({"toy", "Add up whole numbers", "--terms 4"}, run_toy);
}

}  // namespace assay
