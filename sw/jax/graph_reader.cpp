#include "jax/graph_reader.h"

#include <fmt/format.h>

#include <cstring>
#include <map>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "compiler/composites/arithmetic.h"
#include "compiler/composites/reduce.h"
#include "compiler/composites/sort.h"
#include "compiler/control.h"
#include "compiler/indexing.h"
#include "compiler/windows.h"
#include "isa/error.h"

namespace minitpu::jax {
namespace {

using namespace compiler;
using Json = nlohmann::json;
template <typename T>
using ByName = std::map<std::string_view, T>;

const ByName<Type> kTypes{{"f32", Type::kF32},  {"bf16", Type::kBf16}, {"i32", Type::kI32},
                          {"u32", Type::kU32},  {"i8", Type::kI8},     {"u8", Type::kU8},
                          {"bool", Type::kBool}};

const ByName<Value (*)(Value)> kUnary{{"negate", operator- },
                                       {"not", operator~},
                                        {"abs", abs},
                                        {"sign", sign},
                                        {"floor", floor},
                                        {"ceil", ceil},
                                        {"round", round},
                                        {"round_away", round_away},
                                        {"exp", exp},
                                        {"exp2", exp2},
                                        {"expm1", expm1},
                                        {"log2", log2},
                                        {"log", log},
                                        {"log1p", log1p},
                                        {"logistic", logistic},
                                        {"reciprocal", reciprocal},
                                        {"sqrt", sqrt},
                                        {"rsqrt", rsqrt},
                                        {"cbrt", cbrt},
                                        {"tanh", tanh},
                                        {"sin", sin},
                                        {"cos", cos},
                                        {"tan", tan},
                                        {"is_finite", is_finite},
                                        {"count_ones", count_ones},
                                        {"count_leading_zeros", count_leading_zeros},
                                        {"total_order_key", total_order_key}};

const ByName<Value (*)(Operand, Operand)> kOperators{{"add", operator+ },
                                                      {"subtract", operator- },
                                                       {"multiply", operator* },
                                                        {"divide", operator/ },
                                                         {"and", operator& },
                                                          {"or", operator| },
                                                           {"xor", operator^ },
                                                            {"shift_left", operator<< },
                                                             {"minimum", minimum},
                                                             {"maximum", maximum},
                                                             {"multiply_high", multiply_high},
                                                             {"equal", equal},
                                                             {"not_equal", not_equal},
                                                             {"less", less},
                                                             {"less_equal", less_equal},
                                                             {"greater", greater},
                                                             {"greater_equal", greater_equal}};

const ByName<Value (*)(Value, Value)> kBinary{{"remainder", remainder},
                                              {"power", power},
                                              {"atan2", atan2},
                                              {"shift_right_logical", shift_right_logical},
                                              {"shift_right_arithmetic", shift_right_arithmetic}};

const ByName<Reduction> kReductions{{"reduce_sum", Reduction::kSum},
                                    {"reduce_max", Reduction::kMax},
                                    {"reduce_min", Reduction::kMin}};

std::int64_t integer(const Json& json) { return json.get<std::int64_t>(); }
Axes integers(const Json& json) { return json.get<Axes>(); }
Type element_of(const Json& json) { return kTypes.at(json.at("type").get<std::string>()); }
TensorType type_of(const Json& json) { return {element_of(json), integers(json.at("shape"))}; }

Values part(const Values& values, std::size_t first, std::size_t end) {
  return {values.begin() + first, values.begin() + end};
}

IndexAxes index_axes(const Json& json) {
  return {integers(json.at("window")),           integers(json.at("collapsed")),
          integers(json.at("operand_batching")), integers(json.at("index_batching")),
          integers(json.at("indexed")),          integer(json.at("index_vector"))};
}

Slides slides_of(const Json& json) {
  Slides slides;
  for (const Json& axis : json.at("slides")) {
    const Axes n = integers(axis);
    slides.push_back({n.at(0), n.at(1), n.at(2), n.at(3), n.at(4)});
  }
  return slides;
}

ProductOptions product_options(const Json& json) {
  const std::int64_t passes = integer(json.at("passes"));
  return {element_of(json), passes == 6   ? Precision::kHighest
                            : passes == 3 ? Precision::kHigh
                                          : Precision::kDefault};
}

DotAxes dot_axes(const Json& json) {
  const Json& batch = json.at("batch");
  const Json& contracting = json.at("contracting");
  return {integers(batch.at(0)), integers(batch.at(1)), integers(contracting.at(0)),
          integers(contracting.at(1))};
}

template <typename Roles>
Roles axis_roles(const Json& json) {
  return {integer(json.at(0)), integer(json.at(1)), integers(json.at(2))};
}

Convolution convolution_form(const Json& json) {
  return {.input = axis_roles<ImageAxes>(json.at("input")),
          .kernel = axis_roles<KernelAxes>(json.at("kernel")),
          .output = axis_roles<ImageAxes>(json.at("output")),
          .slides = slides_of(json),
          .reversed = json.at("reversed").get<std::vector<bool>>(),
          .feature_groups = integer(json.at("feature_groups")),
          .batch_groups = integer(json.at("batch_groups"))};
}

// The instructions that have one result and no region.
std::optional<Value> plain(const std::string& op, const Json& json, const Values& in) {
  const auto list = [&](const char* name) { return integers(json.at(name)); };
  const auto number = [&](const char* name) { return integer(json.at(name)); };
  const Value x = in.at(0);
  if (kUnary.contains(op)) return kUnary.at(op)(x);
  if (kOperators.contains(op)) return kOperators.at(op)(x, in.at(1));
  if (kBinary.contains(op)) return kBinary.at(op)(x, in.at(1));
  if (op == "select") return select(x, in.at(1), in.at(2));
  if (op == "clamp") return clamp(x, in.at(1), in.at(2));
  if (op == "convert") return convert(x, element_of(json));
  if (op == "bitcast") return bitcast(x, element_of(json));
  if (op == "reduce_precision") {
    return reduce_precision(x, number("exponent_bits"), number("fraction_bits"));
  }
  if (op == "broadcast") return broadcast_in_dim(x, list("shape"), list("axes"));
  if (op == "reshape") return reshape(x, list("shape"));
  if (op == "transpose") return transpose(x, list("axes"));
  if (op == "reverse") return reverse(x, list("axes"));
  if (op == "slice") return slice(x, list("starts"), list("limits"), list("steps"));
  if (op == "concatenate") return concatenate(in, number("axis"));
  if (op == "pad") return pad(x, in.at(1), list("low"), list("high"), list("interior"));
  if (op == "dynamic_slice") return dynamic_slice(x, part(in, 1, in.size()), list("sizes"));
  if (op == "dynamic_update_slice") {
    const Value update = in.at(1);
    return dynamic_update_slice(x, update, part(in, 2, in.size()));
  }
  if (op == "gather") return gather(x, in.at(1), index_axes(json.at("axes")), list("sizes"));
  if (kReductions.contains(op)) return reduce(x, list("axes"), kReductions.at(op));
  if (op == "argmax") return argmax(x, number("axis"));
  if (op == "dot_general") return dot_general(x, in.at(1), dot_axes(json), product_options(json));
  if (op == "convolution") {
    return convolution(x, in.at(1), convolution_form(json), product_options(json));
  }
  return std::nullopt;
}

class Reader {
 public:
  Reader(const Json& document, std::span<const std::uint8_t> constants)
      : document_(document), constants_(constants) {}

  Graph read() && {
    try {
      replay(document_.at("body"));
    } catch (const InputError& error) {
      if (std::string_view(error.what()).find(origin_) != std::string_view::npos) throw;
      throw InputError(fmt::format("{} ({})", error.what(), origin_));
    }
    for (const Json& output : document_.at("outputs")) {
      std::optional<Value> donated;
      if (!output.at("donated").is_null()) donated = parameters_.at(integer(output.at("donated")));
      graph_.output(output.at("name").get<std::string>(), values_.at(integer(output.at("value"))),
                    donated);
    }
    return std::move(graph_);
  }

 private:
  [[nodiscard]] Values look_up(const Json& numbers) const {
    Values found;
    for (const Json& number : numbers) found.push_back(values_.at(integer(number)));
    return found;
  }

  void set_origin(const std::string& origin) {
    if (origin == origin_) return;
    origin_ = origin;
    graph_.set_origin(origin);
  }

  void replay(const Json& body) {
    for (const Json& json : body) {
      set_origin(document_.at("origins").at(integer(json.at("origin"))).get<std::string>());
      std::int64_t number = integer(json.at("result"));
      for (const Value result : instruction(json)) values_[number++] = result;
    }
  }

  Values region(const Json& json, const Values& arguments) {
    for (std::size_t i = 0; i < arguments.size(); ++i) {
      values_[integer(json.at("arguments").at(i))] = arguments[i];
    }
    const std::string outer = origin_;
    replay(json.at("body"));
    set_origin(outer);
    return look_up(json.at("results"));
  }

  // A region of scalars, as a function of two lists of tensors.
  Combiner elementwise(const Json& json) {
    return [this, &json](Values first, const Values& second) {
      first.insert(first.end(), second.begin(), second.end());
      Values results = region(json, first);
      for (Value& result : results) result = broadcast(result, first.at(0).shape());
      return results;
    };
  }

  Value constant(const Json& json) {
    const TensorType type = type_of(json);
    const auto offset = json.at("offset").get<std::size_t>();
    const auto size = static_cast<std::size_t>(type.bytes());
    if (offset > constants_.size() || size > constants_.size() - offset) {
      throw std::out_of_range("a constant lies beyond the end");
    }
    const auto data = constants_.subspan(offset, size);
    return graph_.constant({type, Bytes(data.begin(), data.end())});
  }

  Values instruction(const Json& json) {
    const auto op = json.at("op").get<std::string>();
    if (op == "constant") return {constant(json)};
    if (op == "iota") return {graph_.iota(type_of(json), integer(json.at("axis")))};
    if (op == "parameter") {
      parameters_.push_back(graph_.parameter(json.at("name").get<std::string>(), type_of(json)));
      return {parameters_.back()};
    }
    const Values in = look_up(json.at("operands"));
    if (const std::optional<Value> result = plain(op, json, in)) return {*result};
    if (op == "top_k") {
      const TopK top = top_k(in[0], integer(json.at("k")));
      return {top.values, top.indices};
    }
    if (op == "while") {
      return while_loop(
          in, [&](const Values& state) { return region(json.at("condition"), state).at(0); },
          [&](const Values& state) { return region(json.at("step"), state); });
    }
    if (op == "case") {
      std::vector<std::function<Values()>> branches;
      for (const Json& branch : json.at("branches")) {
        branches.emplace_back([this, &branch] { return region(branch, {}); });
      }
      return switch_case(in[0], branches);
    }
    if (op == "sort") {
      const Combiner before = elementwise(json.at("before"));
      const auto comparator = [&](const Values& a, const Values& b) { return before(a, b).at(0); };
      return sort(in, integer(json.at("axis")), comparator, json.at("stable").get<bool>());
    }
    return combining(op, json, in);
  }

  Values combining(const std::string& op, const Json& json, const Values& in) {
    const Combiner combine = elementwise(json.at("combine"));
    const std::size_t count = in.size() / 2;
    const Values inputs = part(in, 0, count);
    const Values others = part(in, count, 2 * count);
    if (op == "scatter") {
      return scatter(inputs, in.back(), others, index_axes(json.at("axes")), combine,
                     json.at("unique").get<bool>());
    }
    if (op == "reduce") {
      return reduce(inputs, others, integers(json.at("axes")), combine,
                    json.at("commutes").get<bool>());
    }
    const Shape window = integers(json.at("window"));
    if (op == "reduce_window")
      return reduce_window(inputs, others, window, slides_of(json), combine);
    if (op != "select_and_scatter") throw std::out_of_range("no instruction is called " + op);
    const Combiner stays = elementwise(json.at("select"));
    const auto selector = [&](Value chosen, Value next) { return stays({chosen}, {next}).at(0); };
    return {
        select_and_scatter(in[0], in.at(1), in.at(2), window, slides_of(json), selector, combine)};
  }

  const Json& document_;
  std::span<const std::uint8_t> constants_;
  Graph graph_;
  Values parameters_;
  std::unordered_map<std::int64_t, Value> values_;  // Each replay of a region overwrites its own.
  std::string origin_;
};

InputError damaged(std::string_view problem) {
  return InputError(fmt::format("the importer's graph is damaged: {}", problem));
}

}  // namespace

Graph read_graph(std::span<const std::uint8_t> bytes) {
  std::uint64_t length = 0;
  if (bytes.size() < sizeof length) throw damaged("it has no header");
  std::memcpy(&length, bytes.data(), sizeof length);
  bytes = bytes.subspan(sizeof length);
  if (length > bytes.size()) throw damaged("it is cut short");
  try {
    const Json document = Json::parse(bytes.data(), bytes.data() + length);
    return Reader(document, bytes.subspan(length)).read();
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  } catch (const std::out_of_range& error) {
    throw damaged(error.what());
  }
}

}  // namespace minitpu::jax
