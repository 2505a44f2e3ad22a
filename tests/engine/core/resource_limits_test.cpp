#include "engine/core/resource_limits.h"

#include <QTemporaryDir>
#include <fstream>

#include "assay/core/parallel.h"
#include "tests/support/suite.h"

using namespace assay;

class ResourceLimitsTest : public QObject {
  Q_OBJECT

  std::unique_ptr<QTemporaryDir> root_;

  void put(const char* name, const char* text) const {
    const std::filesystem::path path = root_->filePath(name).toStdString();
    create_directories(path.parent_path());
    std::ofstream(path) << text << '\n';
  }

  CgroupLimits limits() const { return read_cgroup_limits(root_->path().toStdString()); }

  void mount_version_2(const char* own_group) const {
    put("proc/self/cgroup", own_group);
    put("proc/self/mountinfo",
        "22 1 8:1 / / rw - ext4 /dev/sda1 rw\n"
        "30 22 0:26 / /sys/fs/cgroup rw,nosuid shared:4 - cgroup2 cgroup2 rw,nsdelegate");
  }

 private slots:
  void init() { root_ = std::make_unique<QTemporaryDir>(); }

  void a_container_of_version_2_has_its_limits_at_the_top() {
    mount_version_2("0::/");
    put("sys/fs/cgroup/cpu.max", "250000 100000");
    put("sys/fs/cgroup/memory.max", "536870912");
    QVERIFY(limits().cores == 2 && limits().memory_bytes == 536870912U);
    put("sys/fs/cgroup/cpu.max", "20000 100000");
    put("sys/fs/cgroup/memory.high", "4096");
    QVERIFY(limits().cores == 1 && limits().memory_bytes == 4096U);
  }

  void the_tightest_ancestor_counts() {
    mount_version_2("0::/jobs/7/step");
    put("sys/fs/cgroup/jobs/cpu.max", "300000 100000");
    put("sys/fs/cgroup/jobs/7/cpu.max", "800000 100000");
    put("sys/fs/cgroup/jobs/7/step/cpu.max", "max 100000");
    put("sys/fs/cgroup/jobs/memory.max", "9000");
    put("sys/fs/cgroup/jobs/7/memory.max", "5000");
    put("sys/fs/cgroup/jobs/7/step/memory.max", "max");
    put("sys/fs/cgroup/jobs/8/memory.max", "1");
    QVERIFY(limits().cores == 3 && limits().memory_bytes == 5000U);
  }

  void version_1_is_found_where_each_controller_is_mounted() {
    put("proc/self/cgroup",
        "5:cpuset:/other\n4:memory:/docker/1f/inner\n3:cpu,cpuacct:/docker/1f\n0::/");
    put("proc/self/mountinfo",
        "35 30 0:31 / /cg/set ro - cgroup cgroup rw,cpuset\n"
        "36 30 0:32 /docker/1f /cg/cpu,cpuacct ro master:9 - cgroup cgroup rw,cpu,cpuacct\n"
        "37 30 0:33 /docker/1f /cg/my\\040memory ro - cgroup cgroup rw,memory\n"
        "38 30 0:34 / /cg/unified ro - cgroup2 cgroup2 rw");
    put("cg/cpu,cpuacct/cpu.cfs_period_us", "50000");
    put("cg/cpu,cpuacct/cpu.cfs_quota_us", "-1");
    put("cg/my memory/memory.limit_in_bytes", "9223372036854771712");
    QVERIFY(!limits().cores && !limits().memory_bytes);
    put("cg/cpu,cpuacct/cpu.cfs_quota_us", "200000");
    put("cg/my memory/inner/memory.limit_in_bytes", "1048576");
    QVERIFY(limits().cores == 4 && limits().memory_bytes == 1048576U);
  }

  void missing_or_garbled_files_set_no_limit() {
    QVERIFY(!limits().cores && !limits().memory_bytes);
    mount_version_2("0::/");
    put("sys/fs/cgroup/cpu.max", "100000 0");
    put("sys/fs/cgroup/memory.max", "plenty");
    QVERIFY(!limits().cores && !limits().memory_bytes);
  }

  void the_defaults_stay_within_the_limits() {
    QCOMPARE(available_threads(), usable_cores());
    with_threads(0, [] { QCOMPARE(available_threads(), usable_cores()); });
    QCOMPARE(memory_cap(SIZE_MAX), usable_memory_bytes() / 4);
    QCOMPARE(memory_cap(100), 100U);
  }
};

ASSAY_SUITE(ResourceLimitsTest)
#include "resource_limits_test.moc"
