// Loops and branches, which run on the scalar unit.
//
// Each callback is called once, and builds its part in the same graph. It may use any value from
// outside, but the values that it makes are gone when it returns.
#pragma once

#include <functional>

#include "compiler/graph.h"

namespace minitpu::compiler {

// `condition` gives a bool scalar, and `body` values of the same types as the initial ones.
Values while_loop(const Values& initial, const std::function<Value(const Values&)>& condition,
                  const std::function<Values(const Values&)>& body);

// Runs the branch that the i32 scalar `index` names, or the last if it names none. All branches
// give values of the same types.
Values switch_case(Value index, const std::vector<std::function<Values()>>& branches);

}  // namespace minitpu::compiler
