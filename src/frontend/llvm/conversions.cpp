#include "frontend/llvm/conversions.h"

#include "frontend/llvm/floats.h"

namespace heddle::importer {
namespace {

Rounding rounding_in(std::string_view name, Rounding otherwise) {
  // In the order of `Rounding`.
  constexpr std::array<std::string_view, 4> suffixes = {"_rte", "_rtz", "_rtn", "_rtp"};
  for (size_t position = 0; position < suffixes.size(); ++position) {
    if (name.find(suffixes[position]) != std::string_view::npos) return static_cast<Rounding>(position);
  }
  return otherwise;
}

template <bool IsSigned, Rounding Mode>
Value saturate(const BuiltinCall& call) {
  Value value = call.arguments[0];
  if (Mode != Rounding::toward_zero) value = call.builder->unary(Op::round, value, flags_of(Mode));
  return float_to_clamped_integer(*call.builder, value, width_of(call.result), IsSigned, 0).value();
}

template <bool IsSigned>
constexpr std::array saturations = {saturate<IsSigned, Rounding::nearest_even>,
                                    saturate<IsSigned, Rounding::toward_zero>, saturate<IsSigned, Rounding::down>,
                                    saturate<IsSigned, Rounding::up>};

}  // namespace

Builtin find_saturating_conversion(std::string_view name, Element element) {
  const bool is_from_float = element == Element::single || element == Element::double_or_half;
  if (!is_from_float || !name.starts_with("convert_") || name.find("_sat") == std::string_view::npos) return {};
  const auto& by_rounding = name.starts_with("convert_u") ? saturations<false> : saturations<true>;
  return {by_rounding[static_cast<size_t>(rounding_in(name, Rounding::toward_zero))], 1, element};
}

void HalfStore::emit(Builder& builder, std::span<const Value> lanes, Value index, Value base) const {
  ValueList halves;
  for (const Value lane : lanes) halves.push_back(resize_float(builder, lane, Type::b16, flags_of(rounding)));
  const auto stride = static_cast<uint32_t>(2 * (is_aligned ? std::bit_ceil(lanes.size()) : lanes.size()));
  const Value address = builder.binary(Op::offset, base, builder.with_constant(Op::mul, index, stride));
  // Programs give `vstorea_half` addresses that are less aligned than it asks, and other compilers accept them.
  builder.store(address, halves, {.alignment = 2});
}

std::optional<HalfStore> find_half_store(std::string_view mangled_name) {
  constexpr size_t start = std::string_view("_Z11").size();
  if (!mangled_name.starts_with("_Z") || mangled_name.size() < start) return {};
  const std::string_view name = mangled_name.substr(start);
  const bool is_aligned = name.starts_with("vstorea_half");
  if (!is_aligned && !name.starts_with("vstore_half")) return {};
  return HalfStore{rounding_in(name, Rounding::nearest_even), is_aligned};
}

}  // namespace heddle::importer
