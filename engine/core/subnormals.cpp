#include "engine/core/subnormals.h"

namespace assay {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kFlushBits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero.
uint32_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(uint32_t mode) { __builtin_ia32_ldmxcsr(mode); }
#else
// Arm's vector units take no longer over subnormals.
constexpr uint32_t kFlushBits = 0;
uint32_t float_mode() { return 0; }
void set_float_mode(uint32_t /*mode*/) {}
#endif

}  // namespace

SubnormalsAsZero::SubnormalsAsZero(bool wanted) : has_changed_(wanted && !is_on()) {
  if (has_changed_) set_float_mode(float_mode() | kFlushBits);
}

SubnormalsAsZero::~SubnormalsAsZero() {
  if (has_changed_) set_float_mode(float_mode() & ~kFlushBits);
}

bool SubnormalsAsZero::is_on() { return (float_mode() & kFlushBits) != 0; }

}  // namespace assay
