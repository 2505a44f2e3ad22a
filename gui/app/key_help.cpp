#include "gui/app/key_help.h"

#include <QMessageBox>

namespace assay::gui {
namespace {

constexpr auto kKeyHelp = R"(<table cellspacing=4>
<tr><td colspan=2><b>Graph</b></td></tr>
<tr><td>Up, Down</td><td>Follow an edge</td></tr>
<tr><td>Left, Right</td><td>Go to the node beside this one</td></tr>
<tr><td>Drag, Shift+arrows&nbsp;&nbsp;</td><td>Pan</td></tr>
<tr><td>Wheel</td><td>Zoom</td></tr>
<tr><td>Enter, double click</td><td>Unfold a group, or time a convolution</td></tr>
<tr><td>Right click</td><td>Fold a scope, or pin a node</td></tr>
<tr><td colspan=2><br><b>Charts</b></td></tr>
<tr><td>Wheel, +, −</td><td>Zoom</td></tr>
<tr><td>Double click, 0</td><td>Show everything again</td></tr>
<tr><td>Click in the legend</td><td>Hide or show a series</td></tr>
<tr><td>Right click, Menu</td><td>Copy or export</td></tr>
<tr><td colspan=2><br><b>Loss against speed-up</b></td></tr>
<tr><td>Drag the budget</td><td>Choose a plan for another budget</td></tr>
<tr><td>Click, Left, Right</td><td>Colour the graph by a plan</td></tr>
</table>)";

}  // namespace

void showKeyHelp(QWidget* parent) {
  auto* box =
      new QMessageBox(QMessageBox::NoIcon, "Mouse and Keys", kKeyHelp, QMessageBox::Close, parent);
  box->setAttribute(Qt::WA_DeleteOnClose);
  box->open();
}

}  // namespace assay::gui
