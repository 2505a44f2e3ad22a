#include "engine/ops/composition.h"

#include "engine/ops/axes.h"
#include "engine/ops/registry.h"

namespace assay {

Term applied(std::string_view op, const std::vector<Term>& inputs, const Attributes& attributes) {
  Lowering& lowering = inputs.front().lowering();
  return {lowering, lower_as(lowering, op, {inputs.begin(), inputs.end()}, attributes)};
}

Attributes attributes_among(const Lowering& lowering,
                            std::initializer_list<std::string_view> names) {
  Attributes some = lowering.attributes();
  std::erase_if(some.entries,
                [&](const auto& entry) { return std::ranges::count(names, entry.first) == 0; });
  return some;
}

Term input_of_rank(Lowering& lowering, size_t index, int rank) {
  if (const Operand& input = lowering.input(index); input.rank() != rank) {
    refuse("input {} is {}, and only one of {} axes is supported", index,
           format_shape(input.shape()), rank);
  }
  return Term::input(lowering, index);
}

Term plus_input(const Term& x, size_t index) {
  return x.lowering().has_input(index) ? x + Term::input(x.lowering(), index) : x;
}

Term concatenated(const std::vector<Term>& parts, int axis) {
  return applied("Concat", parts, {{{"axis", int64_t{axis}}}});
}

Term taken(const Term& data, int axis, const Term& indices) {
  return applied("Gather", {data, indices}, {{{"axis", int64_t{axis}}}});
}

Term taken_by_batch(const Term& data, int axis, const Term& indices) {
  Lowering& lowering = data.lowering();
  Shape shape = data.shape();
  const int64_t length = std::exchange(shape[axis], indices.shape()[1]);
  const int64_t lines = extent_product(shape, 0, axis);
  // This refuses an index that would reach into the next line.
  const Term places = taken(Term::counting(lowering, length), 0, indices);
  const Term rows =
      Term::counting(lowering, lines).reshaped({shape[0], extent_product(shape, 1, axis), 1}) *
          static_cast<double>(length) +
      places.broadcast_to({shape[0], shape[axis]}).reshaped({shape[0], 1, shape[axis]});
  const Term matrix = data.reshaped({lines * length, extent_product(shape, axis + 1, data.rank())});
  return taken(matrix, 0, rows).reshaped(shape);
}

Term padded(const Term& x, int axis, int64_t before, int64_t after, double fill) {
  if (before == 0 && after == 0) return x;
  const auto margin = [&](int64_t count) {
    Shape shape = x.shape();
    shape[axis] = count;
    return x.literal(fill).broadcast_to(shape);
  };
  return concatenated({margin(before), x, margin(after)}, axis);
}

}  // namespace assay
