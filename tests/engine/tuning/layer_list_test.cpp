#include "engine/tuning/layer_list.h"

#include "assay/core/error.h"
#include "assay/tuning/layer_sizes.h"
#include "tests/support/suite.h"

using namespace assay;

namespace {

const std::string kListHeader = "name,n,c,h,w,k,kh,kw,stride,pad,dilation,groups";

ConvolutionGeometry only_layer(const std::string& more_columns, const std::string& row) {
  return parse_layer_list(kListHeader + more_columns + '\n' + row).layers.at(0).geometry;
}

}  // namespace

class LayerListTest : public QObject {
  Q_OBJECT

 private slots:
  void a_row_gives_every_size() {
    const ConvolutionGeometry expected{
        2, 6, 9, 3, {{20, 9, 3, 2, 2, 1, 1}, {31, 13, 5, 2, 2, 1, 1}}};
    QVERIFY(only_layer("", "a,2,6,20,31,9,3,5,2,1,2,3") == expected);
    QCOMPARE(describe_layer(expected),
             "3×5, 6→9 on 20×31, stride 2, dilation 2, 3 groups, batch 2");
  }

  void a_height_of_one_is_a_1d_layer_and_is_not_padded() {
    const ConvolutionGeometry layer = only_layer("", "a,1,4,1,100,4,1,9,2,4,1,4");
    QVERIFY(layer.window.height == WindowAxis{} && layer.window.width.output == 50);
    QCOMPARE(describe_layer(layer), "1-D 9, 4→4 on 100, stride 2, depthwise");
  }

  void further_columns_give_transposed_3d_and_uneven_layers() {
    const ConvolutionGeometry up =
        only_layer(",transposed,output_pad", "a,1,4,5,5,2,3,3,2,1,1,1,TRUE,1");
    QVERIFY(up.transposed && up.window.height.output == 10 && up.window.width.output == 10);
    const ConvolutionGeometry clip = only_layer(",d,kd,stride_d", "a,1,4,8,8,2,3,3,2,1,1,1,6,3,1");
    QVERIFY(clip.depth == (WindowAxis{6, 6, 3, 1, 1, 1, 1}) && clip.window.width.output == 4);
    const ConvolutionGeometry uneven =
        only_layer(",pad_h,pad_end_w,d", "a,1,4,8,8,2,1,7,1,3,1,1,0,1,");
    QVERIFY(uneven.window.height.output == 8 && uneven.window.width.output == 6 && !uneven.is_3d());
  }

  void files_are_read_as_people_save_them() {
    const ConvolutionGeometry expected = square_layer(3, 1024, 7);
    for (const std::string& text : {
             "\xEF\xBB\xBF" + kListHeader + "\r\n\r\nx,1,1024,7,7,1024,3,3,1,1,1,1,,\r\n",
             "Layers of my model\n\n" + kListHeader +
                 "\nx, 1.0,1024.0,7,7,1024,3,3,1,1,1,1\nThe end",
             kListHeader +
                 "\nx,1,\"1,024\",7,7,1024,3,3,1,1,1,1\nTotal,1,1024,7,7,1024,3,3,1,1,1,1",
             kListHeader + "\n,-,-,px,px\nx,１,1024,7,7,1024,3,3,1,1,1,1",
             "# " + kListHeader + "\nx,1,1024,7,7,1.024e3,3,3,1,1,1,1\n# more to come\n",
             fmt::format(",{0}\n0,x,1,1024,7,7,1024,3,3,1,1,1,1\n,{0}", kListHeader),
             std::string("Groups;Dilation;Pad;Stride;KW;KH;K;W;H;C;N;Name;Remark\n"
                         "1;1;1;1;3;3;1.024;7;7;1 024;1,0;x;1.5"),
         }) {
      QVERIFY2(is_layer_list(text), text.c_str());
      const LayerList list = parse_layer_list(text);
      QVERIFY2(list.layers.size() == 1 && list.layers[0].geometry == expected, text.c_str());
      QCOMPARE(list.layers[0].name, "x");
    }
  }

  void no_column_that_changes_a_layer_is_passed_over() {
    QVERIFY(only_layer(",Transpose,output_padding", "a,1,4,5,5,2,3,3,2,1,1,1,1,1") ==
            only_layer(",transposed,output_pad", "a,1,4,5,5,2,3,3,2,1,1,1,1,1"));
    ASSAY_VERIFY_REFUSED(only_layer(",stride_y", "a,1,4,5,5,2,3,3,2,1,1,1,1"),
                         "\"stride_y\" is not one of");
    ASSAY_VERIFY_REFUSED(only_layer(",depth,kd", "a,1,4,5,5,2,3,3,2,1,1,1,9,3"), "no column \"d\"");
  }

  void what_is_left_out_is_noted() {
    const LayerList list =
        parse_layer_list(kListHeader + ",flops\nStage 1\n,1,1,4,4,1,1,1,1,0,1,1,1");
    QCOMPARE(list.layers.at(0).name, "line 3");
    QCOMPARE(list.notes.size(), 2U);
    QVERIFY(list.notes[0].find("\"flops\"") != std::string::npos);
  }

  void an_impossible_layer_is_refused_by_its_row() {
    const std::pair<const char*, const char*> cases[] = {
        {"bad,1,6,8,8,8,3,3,1,1,1,4", "4 groups do not divide"},
        {"bad,1,4,4,4,4,7,7,1,1,1,1", "the kernel is larger than the padded input"},
        {"bad,1,4,4,4,4,3,3,1,0,2,1", "the kernel is larger than the padded input"},
        {"bad,1,4,4,4,4,3,3,0,1,1,1", R"("stride" is "0")"},
        {"bad,1,4,4,4,4,3,3,1,-1,1,1", R"("pad" is "-1")"},
        {"bad,1,4.5,4,4,4,3,3,1,1,1,1", R"("c" is "4.5")"},
        {"bad,1,four,4,4,4,3,3,1,1,1,1", R"("c" is "four")"},
        {"bad,1,1e30,4,4,4,3,3,1,1,1,1", R"("c" is "1e30")"},
        {"bad,1,4,4,4,4,3,3,1,1,1", "\"groups\" has no value"},
        {"bad,1,1,024,4,4,4,3,3,1,1,1,1", "it has 13 fields"},
        {"bad,9999999,9999999,9999999,9999999,9999999,1,1,1,0,1,1", "the layer is too large"},
        {"bad,1,1,4,4,1,3,3,9999999,9999999,1,1", "the layer is too large"},
        {"bad,1,512,512,512,512,31,31,1,15,1,1", "the layer is too large"}};
    for (const auto& [row, cause] : cases) {
      ASSAY_VERIFY_REFUSED(parse_layer_list(kListHeader + "\ngood,1,1,1,1,1,1,1,1,0,1,1\n" + row),
                           QString("line 3, layer \"bad\": ") + cause);
    }
    ASSAY_VERIFY_REFUSED(only_layer("", "a,1,1,1,1,1,1,1,1,0,1,1\nb 1 8 8 8 8 3 3 1 1 1 1"),
                         "line 3: its sizes are not separated");
    ASSAY_VERIFY_REFUSED(only_layer("", "a,1,\"1,000\",2,2,1,1,1,1,0,1,1"), "decimal mark");
    ASSAY_VERIFY_REFUSED(only_layer(",transposed", "a,1,1,2,2,1,1,1,1,5,1,1,1"), "no output");
    ASSAY_VERIFY_REFUSED(only_layer(",output_pad", "a,1,1,2,2,1,1,1,1,0,1,1,1"),
                         "only a transposed");
  }

  void a_table_that_is_no_layer_list_is_refused() {
    QVERIFY(!is_layer_list("n,c,h,w\n1,3,8,8\n") && !is_layer_list(std::string("\0\1", 2)));
    ASSAY_VERIFY_REFUSED(parse_layer_list("n,c,h,w\n1,3,8,8\n"), "not a layer list");
    ASSAY_VERIFY_REFUSED(parse_layer_list(kListHeader), "no layers");
    ASSAY_VERIFY_REFUSED(parse_layer_list(kListHeader + ",K"), "two columns are named \"k\"");
    ASSAY_VERIFY_REFUSED(parse_layer_list("n,c,h,w,k,kh,kw,step,pad,dilation,groups"),
                         "no column \"stride\"");
    std::string endless = kListHeader;
    for (size_t i = 0; i <= kMostListedLayers; ++i) endless += "\na,1,1,1,1,1,1,1,1,0,1,1";
    ASSAY_VERIFY_REFUSED(parse_layer_list(endless), "at most");
  }
};

ASSAY_SUITE(LayerListTest)
#include "layer_list_test.moc"
