#include "engine/core/subnormals.h"

namespace assay {
namespace {

#if defined(__x86_64__)
constexpr uint32_t kFlushBits = 0x8040;  // MXCSR's flush-to-zero and denormals-are-zero.
uint32_t float_mode() { return __builtin_ia32_stmxcsr(); }
void set_float_mode(uint32_t mode) { __builtin_ia32_ldmxcsr(mode); }
#elif defined(__aarch64__)
// FPCR's flush-to-zero, which covers inputs too, so that a model means here what it does on x86-64.
constexpr uint32_t kFlushBits = 1 << 24;
uint64_t float_mode() {
  uint64_t mode = 0;
  asm volatile("mrs %0, fpcr" : "=r"(mode));
  return mode;
}
void set_float_mode(uint64_t mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
constexpr uint32_t kFlushBits = 0;
uint32_t float_mode() { return 0; }
void set_float_mode(uint32_t /*mode*/) {}
#endif

}  // namespace

SubnormalsAsZero::SubnormalsAsZero(bool wanted) {
  const auto mode = float_mode();
  const uint32_t bits = mode & kFlushBits;
  if (wanted == (bits != 0)) return;
  flipped_bits_ = wanted ? kFlushBits : bits;
  set_float_mode(mode ^ flipped_bits_);
}

SubnormalsAsZero::~SubnormalsAsZero() {
  if (flipped_bits_ != 0) set_float_mode(float_mode() ^ flipped_bits_);
}

bool SubnormalsAsZero::is_on() { return (float_mode() & kFlushBits) != 0; }

}  // namespace assay
