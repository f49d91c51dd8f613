#pragma once

#include <algorithm>
#include <functional>
#include <utility>
#include <vector>

namespace rocelab::inline v1::detail {

/// Stands in for `std::stable_sort`, which draws a warning from Clang 19 with GCC 12's library.
template <std::ranges::random_access_range Range, class Key>
void sort_stably(Range& items, Key key) {
    const std::vector before(items.begin(), items.end());
    std::vector<std::pair<std::decay_t<decltype(std::invoke(key, before[0]))>, std::size_t>> order;
    order.reserve(before.size());
    for (const auto& item : before) order.emplace_back(std::invoke(key, item), order.size());
    std::ranges::sort(order);
    std::ranges::transform(order, items.begin(),
                           [&](const auto& entry) { return before[entry.second]; });
}

}
