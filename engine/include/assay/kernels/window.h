#pragma once

#include <cstdint>

namespace assay {

/// How a convolution's or a pooling's window slides along one axis.
struct WindowAxis {
  int64_t input = 1;
  int64_t output = 1;
  int64_t kernel = 1;
  int64_t stride = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;

  /// The length of input that one window covers.
  int64_t span() const { return (kernel - 1) * dilation + 1; }

  bool operator==(const WindowAxis&) const = default;
};

/// A window over an image. A 1-D window has the default `height`.
struct Window {
  WindowAxis height{};
  WindowAxis width{};

  bool operator==(const Window&) const = default;
};

}  // namespace assay
