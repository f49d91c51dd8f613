#pragma once

#include <algorithm>
#include <cmath>
#include <rocelab/scenario/detail/jobs/job_layout.hpp>

namespace rocelab::inline v1::fluid::detail {

/// A step may run on past a message's arrival for as long as this many messages take to send. Each
/// link in a collective's longest chain of messages then delays it by at most its part of 2%, and
/// by under half of that on average. Without this, a stream of small chunks keeps all steps short.
inline double slack_in_messages(const rocelab::detail::JobLayout& layout, std::uint32_t flow) {
    constexpr double most = 0.02;
    if (!layout.owns(flow)) return 0;
    const auto& stage = layout.stages[layout.qps[flow - layout.first_flow].from];
    if (stage.lead > 0) return most * static_cast<double>(stage.lead);
    const auto& call = layout.calls[layout.tasks[stage.task].call];
    const auto& collective =
        std::get<Collective>(layout.jobs[call.job].spec->steps[call.step].work);
    const auto ranks = static_cast<double>(call.ranks);
    const bool is_tree = collective.algorithm == Algorithm::tree;
    const double chain = is_tree ? 2 * std::log2(ranks + 1) : ranks;
    return most * std::max(static_cast<double>(stage.messages) / chain, 1.0);
}

}
