#include "engine/ops/attention.h"

#include <cmath>
#include <limits>

#include "engine/ops/axes.h"
#include "engine/ops/composition.h"

namespace assay {
namespace {

constexpr double kRuledOut = -std::numeric_limits<double>::infinity();

}  // namespace

Term split_heads(const Term& tokens, int64_t heads) {
  const Shape& shape = tokens.shape();
  if (shape.size() != 3 || heads < 1 || shape[2] % heads != 0)
    refuse("{} cannot be split into {} heads", format_shape(shape), heads);
  return tokens.reshaped({shape[0], shape[1], heads, shape[2] / heads}).transposed({0, 2, 1, 3});
}

Term merged_heads(const Term& heads) {
  const Shape& shape = heads.shape();
  return heads.transposed({0, 2, 1, 3}).reshaped({shape[0], shape[2], shape[1] * shape[3]});
}

AttentionBias::AttentionBias(const Term& query, int64_t keys, const Term& offset)
    : zero_(query.literal(0)),
      queries_(Term::counting(query.lowering(), query.shape()[2]).along(2, 4) + offset.along(0, 4)),
      keys_(Term::counting(query.lowering(), keys).along(3, 4)) {}

void AttentionBias::add(const Term& addend) {
  if (addend.rank() > 4)
    refuse("a mask of {} has more than four axes", format_shape(addend.shape()));
  Shape shape = addend.shape();
  shape.insert(shape.begin(), 4 - shape.size(), 1);
  const Term spread = addend.cast(zero_.dtype()).reshaped(shape);
  total_ = total_ ? *total_ + spread : spread;
}

void AttentionBias::allow(const Term& allowed) {
  add(where(allowed, zero_, zero_.literal(kRuledOut)));
}

void AttentionBias::limit_reach(int64_t before, int64_t after) {
  if (before >= 0)
    allow(less_or_equal(queries_ - keys_, keys_.literal(static_cast<double>(before))));
  if (after >= 0) allow(less_or_equal(keys_ - queries_, keys_.literal(static_cast<double>(after))));
}

Term AttentionBias::is_among_first(const Term& counts) const {
  return less(keys_, counts.cast(DType::Int64).along(0, 4));
}

AttentionResult attend(const Term& query, const Term& key, const Term& value,
                       const AttentionBias& bias) {
  const Shape& q = query.shape();
  const Shape& k = key.shape();
  const Shape& v = value.shape();
  if (k[0] != q[0] || k[3] != q[3] || k[1] == 0 || q[1] % k[1] != 0 ||
      !std::equal(k.begin(), k.end() - 1, v.begin())) {
    refuse("heads of {}, {} and {} do not fit together", format_shape(q), format_shape(k),
           format_shape(v));
  }
  const Attributes& given = query.lowering().attributes();
  const double stated = given.real("scale", 0);
  const double scale = stated != 0 ? stated : 1 / std::sqrt(static_cast<double>(q[3]));
  // The heads that share a key are taken as one with more queries, so that no key is copied.
  const int64_t grouped = q[1] / k[1] * q[2];
  const Shape all{q[0], q[1], q[2], k[2]};
  const Term scores =
      matmul((query * scale).reshaped({q[0], k[1], grouped, q[3]}), key.transposed({0, 1, 3, 2}))
          .reshaped(all);
  const double cap = given.real("softcap", 0);
  const Term capped = cap > 0 ? (scores * (1 / cap)).map(PointwiseOp::Tanh) * cap : scores;

  Term biased = capped;
  std::optional<Term> has_keys;
  if (const std::optional<Term>& added = bias.total()) {
    std::ignore = added->broadcast_to(all);
    const Term is_empty = equal(added->reduced(Reducer::Max, {3}), query.literal(kRuledOut));
    has_keys = where(is_empty, query.literal(0), query.literal(1));
    biased = capped + where(is_empty, query.literal(0), *added);
  }
  const Term weights = applied("Softmax", {biased});
  const Term output =
      matmul(weights.reshaped({q[0], k[1], grouped, k[2]}), value.cast(query.dtype()))
          .reshaped({q[0], q[1], q[2], v[3]});
  return {scores, capped, weights, has_keys, has_keys ? output * *has_keys : output};
}

Term rotated(const Term& heads, const Term& cosines, const Term& sines, bool interleaved) {
  Shape shape = heads.shape();
  const Shape& table = cosines.shape();
  if (table.size() != 3 || sines.shape() != table || 2 * table[2] > shape[3]) {
    refuse("angles of {} do not fit heads of {}", format_shape(table), format_shape(shape));
  }
  const int64_t pairs = table[2];
  const int64_t rest = std::exchange(shape[3], pairs) - 2 * pairs;
  const auto for_each_head = [&](const Term& angles) {
    return angles.reshaped({table[0], 1, table[1], pairs}).broadcast_to(shape);
  };
  const Term cosine = for_each_head(cosines);
  const Term sine = for_each_head(sines);
  const Term x = heads.sliced(3, 0, pairs, interleaved ? 2 : 1);
  const Term y = heads.sliced(3, interleaved ? 1 : pairs, pairs, interleaved ? 2 : 1);
  std::vector<Term> parts{x * cosine - y * sine, x * sine + y * cosine};
  if (interleaved) {
    const Shape apart{shape[0], shape[1], shape[2], pairs, 1};
    shape[3] = 2 * pairs;
    parts = {concatenated({parts[0].reshaped(apart), parts[1].reshaped(apart)}, 4).reshaped(shape)};
  }
  if (rest > 0) parts.push_back(heads.sliced(3, 2 * pairs, rest));
  return parts.size() == 1 ? parts[0] : concatenated(parts, 3);
}

}  // namespace assay
