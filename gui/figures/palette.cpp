#include "gui/figures/palette.h"

#include <algorithm>
#include <array>

#include "assay/schemes/scheme.h"
#include "gui/figures/figure_text.h"

namespace assay::gui {
namespace {

struct Hue {
  QRgb onLight;
  QRgb onDark;
};

constexpr Hue kBlue{0x0072b2, 0x3d9be0};
constexpr Hue kOrange{0xe69f00, 0xe69f00};
constexpr Hue kGreen{0x009e73, 0x1fbf91};
constexpr Hue kPurple{0xcc79a7, 0xd98bb6};
constexpr Hue kVermilion{0xd55e00, 0xf0742a};
constexpr Hue kSky{0x56b4e9, 0xa5dcfa};
constexpr Hue kGrey{0x808080, 0x9a9a9a};
// Beyond Okabe and Ito's, for the ten cache policies.
constexpr Hue kBrown{0x8c510a, 0xb98a5e};
constexpr Hue kIndigo{0x5e3c99, 0x9d86e8};
constexpr Hue kInk{0x1a1a1a, 0xf0f0f0};

struct NamedStyle {
  const char* name;
  Hue hue;
  Marker marker;
  Qt::PenStyle line;
};

// Schemes take these by their order in the enum, so that a new one needs no line here.
constexpr auto kSchemeStyles = std::to_array<NamedStyle>({
    {"", kBlue, Marker::Square, Qt::SolidLine},
    {"", kOrange, Marker::Disc, Qt::DashLine},
    {"", kGreen, Marker::Triangle, Qt::DotLine},
    {"", kPurple, Marker::Diamond, Qt::DashDotLine},
    {"", kSky, Marker::InvertedTriangle, Qt::DashDotDotLine},
    {"", kInk, Marker::Ring, Qt::DashLine},
    {"", kBrown, Marker::Cross, Qt::DotLine},
    {"", kIndigo, Marker::Square, Qt::DashDotLine},
});

constexpr auto kStyles = std::to_array<NamedStyle>({
    {"direct", kBlue, Marker::Square, Qt::SolidLine},
    {"im2col", kOrange, Marker::Disc, Qt::DashLine},
    {"winograd", kGreen, Marker::Triangle, Qt::DotLine},
    {"fft", kPurple, Marker::Diamond, Qt::DashDotLine},

    {"gd", kBlue, Marker::Square, Qt::SolidLine},
    {"momentum", kOrange, Marker::Disc, Qt::DashLine},
    {"adam", kGreen, Marker::Triangle, Qt::DotLine},
    {"lbfgs", kPurple, Marker::Diamond, Qt::DashDotLine},
    {"cg", kVermilion, Marker::InvertedTriangle, Qt::DashDotDotLine},

    // No optimiser has these hues, since they are drawn side by side.
    {"rule-regret", kGrey, Marker::Cross, Qt::DotLine},
    {"single-regret", kSky, Marker::Square, Qt::DashLine},
    {"adaptive-regret", kInk, Marker::Disc, Qt::SolidLine},
    {"tensor", kGrey, Marker::Disc, Qt::SolidLine},

    {"unbounded", kGrey, Marker::Cross, Qt::DotLine},
    {"lru", kBlue, Marker::Square, Qt::SolidLine},
    {"fifo", kOrange, Marker::Disc, Qt::DashLine},
    {"lfu", kGreen, Marker::Triangle, Qt::DashDotLine},
    {"sieve", kPurple, Marker::Diamond, Qt::SolidLine},
    {"arc", kVermilion, Marker::InvertedTriangle, Qt::DashDotDotLine},
    {"s3fifo", kSky, Marker::Plus, Qt::SolidLine},
    {"tinylfu", kBrown, Marker::Star, Qt::DotLine},
    {"gdsf", kIndigo, Marker::Box, Qt::DashLine},
    {"belady", kInk, Marker::Ring, Qt::DashLine},

    {"accent", kBlue, Marker::Square, Qt::SolidLine},
    {"original", kBlue, Marker::Square, Qt::SolidLine},
    {"plan", kOrange, Marker::Disc, Qt::DashLine},
    {"on-show", kInk, Marker::Square, Qt::SolidLine},
    {"compared", kSky, Marker::InvertedTriangle, Qt::SolidLine},
    {"mixed", kGrey, Marker::Ring, Qt::SolidLine},
    {"front", kGrey, Marker::Disc, Qt::SolidLine},
    {"chosen", kGreen, Marker::Diamond, Qt::SolidLine},
    {"held-out", kBlue, Marker::Cross, Qt::DotLine},
    {"fixed-rule", kPurple, Marker::Triangle, Qt::DashDotLine},
    {"oracle", kInk, Marker::Ring, Qt::DashLine},
    {"budget", kVermilion, Marker::Cross, Qt::DashLine},
    {"unsupported", kVermilion, Marker::Cross, Qt::DashLine},
});

NamedStyle namedStyle(const QString& name) {
  for (const auto& [scheme, definition] : kSchemeList) {
    const auto place = static_cast<size_t>(scheme);
    if (name == toText(definition.name) && place < kSchemeStyles.size())
      return kSchemeStyles[place];
  }
  for (const NamedStyle& style : kStyles) {
    if (name == QLatin1String(style.name)) return style;
  }
  // qHash() may differ between machines, and a report should not.
  const quint16 checksum = qChecksum(name.toUtf8());
  NamedStyle style = kStyles[checksum % kStyles.size()];
  style.hue = kSky;
  return style;
}

}  // namespace

Theme::Theme(const QPalette& palette)
    : dark(palette.color(QPalette::Active, QPalette::Base).lightnessF() < 0.5F),
      background(palette.color(QPalette::Active, QPalette::Base)),
      text(palette.color(QPalette::Active, QPalette::Text)),
      mutedText(blend(background, text, 0.64F)),
      line(blend(background, text, 0.42F)),
      grid(blend(background, text, 0.12F)),
      neutral(blend(background, text, 0.3F)),
      selection(text),
      good(dark ? QColor(kGreen.onDark) : QColor(kGreen.onLight).darker(125)),
      bad(dark ? QColor(kVermilion.onDark) : QColor(kVermilion.onLight).darker(115)) {}

SeriesStyle Theme::style(const QString& name) const {
  const NamedStyle named = namedStyle(name);
  return {QColor(dark ? named.hue.onDark : named.hue.onLight), named.marker, named.line};
}

QColor Theme::tint(const QColor& color) const {
  return blend(background, color, dark ? 0.22F : 0.15F);
}

QColor Theme::heat(double share) {
  // Its darkest step is left out, which would vanish on a dark background.
  constexpr auto kViridis = std::to_array<QRgb>({0x3b528b, 0x21918c, 0x5ec962, 0xfde725});
  const double place = 3 * share;
  const int step = std::clamp(static_cast<int>(place), 0, 2);
  return blend(kViridis[step], kViridis[step + 1], static_cast<float>(place - step));
}

QString numberedStyle(size_t number) {
  constexpr std::array kNames{"gd", "momentum", "adam", "lbfgs", "cg", "single-regret"};
  return kNames[number % kNames.size()];
}

QColor blend(const QColor& from, const QColor& to, float share) {
  const auto mix = [share](float a, float b) { return a + (b - a) * share; };
  return QColor::fromRgbF(mix(from.redF(), to.redF()), mix(from.greenF(), to.greenF()),
                          mix(from.blueF(), to.blueF()));
}

QColor textOn(const QColor& fill) { return qGray(fill.rgb()) > 125 ? Qt::black : Qt::white; }

}  // namespace assay::gui
