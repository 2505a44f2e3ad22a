#pragma once

#include <cstdint>

namespace assay {

/// While it lives, this thread and the tasks that it starts take subnormal floats for 0. Many CPUs
/// multiply those tens of times more slowly, and weight decay leaves real models full of them.
class SubnormalsAsZero {
 public:
  /// If that is not `wanted`, it stops them doing so: a task may be handed a thread in either mode.
  explicit SubnormalsAsZero(bool wanted = true);
  SubnormalsAsZero(const SubnormalsAsZero&) = delete;
  SubnormalsAsZero& operator=(const SubnormalsAsZero&) = delete;
  ~SubnormalsAsZero();

  static bool is_on();

 private:
  uint32_t flipped_bits_ = 0;
};

}  // namespace assay
