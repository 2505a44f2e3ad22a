#include "experiments/cli/sample_flags.h"

#include <CLI/CLI.hpp>

namespace assay {

void add_image_flags(CLI::App& app, ImageOptions& options) {
  const auto add_list = [&](const char* name, std::vector<float>& values, const char* help) {
    app.add_option(name, values, help)
        ->type_name("X[,X,X]")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs("--samples");
  };
  add_list("--mean", options.mean,
           "Subtract from images' pixels: 0 to 1, or 0 to 255 if a mean or std is above 1");
  add_list("--std", options.std, "Then divide by this");
  app.add_flag("--bgr", options.bgr, "Feed images with blue first")->needs("--samples");
}

}  // namespace assay
