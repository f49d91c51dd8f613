#pragma once

namespace rocelab::inline v1::detail {

/// The last point at which `holds` is true, given that it is at `low` and then changes at most
/// once.
template <class Predicate>
double last_that(Predicate holds, double low, double high) {
    for (int step = 0; step < 64; ++step) {
        const double middle = (low + high) / 2;
        (holds(middle) ? low : high) = middle;
    }
    return low;
}

}
