#include <onnx/onnx_pb.h>

#include <QDirIterator>
#include <QTemporaryDir>
#include <nlohmann/json.hpp>

#include "assay/formats/npz.h"
#include "engine/core/child_process.h"
#include "engine/core/printable.h"
#include "engine/formats/file.h"
#include "experiments/studies/result_file.h"
#include "tests/experiments/cli/assay_process.h"
#include "tests/support/tensors.h"
#include "tests/support/test_model.h"

using namespace assay;
using namespace assay::test;

/// What the command does to the user's files and terminal, run from a project's folder.
class FileSafetyTest : public QObject {
  Q_OBJECT

  static constexpr auto kOneTrace = "[[study]]\ncommand = 'cache'\ntrace = 't.csv'\ncapacity = 2\n";

  std::unique_ptr<QTemporaryDir> top_;
  std::filesystem::path project_;

  /// `script` calls the command as `assay`.
  Finished shell(const std::string& script) const {
    QProcess process;
    process.setWorkingDirectory(project_.c_str());
    const std::string function = "assay() { " + shell_quoted(ASSAY_COMMAND) + " \"$@\"; }\n";
    process.start("sh", {"-c", QString::fromStdString(function + script)});
    return finish(process);
  }

  Json json_of(const std::string& script) const {
    return Json::parse(shell(script + " --json").out);
  }

  void put(const char* name, std::string_view text) const { write_file(project_ / name, text); }

  void verify_kept(const char* name, const std::string& script) const {
    const std::string before = read_file(project_ / name);
    const Finished run = shell(script);
    QVERIFY2(run.status == 2 && run.err.contains("overwritten"),
             qPrintable(script.c_str() + (": " + run.err)));
    QVERIFY(read_file(project_ / name) == before);
  }

  void put_model(const std::string& output = "y") const {
    TestModel model;
    model.input("x", {1, 4}).weight("w", random_tensor({4, 4}, 1));
    put("m.onnx", model.node("MatMul", {"x", "w"}, output).output(output).bytes());
    write_npz(project_ / "s.npz", {{"x", random_tensor({64, 1, 4}, 2)}});
  }

  void move_weights_out() const {
    onnx::ModelProto model;
    model.ParseFromString(read_file(project_ / "m.onnx"));
    onnx::TensorProto& weights = *model.mutable_graph()->mutable_initializer(0);
    put("m.data", weights.raw_data());
    weights.clear_raw_data();
    weights.set_data_location(onnx::TensorProto::EXTERNAL);
    onnx::StringStringEntryProto& place = *weights.add_external_data();
    place.set_key("location");
    place.set_value("m.data");
    put("m.onnx", model.SerializeAsString());
  }

 private slots:
  void init() {
    top_ = std::make_unique<QTemporaryDir>();
    project_ = top_->filePath("private").toStdString();
    create_directory(project_);
    put("t.csv", "n\n1\n2\n1\n2\n");
    put("e.toml", kOneTrace);
  }

  void external_weights_are_kept() {
    put_model();
    move_weights_out();
    create_symlink(project_ / "m.data", project_ / "link.json");
    verify_kept("m.data", "assay precision m.onnx --samples s.npz --cost bitops --export m.data");
    // This would take hours if it were refused only at the end.
    verify_kept("m.data",
                "assay infer m.onnx --samples s.npz --repeat 1000000000 --save link.json");
    put("e.toml", "[[study]]\ncommand = 'inspect'\nmodel = 'm.onnx'");
    verify_kept("m.data", "assay run e.toml --out out --save m.data");
  }

  void the_arrays_of_a_plan_are_kept() {
    put_model();
    QCOMPARE(shell("assay precision m.onnx --samples s.npz --cost bitops --save p.json").status, 0);
    const std::string infer = "assay infer m.onnx --samples s.npz --plan p.json ";
    verify_kept("p.npz", infer + "--outputs p.npz");
    verify_kept("p.npz", "assay report p.json --save p.npz");
    put("e.toml", "[[study]]\ncommand='infer'\nmodel='m.onnx'\nsamples='s.npz'\nplan='p.json'");
    verify_kept("p.npz", "assay run e.toml --out out --save p.npz");
    // A result named "p" would have its arrays in p.npz too.
    QCOMPARE(shell(infer + "--save p && " + infer + "--save p && test -f p.npz").status, 0);
    QCOMPARE(shell("assay precision m.onnx --samples s.npz --cost bitops --save p.json").status, 0);
  }

  void the_files_of_an_experiment_and_of_a_report_are_kept() {
    verify_kept("t.csv", "assay run e.toml --out out --report ../private/t.csv");
    QVERIFY(!exists(project_ / "out"));
    const std::string trial = json_of("assay run e.toml --out out")["trials"][0]["file"];
    verify_kept("out/manifest.json", "assay run e.toml --out out --save out/manifest.json");
    verify_kept(trial.c_str(), "assay report out --save " + shell_quoted(trial));
    shell("mkdir all && assay cache t.csv --save all/a.json");
    verify_kept("all/a.json", "assay report all --save all/a.json");
    QCOMPARE(shell("assay run e.toml --out new --save new/manifest.json").status, 2);
    QVERIFY(load_result(project_ / "new/manifest.json")["study"] == "experiment");
  }

  void an_experiment_names_none_of_the_users_folders_and_can_be_moved() {
    put_model();
    put("bad.csv", "n\nmany\n");
    put("e.toml",
        "[[study]]\ncommand = 'cache'\ngrid.trace = ['t.csv', 'bad.csv']\n"
        "[[study]]\ncommand = 'precision'\nmodel = 'm.onnx'\nsamples = 's.npz'\ncost = 'bitops'\n"
        "export = 'q.onnx'\nruntime = 'assay'\n");
    shell(R"(assay run "$PWD/e.toml" --out "$PWD/out" --save run.json --report run.csv
             assay report "$PWD/out" --save report.json)");
    for (QDirIterator files(top_->path(), QDir::Files, QDirIterator::Subdirectories);
         files.hasNext();) {
      const QString file = files.next();
      QVERIFY2(read_file(file.toStdString()).find("/private") == std::string::npos,
               qPrintable(file));
    }
    const std::filesystem::path moved = canonical(project_).parent_path() / "moved";
    rename(project_, moved);
    project_ = moved;
    for (const char* saved : {"run.json", "report.json"}) {
      const Json comparison = load_result(moved / saved);
      QVERIFY(comparison["counts"]["done"] == 2 && comparison["counts"]["failed"] == 1);
      QVERIFY(comparison["commands"][0] == "assay run e.toml --out out");
      const Json trial = load_result(comparison["trials"][0]["file"].get<std::string>());
      QVERIFY(trial["provenance"]["inputs"][0]["path"] == (moved / "t.csv").string());
    }
    QVERIFY(shell("assay run e.toml --out out").out.find("took on 1 of") != std::string::npos);
    QVERIFY(json_of("assay report out")["trials"].size() == 3);
  }

  void results_outside_the_users_home_do_not_spell_it_out() {
    QCOMPARE(shell(R"(HOME=$PWD assay run e.toml --out ../scratch && ! grep -r private ../scratch)")
                 .status,
             0);
  }

  void a_second_experiment_in_a_folder_hides_nothing() {
    put("f.toml", std::string(kOneTrace) + "policy = 'arc'");
    shell("assay run e.toml --out out; assay run f.toml --out out");
    const Json both = json_of("assay report out");
    QVERIFY(both["counts"]["done"] == 2 && both["summary"].size() == 2);
    QVERIFY(both["trials"][1]["settings"] == Json::parse(R"({"experiment": "e.toml"})"));

    shell("mv f.toml g.toml; assay run g.toml --out out");
    QVERIFY(json_of("assay report out")["trials"].size() == 2);

    put("e.toml", std::string(kOneTrace) + "policy = 'lru'");
    shell("assay run e.toml --out out");
    QVERIFY(shell("assay report out").out.find("holds 1 finished trial ") != std::string::npos);
    QVERIFY(json_of("assay report out/trials")["counts"]["done"] == 3);
  }

  void a_folder_of_the_first_release_keeps_its_experiment_beside_a_new_one() {
    std::filesystem::copy(ASSAY_SOURCE_DIR "/tests/stored/experiment-v1", project_ / "out",
                          std::filesystem::copy_options::recursive);
    QCOMPARE(shell("assay run e.toml --out out").status, 0);
    const Json counts = json_of("assay report out")["counts"];
    QVERIFY(counts["done"] == 2 && counts["failed"] == 1);
  }

  void the_manuals_slurm_script_reruns_one_shard() {
    QString script = QString::fromStdString(read_file(ASSAY_SOURCE_DIR "/docs/experiments.md"));
    script = script.section("#!/bin/sh", 1).section("```", 0, 0).replace("build/bin/", "");
    script.replace("experiments/recipes/conv.toml", "e.toml");
    put("e.toml", std::string(kOneTrace) + "repeats = 6");
    // As `sbatch --array=2` sets them.
    const Finished run =
        shell("SLURM_ARRAY_TASK_ID=2 SLURM_ARRAY_TASK_COUNT=1" + script.toStdString());
    QVERIFY2(run.out.find("This is shard 2 of 3.") != std::string::npos, qPrintable(run.err));
  }

  void control_characters_reach_neither_the_terminal_nor_csv() {
    const std::string name = QString::fromUcs4(U"a\x1b\x9b\x202e\x2066z").toStdString();
    put_model(name);
    for (const char* command :
         {"inspect m.onnx", "inspect m.onnx --json", "infer m.onnx --samples s.npz --profile",
          "inspect m.onnx --report r.csv >/dev/null; cat r.csv"}) {
      const std::string shown = shell(std::string("assay ") + command).out;
      QVERIFY2(!shown.empty() && shown == printable_lines(shown), command);
    }
    QVERIFY(json_of("assay inspect m.onnx")["outputs"][0]["name"] == name);
    QVERIFY(shell("assay inspect " + shell_quoted(name)).err.contains("a????z"));
  }

  void a_model_past_the_limit_is_refused_by_its_size() {
    put("big.onnx", "\x08");
    resize_file(project_ / "big.onnx", uintmax_t{3} << 30);
    const Finished run = shell("assay inspect big.onnx");
    QVERIFY(run.status == 2 && run.err.contains("big.onnx: an ONNX file cannot be larger than 2"));
    ASSAY_VERIFY_REFUSED(read_file(project_ / "t.csv", {4, "too long"}), "t.csv: too long");
  }

  void a_write_past_ulimit_is_a_message_and_leaves_the_old_file() {
    put("old.json", "old");
    const Finished run = shell("ulimit -f 1; assay cache t.csv --save old.json");
    QVERIFY(run.status == 2 && run.err.contains("old.json: cannot be written: it is larger"));
    QCOMPARE(read_file(project_ / "old.json"), "old");
    QCOMPARE(shell("ls -A | grep assay").out, "");
    QVERIFY(
        shell("ulimit -f 1; assay cache t.csv --json >printed").err.contains("standard output"));
  }

  void leading_zeros_are_decimal_in_every_spelling() {
    const auto option = [&](const std::string& flags, const char* name) {
      return json_of("assay cache --generate zipf " + flags)["provenance"]["options"][name];
    };
    QVERIFY(option("--capacity '4, 010,+011'", "capacity") == "4,10,11");
    QVERIFY(option("--requests ' 0100'", "requests") == "100");
    put("e.toml", std::string(kOneTrace) + "threads = '010'");
    QVERIFY(json_of("assay run e.toml --out out")["trials"][0]["provenance"]["threads"] == 10);
  }
};

ASSAY_SUITE(FileSafetyTest)
#include "file_safety_test.moc"
