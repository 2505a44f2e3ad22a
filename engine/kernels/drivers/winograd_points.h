#pragma once

// Every path's source includes this file, so it holds no code.

namespace assay {

/// A transform of side 2n + 2 evaluates at 0, at plus and minus the first n points of row n − 1,
/// and at infinity. Points near 1 keep the rounding errors small, and these are exact in binary.
inline constexpr double kWinogradPoints[3][3] = {{1}, {0.625, 1.5}, {0.5, 1, 2}};
inline constexpr int kMaxWinogradSide = 8;

}  // namespace assay
