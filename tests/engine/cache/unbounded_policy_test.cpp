#include "assay/cache/unbounded_policy.h"

#include <set>
#include <sstream>
#include <unordered_set>

#include "tests/support/suite.h"

using namespace assay;

static_assert(EvictionPolicy<UnboundedPolicy> && std::is_empty_v<UnboundedPolicy>);
static_assert(std::regular<UnboundedPolicy> && std::totally_ordered<UnboundedPolicy>);
static_assert(std::is_trivially_copyable_v<UnboundedPolicy>);

class UnboundedPolicyTest : public QObject {
  Q_OBJECT

 private slots:
  void all_are_one_value_whatever_their_capacity() {
    QCOMPARE((std::set{UnboundedPolicy(), UnboundedPolicy(8)}).size(), 1U);
    QCOMPARE((std::unordered_set{UnboundedPolicy(), UnboundedPolicy(8)}).size(), 1U);
  }

  void it_prints_its_name() {
    std::ostringstream stream;
    stream << UnboundedPolicy();
    QCOMPARE(stream.str(), "UnboundedPolicy");
    QCOMPARE(fmt::format("{:>16}", UnboundedPolicy()), " UnboundedPolicy");
  }
};

ASSAY_SUITE(UnboundedPolicyTest)
#include "unbounded_policy_test.moc"
