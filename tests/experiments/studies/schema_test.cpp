#include <random>

#include "experiments/studies/precision/precision_study.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

struct Part {
  int count = 0;
  std::optional<double> ratio{};
  bool operator==(const Part&) const = default;
};

struct Whole {
  std::vector<Part> parts{};
  std::map<std::string, Scheme> schemes{};
  double bound = 0;
  std::string remark = "none";
  bool operator==(const Whole&) const = default;
};

void fields(Fields& f, Part& part) {
  f.add("count", part.count, "How many");
  f.add("ratio", part.ratio, "If known", LeftOutIfEmpty);
}

void fields(Fields& f, Whole& whole) {
  f.add("parts", whole.parts, "Its parts");
  f.add("schemes", whole.schemes, "By node");
  f.add("bound", whole.bound, "At most", NullIsInfinite);
  f.add("remark", whole.remark, "New", MayBeMissing);
}

void parse_precision(Arguments arguments) {
  arguments.try_emplace("model", Words{"model.onnx"});
  StudyOptions(find_study("precision")).parse(arguments);
}

}  // namespace

class SchemaTest : public QObject {
  Q_OBJECT

 private slots:
  void one_list_writes_reads_and_describes() {
    const Whole whole{{{1, 0.5}, {2}}, {{"conv", Scheme::Int8}}, HUGE_VAL, "some"};
    const std::string text = to_json(whole).dump();
    QCOMPARE(text, R"({"parts":[{"count":1,"ratio":0.5},{"count":2}],"schemes":{"conv":"int8"},)"
                   R"("bound":null,"remark":"some"})");
    QVERIFY(from_json<Whole>(Json::parse(text)) == whole);
    QCOMPARE(names_in(describe_fields<Whole>(), &FieldDescription::path),
             (Words{"parts", "parts[].count", "parts[].ratio", "schemes", "bound", "remark"}));
  }

  void damage_is_named_by_its_place() {
    const auto with_parts = [](const std::string& parts) {
      return from_json<Whole>(Json::parse(R"({"schemes":{},"bound":1,"parts":)" + parts + '}'));
    };
    QCOMPARE(with_parts("[]").remark, "none");
    ASSAY_VERIFY_REFUSED(with_parts("[{}]"), "\"parts[].count\" is missing");
    ASSAY_VERIFY_REFUSED(with_parts("[3]"), "\"parts[]\" is no object");
    ASSAY_VERIFY_REFUSED(with_parts("{}"), "\"parts\" is no list");
    ASSAY_VERIFY_REFUSED(with_parts(R"([{"count":"1"}])"), "is no whole number");
    ASSAY_VERIFY_REFUSED(with_parts(R"([{"count":4294967297}])"), "is out of range");
  }

  void words_are_read_as_users_type_them() {
    QCOMPARE(parse_word<int>(" +010 "), 10);
    QCOMPARE(parse_word<double>("1e-3"), 0.001);
    QCOMPARE(parse_bytes("64MiB"), int64_t{64} << 20);
    QCOMPARE(parse_bytes("1.5 mb"), 1'500'000);
    QCOMPARE(parse_shape("1X3,224x224"), (Shape{1, 3, 224, 224}));
    ASSAY_VERIFY_REFUSED(parse_word<uint64_t>("-1"), "from 0 to");
    ASSAY_VERIFY_REFUSED(parse_word<uint8_t>("256"), "from 0 to 255");
    QCOMPARE(parse_bytes("2Ti"), int64_t{2} << 40);
    QCOMPARE(parse_bytes("7 B"), 7);
    for (const char* size : {"3 furlongs", "3 kilobytes", "3iB"}) {
      ASSAY_VERIFY_REFUSED(parse_bytes(size), "unknown unit");
    }
  }

  void a_wrong_argument_is_named_by_its_flag() {
    ASSAY_VERIFY_REFUSED(parse_precision({{"max-loss", {"a bit"}}}), "--max-loss a bit: ");
    ASSAY_VERIFY_REFUSED(parse_precision({{"max-los", {"1"}}}), "no option --max-los");
    ASSAY_VERIFY_REFUSED(parse_precision({{"metric", {"l2", "kl"}}}), "--metric takes one value");
    ASSAY_VERIFY_REFUSED(parse_precision({{"schemes", {","}}}), "--schemes is empty");
    ASSAY_VERIFY_REFUSED(parse_precision({{"bgr", {"true"}}}), "--bgr requires --samples");
    ASSAY_VERIFY_REFUSED(parse_precision({{"pin", {"conv"}}}), "write it as GLOB=SCHEME");
    ASSAY_VERIFY_REFUSED(parse_precision({{"model", {}}}), "MODEL.onnx is required");
  }

  void a_preset_gives_way_to_a_budget_of_ones_own() {
    const auto budget = [](const Arguments& arguments) {
      return options_from<PrecisionOptions>(arguments).criteria.max_accuracy_loss;
    };
    QCOMPARE(budget({{"criteria", {"performance"}}}), 0.05);
    QCOMPARE(budget({{"criteria", {"performance"}}, {"max-loss", {"0.3"}}}), 0.3);
  }

  void any_options_come_back_from_their_record_but_for_commands_and_outputs() {
    std::mt19937 random(7);
    const auto name = [&] {
      std::string text = "n";
      for (int i = 0; i < 6; ++i) text += "ab ,*/'-"[random() % 8];
      return text;
    };
    for (int round = 0; round < 50; ++round) {
      PrecisionOptions options{.model = name(), .samples = name(), .measure_with = "touch x"};
      options.pins = {{name(), Scheme::Int8}, {name(), Scheme::Fp32}};
      options.output_budgets = {{name(), std::generate_canonical<double, 53>(random)}};
      options.strategy.priorities[Scheme::Int16] = round;
      options.profiles["Conv"].quantization_sensitive = true;
      options.images = {
          .mean = {0.1F, 0.2F, 0.3F}, .bgr = round % 2 == 0, .size = ImageSize{round + 1, 3}};
      Provenance provenance = provenance_with(options);
      provenance.inputs = {{"model", options.model, ""}, {"samples", options.samples, ""}};
      provenance.options["export"] = "victim.onnx";

      const auto again = options_from<PrecisionOptions>(resumed_arguments("precision", provenance));
      QVERIFY(again.model == options.model && again.samples == options.samples);
      QCOMPARE(names_in(again.pins, &SchemePin::pattern),
               names_in(options.pins, &SchemePin::pattern));
      QVERIFY(again.output_budgets == options.output_budgets && again.images == options.images);
      QVERIFY(again.strategy.priorities == options.strategy.priorities);
      QVERIFY(again.profiles.at("Conv").quantization_sensitive);
      QVERIFY(again.measure_with.empty() && again.export_path.empty());
      QVERIFY(command_line("precision", provenance).find("--measure-with 'touch x'") !=
              std::string::npos);
    }
  }
};

ASSAY_SUITE(SchemaTest)
#include "schema_test.moc"
