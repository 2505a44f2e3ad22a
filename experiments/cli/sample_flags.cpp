#include "experiments/cli/sample_flags.h"

#include <CLI/CLI.hpp>

#include "experiments/studies/image_flags.h"

namespace assay {

void add_image_flags(CLI::App& app, ImageOptions& options) {
  const auto add_list = [&](const char* name, std::vector<float>& values, const char* help) {
    app.add_option(name, values, help)
        ->type_name("X[,X,X]")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->needs("--samples");
  };
  const auto add_word = [&](const std::string& name, const char* type, const std::string& help) {
    const auto set = [&options, name](const std::string& word) {
      try {
        set_image_flag(options, name, word);
      } catch (const InputError& error) {
        throw CLI::ValidationError("--" + name, error.what());
      }
    };
    app.add_option_function<std::string>("--" + name, set, help)
        ->type_name(type)
        ->needs("--samples");
  };
  add_word("fit", "NAME", "Bring images to another aspect ratio by: " + kImageFitNames.list());
  add_word("image-size", "HxW", "Images' height and width, for a model that leaves them open");
  add_word("crop-pct", "X", "With --fit crop, the share kept: 0.875 resizes to 256 for 224");
  add_word("pad-level", "N", "With --fit letterbox, the bars' grey, from 0 (default) to 255");
  add_word("resample", "NAME", "Resize images with: " + kResampleNames.list());
  add_word("pixel-range", "RANGE", "What images' pixels run over: " + kPixelRangeNames.list());
  add_list("--mean", options.mean, "Subtract this from the pixels");
  add_list("--std", options.std, "Then divide by this");
  app.add_flag("--bgr", options.bgr, "Feed images with blue first")->needs("--samples");
  add_word("preprocessor", "FILE", "A preprocessor_config.json that is not beside the model");
}

}  // namespace assay
