#pragma once

#include <cmath>

// The fluid faces are templates over a scalar. They need its arithmetic, and these two functions,
// which a scalar that carries derivatives overloads in its own namespace.
namespace rocelab::inline v1 {

inline double value_of(double x) { return x; }

/// A function of `x` that has this value and slope there.
inline double chain(double /*x*/, double value, double /*slope*/) { return value; }

}
