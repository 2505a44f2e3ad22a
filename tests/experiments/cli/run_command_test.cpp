#include <QDir>
#include <QTemporaryDir>
#include <QThread>
#include <csignal>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/formats/csv.h"
#include "engine/formats/file.h"
#include "experiments/studies/result_file.h"
#include "tests/experiments/cli/assay_process.h"

using namespace assay;
using namespace assay::test;

class RunCommandTest : public QObject {
  Q_OBJECT

  // Cache results hold no timing, so equal runs give equal files.
  static constexpr auto kSweep = R"(
seeds = [1, 2, 3]
repeats = 2
[[study]]
command = "cache"
generate = "zipf"
requests = 20000
policy = ["lru", "arc"]
[study.grid]
capacity = [8, 32]
skew = [0.5, 1.0]
)";
  static constexpr auto kTwoTraces = R"([[study]]
command = "Cache"
policy = "lru"
[study.grid]
trace = ["a.csv", "b.csv"]
capacity = [1, 2]
)";

  static constexpr auto kLongThenShort = R"([[study]]
command = "optimize"
grid.stream = [10000, 1]
)";

  std::unique_ptr<QTemporaryDir> folder_;

  std::string path(const char* name) const { return folder_->filePath(name).toStdString(); }

  CommandLine run_of(const std::string& toml, const char* out = "out") const {
    write_file(path("e.toml"), toml);
    return {"run", path("e.toml"), "--out", path(out), "--json"};
  }

  std::map<std::string, std::string> trials_in(const char* out) const {
    std::map<std::string, std::string> files;
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(path(out) + "/trials", absent)) {
      if (extension_of(entry) == ".json") files[entry.path().filename()] = read_file(entry);
    }
    return files;
  }

  bool runs_just(int trials, const std::string& toml) const {
    CommandLine arguments = run_of(toml);
    std::erase(arguments, "--json");
    return run_assay(arguments).out.find(fmt::format("took on {} of", trials)) != std::string::npos;
  }

  void wait_for_a_new_trial(QProcess& process, const char* out) const {
    const size_t before = trials_in(out).size();
    while (trials_in(out).size() == before && !process.waitForFinished(1)) {
    }
  }

  // The process of the trial that `run` has started, once there is one.
  static pid_t wait_for_a_child(QProcess& run) {
    while (!run.waitForFinished(1)) {
      for (const QString& entry : QDir("/proc").entryList({"[0-9]*"})) {
        if (process_status(entry.toInt()).value(1).toLongLong() == run.processId())
          return entry.toInt();
      }
    }
    throw Error("the run started no trial");
  }

  // Its state, its parent and more. Empty if it is gone.
  static QStringList process_status(pid_t pid) {
    QFile file(QString("/proc/%1/stat").arg(pid));
    if (!file.open(QIODevice::ReadOnly)) return {};
    return QString(file.readAll()).section(") ", -1).split(' ');
  }

 private slots:
  void init() {
    folder_ = std::make_unique<QTemporaryDir>();
    write_file(path("a.csv"), "n\n1\n2\n1\n2\n");
    write_file(path("b.csv"), "n\n1\n1\n1\n2\n");
  }

  void each_point_of_the_grid_is_a_trial_of_the_command() {
    const Json result = Json::parse(run_assay(run_of(kTwoTraces)).out);
    std::vector<double> rates;
    for (const Json& trial : result["trials"]) rates.push_back(trial["measures"][0]["value"]);
    QCOMPARE(rates, (std::vector<double>{0, 50, 50, 50}));
    QVERIFY(result["trials"][1]["settings"] == Json::parse(R"({"trace":"a.csv","capacity":"2"})"));
    const std::string trace = std::filesystem::canonical(path("a.csv"));
    QCOMPARE(format_result(load_result(result["trials"][1]["file"].get<std::string>())),
             run_assay({"cache", trace, "--policy", "lru", "--capacity", "2", "--json"}).out);
  }

  void a_change_reruns_only_what_it_affects() {
    QVERIFY(runs_just(4, kTwoTraces));
    QVERIFY(runs_just(0, std::string("title = 'Other'\n") + kTwoTraces));
    write_file(path("b.csv"), "n\n5\n5\n");
    QVERIFY(runs_just(2, kTwoTraces));
    std::string wider = kTwoTraces;
    QVERIFY(runs_just(2, wider.replace(wider.find("[1, 2]"), 6, "[3, 2, 1]")));
  }

  void a_trial_whose_arrays_were_not_stored_runs_again() {
    const Json first = Json::parse(run_assay(run_of(kTwoTraces)).out);
    const std::string file = first["trials"][0]["file"];
    Json result = load_result(file);
    result["arrays"] = "xxh3:0";
    save_result(file, result);
    QVERIFY(runs_just(1, kTwoTraces));
  }

  void a_failed_trial_is_recorded_and_the_rest_go_on() {
    write_file(path("a.csv"), "n\n1\nmany\n");
    const Finished run = run_assay(run_of(kTwoTraces));
    QCOMPARE(run.status, 1);
    const Json report = Json::parse(run_assay({"report", path("out"), "--json"}).out);
    QVERIFY(report["counts"]["failed"] == 2 && report["counts"]["done"] == 2);
    QVERIFY(report["trials"][0]["message"].get<std::string>().find("a.csv: line 3") !=
            std::string::npos);
  }

  void a_trial_whose_process_is_killed_is_recorded_and_the_rest_go_on() {
    QProcess process;
    start_assay(process, run_of(kLongThenShort));
    kill(wait_for_a_child(process), SIGKILL);
    const Finished run = finish(process);
    QCOMPARE(run.status, 1);
    const Json trials = Json::parse(run.out)["trials"];
    QVERIFY(trials[0]["status"] == "failed" && trials[1]["status"] == "done");
    QVERIFY(trials[0]["message"].get<std::string>().find("killed") != std::string::npos);
  }

  void a_killed_run_leaves_no_trial_running() {
    QProcess process;
    start_assay(process, run_of(kLongThenShort));
    const pid_t trial = wait_for_a_child(process);
    process.kill();
    finish(process);
    QTRY_COMPARE(process_status(trial).value(0, "Z"), "Z");
  }

  void a_killed_run_resumes_to_the_same_results() {
    QCOMPARE(run_assay(run_of(kSweep, "clean")).status, 0);
    std::mt19937 random(1);
    for (int kills = 0; kills < 6; ++kills) {
      QProcess process;
      start_assay(process, run_of(kSweep, "killed"));
      if (kills % 2 == 1) wait_for_a_new_trial(process, "killed");
      QThread::usleep(random() % 20'000);
      process.kill();
      finish(process);
    }
    QCOMPARE(run_assay(run_of(kSweep, "killed")).status, 0);
    QCOMPARE(trials_in("clean").size(), 24);
    QVERIFY(trials_in("killed") == trials_in("clean"));
  }

  void an_interrupt_keeps_the_finished_trials() {
    QProcess process;
    start_assay(process, run_of("[[study]]\ncommand = 'cache'\ngenerate = 'zipf'\nrepeats = 5000"));
    wait_for_a_new_trial(process, "out");
    kill(static_cast<pid_t>(process.processId()), SIGINT);
    QCOMPARE(finish(process).status, 130);
    const Json counts = Json::parse(run_assay({"report", path("out"), "--json"}).out)["counts"];
    QVERIFY(counts["done"] >= 1 && counts["failed"] == 0 && counts["damaged"] == 0);
  }

  void shards_under_gnu_parallel_merge_to_one_clean_run() {
    const Json clean = Json::parse(run_assay(run_of(kSweep, "clean")).out);
    QProcess parallel;
    parallel.setWorkingDirectory(folder_->path());
    parallel.start("env", {"PARALLEL_HOME=.", "parallel", "-q", ASSAY_COMMAND, "run", "e.toml",
                           "--out", "s{}", "--shard", "{}/3", ":::", "1", "2", "3"});
    QCOMPARE(finish(parallel).status, 0);
    auto merged = trials_in("s1");
    QCOMPARE(merged.size(), 8);
    merged.merge(trials_in("s2"));
    merged.merge(trials_in("s3"));
    QVERIFY(merged == trials_in("clean"));
    const auto report = [&](const char* third) {
      return Json::parse(run_assay({"report", path("s1"), path("s2"), path(third), "--json"}).out);
    };
    QVERIFY(report("s3")["summary"] == clean["summary"]);
    const Json slipped = report("s2");
    QVERIFY(slipped["counts"]["missing"] == 8 && slipped["counts"]["duplicate"] == 8);
    const std::string text = run_assay({"report", path("s1"), path("s2")}).out;
    const size_t row = text.find(clean["trials"][2]["id"].get<std::string>());
    QVERIFY(text.substr(row, text.find('\n', row) - row).ends_with("missing"));
  }

  void timings_of_different_cpus_are_never_pooled() {
    Json result = load_result(ASSAY_SOURCE_DIR "/tests/stored/infer-v1.json");
    CommandLine arguments{"report", "--json", "--report", path("all.csv")};
    for (const auto& [cpu, time] : {std::pair{"one", 1.0}, {"two", 10.0}, {"one", 3.0}}) {
      result["provenance"]["cpu"] = cpu;
      result["median_ms"] = time;
      arguments.push_back(fmt::format("{}{}.json", path("r"), time));
      save_result(arguments.back(), result);
    }
    const Json summary = Json::parse(run_assay(arguments).out)["summary"];
    QCOMPARE(summary.size(), 2);
    QVERIFY(summary[0]["measures"][0]["mean"] == 2 && summary[1]["measures"][0]["mean"] == 10);
    QVERIFY(summary[0]["measures"][0]["deviation"] == std::sqrt(2.0));
    const std::vector<CsvRow> rows = parse_csv(read_file(path("all.csv")));
    QCOMPARE(rows.size(), 1 + 3 * 2);
    QCOMPARE(rows[3].fields.back(), "10");
    QCOMPARE(rows[3].fields.at(5), "two");
  }

  void damaged_and_newer_files_are_named_and_left_alone() {
    const std::string file = Json::parse(run_assay(run_of(kTwoTraces)).out)["trials"][0]["file"];
    write_file(file, R"({"version": 1, "study")");
    const Finished run = run_assay(run_of(kTwoTraces));
    QVERIFY(run.status == 1 && Json::parse(run.out)["trials"][0]["status"] == "damaged");
    QCOMPARE(read_file(file), R"({"version": 1, "study")");
    const std::string newer = R"({"version": 99, "study": "experiment"})";
    write_file(path("out/manifest.json"), newer);
    verify_exits_2(run_of(kTwoTraces), "format version 99");
    QCOMPARE(read_file(path("out/manifest.json")), newer);
  }

  void a_mistake_is_refused_with_its_line_before_anything_runs() {
    const auto verify = [&](const char* lines, const char* cause) {
      verify_exits_2(run_of(std::string("[[study]]\ncommand = 'cache'\n") + lines), cause);
    };
    verify("polcy = 'lru'", R"(line 3: unknown key "polcy" for cache: the nearest is "policy")");
    verify("seed = 3", R"(the nearest is "seeds")");
    verify("seeds = 3", "line 3: \"seeds\" takes a list");
    verify("buckets = [1, 2]", "[study.grid]");
    verify("\nbuckets = 1.5", "line 4: ");
    verify("trace = 'absent.csv'", "line 3: absent.csv: no such file");
    verify("[study.grid]\nbuckets = []", "line 4");
    verify("[study.grid]\nbuckets = [2, 2]", "twice");
    verify("max_bytes = 1\nmax-bytes = 2", "line 4: this study already sets");
    verify("repeats = 1000000", "more than 100000 trials");
    verify("column = \"", "line 3: this is not valid TOML");
    verify_exits_2(run_of("[[studies]]"), R"(the nearest is "study")");
    verify_exits_2(run_of("[[study]]\ncomand = 'cache'"), R"(line 2: unknown key "comand")");
    verify_exits_2(run_of("[[study]]\ncommand = 'optimise'"), R"(the nearest is "optimize")");
    verify_exits_2(run_of("[[study]]\ncommand = 'optimize'\nhistory = 'a.csv'"), "each trial");
    QVERIFY(!std::filesystem::exists(path("out")));
    verify_exits_2(run_of(kTwoTraces, "a.csv/out"), "cannot be written");
    verify_exits_2({"run", path("e.toml"), "--out", path("out"), "--shard", "0/3"}, "K from 1");
  }

  void a_trial_writes_its_own_files_beside_its_result() {
    const Json result = Json::parse(
        run_assay(run_of("[[study]]\ncommand = 'cache'\ngenerate = 'loop'\nrequests = 50\n"
                         "write_trace = 't.csv'"))
            .out);
    std::filesystem::path file = result["trials"][0]["file"].get<std::string>();
    QCOMPARE(parse_csv(read_file(file.replace_extension("write-trace.t.csv"))).size(), 51);
  }

  void numbers_with_leading_zeros_are_decimal() {
    const Json result =
        Json::parse(run_assay({"cache", "--generate", "zipf", "--requests", "0100", "--capacity",
                               "010,09", "--threads", "010", "--seed", "010", "--json"})
                        .out)["provenance"];
    QVERIFY(result["options"]["requests"] == "100" && result["options"]["capacity"] == "9,10");
    QVERIFY(result["threads"] == 10 && result["seed"] == 10);
  }

  void every_recipe_is_valid_and_every_command_has_an_example() {
    for (const std::string name : {"precision", "conv", "cache", "optimize", "model"}) {
      const std::string recipe = ASSAY_SOURCE_DIR "/experiments/recipes/" + name + ".toml";
      const Finished run = run_assay({"run", recipe, "--out", path("out"), "--list", "--json"});
      QVERIFY2(run.status == 0 && Json::parse(run.out)["trials"].size() > 1, qPrintable(run.err));
    }
    for (const std::string name : {"infer", "precision", "run", "report"}) {
      QVERIFY(run_assay({name, "--help"}).out.find("Example:\n  assay " + name) !=
              std::string::npos);
    }
  }
};

ASSAY_SUITE(RunCommandTest)
#include "run_command_test.moc"
