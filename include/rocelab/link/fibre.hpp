#pragma once

#include <rocelab/core/units.hpp>

namespace rocelab::inline v1 {

/// Flight time in fibre, at 5 ns a metre.
inline Time fibre_delay(Length cable) { return cable.value() * 5_ns; }

/// The fibre that takes this long.
inline Length fibre_length(Time delay) { return delay.value() * 2e8 * 1_m; }

}
