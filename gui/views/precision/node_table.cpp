#include "gui/views/precision/node_table.h"

#include <QBoxLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QStyledItemDelegate>
#include <algorithm>
#include <array>
#include <numeric>

#include "gui/views/board_parts.h"

namespace assay::gui {
namespace {

// In widths of a digit. The names take what is left.
constexpr std::array<int, NodeTableModel::ColumnCount> kNodeColumnChars{0,  13, 9, 10, 13,
                                                                        11, 13, 7, 16};
constexpr int kRoomyColumnChars = 14;

/// The end of a scoped name tells it from its neighbours', and the start of a kernel's does.
class NameDelegate : public QStyledItemDelegate {
 public:
  using QStyledItemDelegate::QStyledItemDelegate;

 protected:
  void initStyleOption(QStyleOptionViewItem* option, const QModelIndex& index) const override {
    QStyledItemDelegate::initStyleOption(option, index);
    if (index.column() == NodeTableModel::RunsAs) {
      option->textElideMode = Qt::ElideRight;
    } else if (option->text.contains('/')) {
      option->textElideMode = Qt::ElideLeft;
    }
  }
};

}  // namespace

NodeTable::NodeTable() : Panel("Nodes") {
  table_->horizontalHeader()->setSectionResizeMode(NodeTableModel::Name, QHeaderView::Stretch);
  for (const int column : {NodeTableModel::Name, NodeTableModel::RunsAs}) {
    table_->setItemDelegateForColumn(column, new NameDelegate(this));
  }
  body().addWidget(table_, 1);
  table_->setContextMenuPolicy(Qt::CustomContextMenu);
  connect(table_, &QWidget::customContextMenuRequested, this,
          [this](QPoint pixel) { menuRequested(table_->viewport()->mapToGlobal(pixel)); });

  QLineEdit* filter = headingSearch("Filter");
  filter->setToolTip(
      "Keep the nodes that have each word in their name, operator, scheme or kernel");
  addTool(filter);
  connect(filter, &QLineEdit::textChanged, this, [this](const QString& words) {
    const QSignalBlocker quiet(table_);
    order_->setWords(words);
    select(selected_);
  });
  showAbsorbed_->setCheckable(true);
  showAbsorbed_->setToolTip(
      "Also list the nodes that run inside another's kernel, or are worked out when compiling");
  addTool(showAbsorbed_);
  connect(showAbsorbed_, &QToolButton::toggled, this, [this](bool shown) {
    const QSignalBlocker quiet(table_);
    order_->setAbsorbedShown(shown);
    select(selected_);
  });
  connect(table_, &RowTable::rowPicked, this, &NodeTable::nodePicked);
}

void NodeTable::setScene(const PrecisionScene& scene) {
  model_->setNodes(scene.graph, scene.report());
  const auto absorbed = scene.graph ? std::ranges::count_if(scene.graph->nodes, isAbsorbed) : 0;
  showAbsorbed_->setText(QString("%1 fused or folded").arg(absorbed));
  showAbsorbed_->setVisible(absorbed > 0);

  const auto report = scene.report();
  analysed_ = report != nullptr;
  ran_ = report && std::ranges::any_of(report->nodes, [](const auto& entry) {
           return !entry.second.runs_as.empty();
         });
  fitColumns();
  table_->doItemsLayout();  // Or it could not yet scroll to a selection.
}

void NodeTable::setNotes(std::map<NodeId, QString> notes) {
  noted_ = !notes.empty();
  fitColumns();
  const QSignalBlocker quiet(table_);
  model_->setNotes(std::move(notes));
}

void NodeTable::resizeEvent(QResizeEvent* /*event*/) {
  fitColumns();
  table_->scrollTo(table_->currentIndex());
}

// Where the names would have too little room, what the graph also shows gives way.
void NodeTable::fitColumns() {
  using enum NodeTableModel::Column;
  const int digit = fontMetrics().horizontalAdvance('0');
  std::array chars = kNodeColumnChars;
  chars[Id] = std::max(2, static_cast<int>(QString::number(model_->rowCount()).size())) + 2;
  if (!noted_) chars[Note] = 0;
  if (!ran_) chars[RunsAs] = 0;
  if (!analysed_) {
    chars[Loss] = chars[Speedup] = 0;
    chars[Operator] = chars[SchemeName] = kRoomyColumnChars;
  }
  const auto spare = [&] {
    const int room = (width() - style()->pixelMetric(QStyle::PM_ScrollBarExtent)) / digit;
    return room - std::accumulate(chars.begin(), chars.end(), 0);
  };
  for (const int column : {Macs, Id, Operator}) {
    if (spare() < 0) chars[column] = 0;
  }
  if (noted_ && spare() < 0) chars[RunsAs] = 0;
  if (chars[RunsAs] > 0) chars[RunsAs] += std::clamp(spare() / 3, 0, kRoomyColumnChars);
  if (chars[Operator] > 0) chars[Operator] += std::clamp(spare() / 3, 0, kRoomyColumnChars);
  for (int column = 0; column < ColumnCount; ++column) {
    table_->setColumnHidden(column, chars[column] == 0);
    if (chars[column] > 0 && column != Name) table_->setColumnWidth(column, chars[column] * digit);
  }
}

void NodeTable::select(std::optional<NodeId> node) {
  selected_ = node;
  table_->select(node, NodeTableModel::Name);
}

}  // namespace assay::gui
