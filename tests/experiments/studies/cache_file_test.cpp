#include "experiments/studies/cache/cache_study.h"

#include <nlohmann/json.hpp>

#include "tests/experiments/studies/cache_trace_file.h"
#include "tests/experiments/studies/data_of.h"
#include "tests/support/suite.h"

using namespace assay;
using namespace assay::test;

class CacheFileTest : public QObject {
  Q_OBJECT

  CacheResult result_;

 private slots:
  void initTestCase() {
    TraceFileOptions options("batch\n1\n2\n1\n3\n1\n2\n2\n3\n");
    options.policies = {"fifo"};
    options.capacities = {2};
    options.buckets = 1;
    options.model = kBatchedModel;
    result_ = run_cache(options);
  }

  void scriptsFindTheirFields() {
    const Json json = to_json(result_);
    QVERIFY(json["study"] == "cache" && json["runs"].size() == 1);
    const Json& run = json["runs"][0];
    QVERIFY(run["policy"] == "fifo" && run["capacity"] == 2);
    QVERIFY(run["requests"] == 8 && run["hits"] == 2);
    QVERIFY(json["fixed_rule"]["hits"] == 3 && json["recommended"]["policy"] == "fifo");
    QVERIFY(json["buckets"]["edges"] == Json::array({3}));
    QVERIFY(json["buckets"]["hit_percent"] == 75 && json["buckets"]["padding_percent"] == 50);
  }

  void aResultReadsBackWhole() {
    const std::string text = format_result(to_json(result_));
    QCOMPARE(format_result(to_json(from_json<CacheResult>(Json::parse(text)))), text);
  }

  void aDamagedResultIsRefused() {
    const std::pair<const char*, Json> damages[] = {
        {"/runs", Json::array()},     {"/runs/0/hits", 7},
        {"/runs/0/policy", 1},        {"/runs/0/hits_over_time", Json::array({0})},
        {"/runs/0/resident/0", "1"},  {"/runs/0/skeletons/bytes_over_time", Json::array()},
        {"/trace/checkpoints/1", 1},  {"/trace/histogram/width", 0},
        {"/recommended/capacity", 9}, {"/buckets/edges", "none"}};
    for (const auto& [place, value] : damages) {
      Json json = to_json(result_);
      json.at(Json::json_pointer(place)) = value;
      ASSAY_VERIFY_REFUSED(from_json<CacheResult>(json), "damaged");
    }
  }

  void theTableHasARowForEachRunAndRounding() {
    const QStringList lines = QString::fromStdString(csv_of(test::data_of(result_))).split('\n');
    QCOMPARE(lines.size(), 6);
    QVERIFY(lines[0].startsWith("trace,policy,capacity,requests,hits,misses,evictions,"));
    QVERIFY(lines[1].startsWith("trace.csv,fifo,2,8,2,6,4,25,"));
    QCOMPARE(lines[4], "trace.csv,lru,32,4,3,1,,75,,,,,,,,,,,,second_half,learnt,50,3");
  }
};

ASSAY_SUITE(CacheFileTest)
#include "cache_file_test.moc"
