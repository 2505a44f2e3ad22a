#include "engine/core/arm_cores.h"

#include <QTemporaryDir>
#include <algorithm>
#include <fstream>

#include "tests/support/suite.h"

using namespace assay;

class ArmCoresTest : public QObject {
  Q_OBJECT

  static QString name_of(const std::vector<uint32_t>& ids) {
    return QString::fromStdString(arm_cpu_name(ids));
  }

 private slots:
  void cores_that_differ_only_in_revision_are_named_once() {
    QCOMPARE(name_of({0x413FD0C1, 0x414FD0C0}), "Neoverse-N1 (implementer 0x41, part 0xd0c)");
  }

  void big_and_little_cores_have_one_name_in_any_order() {
    const QString both =
        "Cortex-A55 (implementer 0x41, part 0xd05) + Cortex-A76 (implementer 0x41, part 0xd0b)";
    QCOMPARE(name_of({0x412FD050, 0x414FD0B0}), both);
    QCOMPARE(name_of({0x414FD0B0, 0x412FD050, 0x414FD0B0}), both);
  }

  void another_makers_part_is_not_taken_for_one_of_arms() {
    QCOMPARE(name_of({0x480FD400}), "Arm64 (implementer 0x48, part 0xd40)");
    QCOMPARE(name_of({}), "unidentified Arm64 CPU");
  }

  void ids_are_read_from_the_cores_that_have_them() {
    const QTemporaryDir folder;
    const std::filesystem::path cpus = folder.path().toStdString();
    for (const auto& [core, id] :
         {std::pair{"cpu0", "0x00000000412fd050"}, {"cpu2", "0x00000000414fd0b0"}}) {
      std::filesystem::create_directories(cpus / core / "regs/identification");
      std::ofstream(cpus / core / "regs/identification/midr_el1") << id << '\n';
    }
    std::filesystem::create_directory(cpus / "cpu1");
    std::ofstream(cpus / "online") << "0,2\n";
    std::vector<uint32_t> ids = arm_core_ids(cpus);
    std::ranges::sort(ids);
    QCOMPARE(ids, (std::vector<uint32_t>{0x412FD050, 0x414FD0B0}));
    QVERIFY(arm_core_ids(cpus / "missing").empty());
  }
};

ASSAY_SUITE(ArmCoresTest)
#include "arm_cores_test.moc"
