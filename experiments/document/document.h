// A study turns its result into one Document. The terminal, CSV, HTML and PDF are renderers of that
// (render.h), and so is a notebook's display.
#pragma once

#include <any>
#include <cmath>
#include <optional>
#include <string>
#include <variant>
#include <vector>

namespace assay {

/// Text to show, with the number that it stands for, if any. CSV and sorting go by the number.
struct Cell {
  Cell() = default;
  Cell(std::string shown, std::optional<double> value = {})
      : text(std::move(shown)), number(value) {}
  Cell(std::string_view shown) : text(shown) {}
  Cell(const char* shown) : text(shown) {}
  /// With all of its digits. One that is not finite shows as nothing.
  template <class Number>
    requires std::is_arithmetic_v<Number>
  Cell(Number value) : Cell(exactly(static_cast<double>(value))) {}
  template <class T>
  Cell(const std::optional<T>& value) : Cell(value ? Cell(*value) : Cell()) {}

  bool operator==(const Cell&) const = default;

  std::string text;
  std::optional<double> number;

 private:
  static Cell exactly(double value);
};

struct Table {
  using Row = std::vector<Cell>;

  /// A short row is filled up with empty cells.
  Row& add(Row row);
  void drop_empty_columns();
  bool is_numeric(size_t column) const { return headings[column].starts_with('>'); }
  std::string heading(size_t column) const { return headings[column].substr(is_numeric(column)); }

  std::vector<std::string> headings{};  ///< One that starts with '>' is over numbers.
  std::vector<Row> rows{};
};

/// One number of a result, by which results are compared.
struct Measure {
  std::string item;  ///< The layer, policy, optimiser or tensor. Empty for the result as a whole.
  std::string name;  ///< Such as "hit_percent". See MeasureStyle.
  double value = 0;
};

/// A plot as plain data, which can be drawn with no Qt.
struct Chart {
  struct Axis {
    std::string title;
    bool is_logarithmic = false;
  };
  struct Series {
    std::string name;
    std::vector<std::pair<double, double>> points{};  ///< Those that no axis can hold are left out.
    bool is_joined = true;                            ///< A line, or else only markers.
  };

  std::string title;
  std::string caption;
  Axis x;
  Axis y;
  std::vector<Series> series{};
};

enum class Detail {
  Brief,    ///< The answer, and the few rows that matter most.
  Listing,  ///< Every row, for a terminal, which cannot wrap a sentence inside a table.
  Full,     ///< All that a report has.
};

/// All of its text is plain, and renderers keep it so.
struct Document {
  struct KeyFigure {
    std::string value;
    std::string caption;
  };
  struct Heading {
    std::string text;
    bool is_minor = false;
  };
  struct Paragraph {
    std::string text;
    bool is_muted = false;
  };
  struct Code {
    std::string text;
  };
  /// Where the window's program knows `name`, it draws its own figures of `subject`, as the window
  /// shows them. Anywhere else `charts` are drawn.
  struct Figures {
    std::string name;
    std::vector<Chart> charts{};
    std::any subject{};  ///< Unless the study sets it, a std::shared_ptr to its const result.
  };
  using Block = std::variant<Heading, Paragraph, Code, Table, Figures>;

  bool is_brief() const { return detail == Detail::Brief; }

  /// How many of a ranking's rows it keeps.
  size_t rows_shown(size_t rows) const;

  // Empty text and tables with no rows add nothing.
  void add_heading(std::string text, bool is_minor = false);
  void add_paragraph(std::string text);
  void add_note(std::string text);
  void add_notes(const std::vector<std::string>& notes);
  void add_table(std::string heading, Table table, bool is_minor = false);
  /// A brief document keeps only the first rows, and says so.
  void add_ranking(std::string heading, Table table);
  void add_figures(std::string name, std::vector<Chart> charts = {}, std::any subject = {});
  /// Long ones are continued over several lines.
  void add_commands(const std::vector<std::string>& commands);
  void add_measure(std::string name, double value, std::string item = {});

  Detail detail = Detail::Full;
  std::string title{};
  std::string subtitle{};
  std::vector<KeyFigure> key_figures{};  ///< Unless the study sets them, its first measures.
  std::string finding{};                 ///< The answer, in a few sentences.
  std::vector<Block> blocks{};
  Table data{};                     ///< What a CSV report holds. A brief document may lack it.
  std::vector<Measure> measures{};  ///< The one that matters most comes first.
  std::string timed_on{};           ///< Where its times are from, if not from Assay on this CPU.
  std::string failure{};            ///< Why the command fails though there is a result, if it does.
};

}  // namespace assay
