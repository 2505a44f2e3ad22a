#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "assay/kernels/convolution_geometry.h"

namespace assay {

/// Longer lists are refused.
inline constexpr size_t kMostListedLayers = 10'000;

struct ListedLayer {
  std::string name;  ///< "line 7" if the file gives none.
  ConvolutionGeometry geometry;
  int64_t line = 0;
};

struct LayerList {
  std::vector<ListedLayer> layers;  ///< At least one.
  std::vector<std::string> notes;   ///< Sentences on what was left out.
  std::string hash;                 ///< Of the text.
};

/// Reads a table with the columns `name,n,c,h,w,k,kh,kw,stride,pad,dilation,groups`, in any order
/// and letter case, under any titles. docs/convolution.md lists the optional ones. Throws an
/// InputError that names the row of a layer that is impossible or too large to time.
LayerList parse_layer_list(std::string_view text);

/// The same, with the file's name in any error.
LayerList read_layer_list(const std::filesystem::path& path);

/// Titles and notes above a table are shorter than this.
inline constexpr int kLayerHeaderBytes = 1 << 16;

/// Whether the first kLayerHeaderBytes have a layer list's header. Its rows may still be broken.
bool is_layer_list(std::string_view text);

}  // namespace assay
