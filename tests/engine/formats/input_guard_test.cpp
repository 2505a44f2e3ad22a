#include "engine/formats/input_guard.h"

#include <QTemporaryDir>
#include <thread>

#include "engine/formats/file.h"
#include "tests/support/suite.h"

using namespace assay;

class InputGuardTest : public QObject {
  Q_OBJECT

  std::unique_ptr<QTemporaryDir> folder_;

  std::filesystem::path path(const char* name) const {
    return folder_->filePath(name).toStdString();
  }

  bool is_kept(const char* name) const {
    return test::message_of<OutputIsInput>([&] { write_file(path(name), "new"); }).contains(name);
  }

 private slots:
  void init() {
    folder_ = std::make_unique<QTemporaryDir>();
    write_file(path("in"), "old");
  }

  void a_file_read_on_any_thread_is_kept_under_any_name() {
    create_symlink(path("in"), path("soft"));
    create_hard_link(path("in"), path("hard"));
    create_directory_symlink(path(""), path("here"));
    const InputGuard guard;
    std::thread([&] { file_hash(path("soft")); }).join();
    for (const char* name : {"in", "./in", "soft", "hard", "here/here/in"}) QVERIFY(is_kept(name));
    QCOMPARE(read_file(path("in")), "old");
  }

  void it_is_kept_after_an_editor_has_replaced_it() {
    const InputGuard guard;
    read_file(path("in"));
    write_file(path("draft"), "edited");
    rename(path("draft"), path("in"));
    QVERIFY(is_kept("in"));
  }

  void other_files_are_replaced_as_often_as_asked() {
    const InputGuard guard;
    read_file(path("in"));
    remove(path("in"));
    for (int turn = 0; turn < 3; ++turn) {
      QVERIFY(!is_kept("out"));
      QCOMPARE(read_output_file(path("out")), "new");
    }
  }

  void an_announced_output_stops_the_run_as_it_is_opened() {
    const InputGuard guard;
    announce_output(path("./in"));
    QVERIFY_THROWS_EXCEPTION(OutputIsInput, read_file(path("in")));
  }

  void with_no_guard_a_file_is_read_and_replaced() {
    {
      const InputGuard guard;
      read_file(path("in"));
    }
    read_file(path("in"));
    QVERIFY(!is_kept("in"));
  }
};

ASSAY_SUITE(InputGuardTest)
#include "input_guard_test.moc"
