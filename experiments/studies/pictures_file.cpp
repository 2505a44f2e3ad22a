#include "experiments/studies/pictures_file.h"

#include "experiments/studies/json_fields.h"

namespace assay {

void write_pictures(const std::vector<SamplePicture>& pictures, Json& result) {
  for (const SamplePicture& picture : pictures) {
    result["pictures"].push_back({{"name", picture.name},
                                  {"height", picture.size.height},
                                  {"width", picture.size.width},
                                  {"least", picture.least},
                                  {"greatest", picture.greatest},
                                  {"png", picture.png_base64}});
  }
}

std::vector<SamplePicture> read_pictures(const Json& result) {
  std::vector<SamplePicture> pictures;
  for (const Json& fields : result.value("pictures", Json::array())) {
    require_intact(pictures.size() < kShownSamples, "it has too many pictures");
    pictures.push_back({fields.at("name"),
                        {fields.at("height"), fields.at("width")},
                        read_number(fields.at("least")),
                        read_number(fields.at("greatest")),
                        fields.at("png")});
  }
  return pictures;
}

}  // namespace assay
