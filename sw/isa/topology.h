// The shape of a pod, and routes through it. docs/pods.md has a drawing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "isa/fields.h"

namespace minitpu {

// The way of a send: `hops` chips in the direction of `port`, then `turn` chips north.
struct Route {
  isa::Unit port = isa::Unit::kEast;
  std::int32_t hops = 1;
  std::int32_t turn = 0;

  auto operator<=>(const Route&) const = default;
};

// A torus of `width` × `height` chips. Chip `y * width + x` has its east neighbour at x + 1 and
// its north neighbour at y + 1. A ring always lies along X, so 1xN is the same pod as Nx1.
class Topology {
 public:
  static constexpr unsigned kMaxSide = 8;

  Topology() = default;
  // Both throw InputError. The text is `XxY`.
  Topology(unsigned width, unsigned height);
  static Topology parse(std::string_view text);

  // Throws InputError if chips of that preset have too few ports.
  void require_ports(const Config& config) const;

  [[nodiscard]] unsigned width() const { return width_; }
  [[nodiscard]] unsigned height() const { return height_; }
  [[nodiscard]] unsigned chips() const { return width_ * height_; }
  [[nodiscard]] std::string text() const;

  [[nodiscard]] unsigned x(unsigned chip) const { return chip % width_; }
  [[nodiscard]] unsigned y(unsigned chip) const { return chip / width_; }
  // Coordinates wrap round.
  [[nodiscard]] unsigned chip_at(int x, int y) const;

  // What the `pod` instruction and the `pod` register hold on that chip.
  [[nodiscard]] std::uint32_t pod_word(unsigned chip) const;

  // Where a send ends, or nothing if it traps with `bad_route`.
  [[nodiscard]] std::optional<unsigned> target(unsigned chip, Route route) const;
  // A shortest route between two different chips. A tie goes east, or north.
  [[nodiscard]] Route route(unsigned from, unsigned to) const;

  bool operator==(const Topology&) const = default;

 private:
  unsigned width_ = 1;
  unsigned height_ = 1;
};

}  // namespace minitpu
