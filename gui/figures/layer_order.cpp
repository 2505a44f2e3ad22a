#include <igraph.h>

#include <algorithm>
#include <memory>
#include <mutex>

#include "gui/figures/layered_graph.h"

namespace assay::gui {
namespace {

constexpr int kOrderingSweeps = 24;  // The order seldom improves after a dozen.

}  // namespace

// Only the order is taken from igraph's Sugiyama layout. Its coordinates give a lane as much room
// as a box.
void reduceCrossings(LayeredGraph& graph) {
  if (graph.links.empty()) return;
  std::vector<igraph_integer_t> ends;
  for (const Edge& link : graph.links) ends.insert(ends.end(), {link.from, link.to});
  const std::vector<igraph_integer_t> layers(graph.layer.begin(), graph.layer.end());

  // igraph keeps its error state in globals, so only one thread may be inside it.
  static std::mutex igraphMutex;
  const std::scoped_lock lock(igraphMutex);
  // The default handler aborts. After a failure the order stays as it is, which is valid.
  igraph_set_error_handler(igraph_error_handler_ignore);

  igraph_vector_int_t endsView;
  igraph_vector_int_t layersView;
  igraph_vector_int_view(&endsView, ends.data(), std::ssize(ends));
  igraph_vector_int_view(&layersView, layers.data(), std::ssize(layers));

  igraph_t linked;
  if (igraph_create(&linked, &endsView, graph.size(), true) != IGRAPH_SUCCESS) return;
  const std::unique_ptr<igraph_t, void (*)(igraph_t*)> linkedOwner(&linked, igraph_destroy);
  igraph_matrix_t places;
  if (igraph_matrix_init(&places, 0, 0) != IGRAPH_SUCCESS) return;
  const std::unique_ptr<igraph_matrix_t, void (*)(igraph_matrix_t*)> placesOwner(
      &places, igraph_matrix_destroy);
  if (igraph_layout_sugiyama(&linked, &places, nullptr, nullptr, &layersView, 1, 1, kOrderingSweeps,
                             nullptr) != IGRAPH_SUCCESS) {
    return;
  }
  for (std::vector<int>& layer : graph.layers) {
    std::ranges::stable_sort(layer, {}, [&](int vertex) { return MATRIX(places, vertex, 0); });
  }
}

}  // namespace assay::gui
