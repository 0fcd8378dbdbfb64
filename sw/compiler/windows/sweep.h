// The loop nest that convolutions, pooling and batches of small products share:
//
//   result[group, batch, feature, position...] = Σ over channel, tap...
//       input[group, batch, channel, position × stride + tap × dilation − low...]
//       × kernel[group, feature, channel, tap...]
//
// Pooling has no kernel, and may combine by something else than a sum.
#pragma once

#include <array>
#include <optional>

#include "compiler/backend/place.h"
#include "compiler/windows.h"
#include "isa/fields.h"

namespace minitpu::compiler {
class Program;
}

namespace minitpu::compiler::windows {

inline constexpr int kMaxSpatialAxes = 6;

inline constexpr int kGroup = 0, kBatch = 1, kFeature = 2, kChannel = 3;
constexpr int position_axis(int spatial) { return 4 + 2 * spatial; }
constexpr int tap_axis(int spatial) { return 5 + 2 * spatial; }
inline constexpr int kAxes = position_axis(kMaxSpatialAxes);
constexpr int spatial_of(int axis) { return (axis - 4) / 2; }
constexpr bool is_summed(int axis) { return axis >= kChannel && axis % 2 == 1; }
constexpr bool is_pixel(int axis) { return axis == kBatch || (axis > kChannel && axis % 2 == 0); }

using PerAxis = std::array<std::int64_t, kAxes>;
using Order = std::vector<int>;  // Some of the axes.

inline constexpr PerAxis kOnes = [] {
  PerAxis ones;
  ones.fill(1);
  return ones;
}();

// The MXU has channels and features along its lanes, and the vector unit groups.
enum class Engine : std::uint8_t { kMxu, kVector };

struct Strided {
  Place first;
  Type type = Type::kF32;
  PerAxis strides{};  // In bytes. Those of the input's spatial axes stand at position_axis().
};

// An elementwise operation on the finished sums.
struct Stroke {
  enum Kind : std::uint8_t { kLatest, kExtra, kConstant };
  struct Operand {
    Kind kind = kLatest;
    Type type = Type::kF32;
    std::uint32_t value = 0;  // An extra's number, or a constant as a lane holds it.
  };

  Op op = Op::kAdd;
  Type type = Type::kF32;
  std::vector<Operand> operands;
};

struct Sweep {
  Engine engine = Engine::kMxu;
  PerAxis sizes = kOnes;  // None is 0.
  Slides slides;          // Without base dilation.
  Shape input_sizes;      // Of its spatial axes.
  Strided input, result;
  std::optional<Strided> kernel;
  isa::VectorOp combine = isa::VectorOp::kAdd;  // kMove only writes `initial`.
  double initial = 0;                           // It is also the padding.

  Type sums_type = Type::kF32;  // As the engine writes them.
  std::vector<Stroke>
      epilogue;                 // It turns them into the result. All but the last are equally wide.
  std::vector<Strided> extras;  // Its other operands, with the result's axes.

  [[nodiscard]] int result_lane() const { return engine == Engine::kMxu ? kFeature : kGroup; }
  [[nodiscard]] int spatial_axes() const { return static_cast<int>(slides.size()); }
};

void append_tasks(Program& program, const Sweep& sweep);

}  // namespace minitpu::compiler::windows
