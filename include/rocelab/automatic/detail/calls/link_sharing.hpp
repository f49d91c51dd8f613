#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <limits>
#include <queue>
#include <rocelab/automatic/detail/calls/call_loads.hpp>
#include <vector>

namespace rocelab::inline v1::automatic::detail {

/// Shares links between the calls that are sending. All QPs of a call move in step, and the rates
/// of the calls' largest QPs are max-min fair. A call's pace is in runs a second.
///
/// Only a link that its calls would overfill can hold them up, so a change reaches no further than
/// such links lead.
class LinkSharing {
public:
    static constexpr std::uint32_t none = ~0U;

    /// How much was shared out.
    struct Effort {
        std::size_t loads = 0;
        std::size_t most = 0;  ///< of one call
        double seconds = 0;    ///< that a run of that call takes at least
    };

    explicit LinkSharing(const CallLoads& loads)
        : loads_(&loads), calls_(loads.calls.size()), links_(loads.links.size()) {}

    void add(std::uint32_t index) {
        const CallLoads::Call& own = loads_->calls[index];
        Call& call = calls_[index];
        call.places.resize(own.shared.size());
        for (std::uint32_t load = 0; load < own.shared.size(); ++load) {
            Link& link = links_[own.shared[load].link];
            call.places[load] = static_cast<std::uint32_t>(link.users.size());
            link.users.push_back({index, load, own.shared[load].seconds});
            link.wanted += own.shared[load].seconds / own.least;
        }
        call.is_sending = true;
        reach(index);
    }

    void remove(std::uint32_t index) {
        const CallLoads::Call& own = loads_->calls[index];
        Call& call = calls_[index];
        for (std::uint32_t load = 0; load < own.shared.size(); ++load) {
            Link& link = links_[own.shared[load].link];
            if (link.is_overfull()) reach_link(own.shared[load].link);
            const User moved = link.users[call.places[load]] = link.users.back();
            calls_[moved.call].places[moved.load] = call.places[load];
            link.users.pop_back();
            link.wanted =
                link.users.empty() ? 0 : link.wanted - own.shared[load].seconds / own.least;
        }
        call.is_sending = false;
    }

    /// Calls `set(call, pace, link that holds it up)` for those that the changes may have reached.
    Effort share(auto set) {
        const Effort effort = spread();
        for (const std::uint32_t index : reached_links_) open(index);
        while (!limits_.empty()) {
            const auto [rate, subject, is_link] = limits_.top();
            limits_.pop();
            if (!is_link) {
                fix(subject, calls_[subject].most, none, set);
                continue;
            }
            const Link& link = links_[subject];
            if (link.rising == 0) continue;
            // Others have left it more room since this limit was noted.
            if (link.fair_rate() > rate * (1 + slack)) {
                limits_.emplace(link.fair_rate(), subject, true);
                continue;
            }
            for (const User& user : link.users)
                fix(user.call, rate / loads_->calls[user.call].largest, subject, set);
        }
        for (const std::uint32_t index : reached_links_) links_[index].is_reached = false;
        reached_links_.clear();
        reached_calls_.clear();
        return effort;
    }

private:
    static constexpr double slack = 1e-9;  // for rounding

    struct User {
        std::uint32_t call;
        std::uint32_t load;  // its place in the call's
        double seconds;
    };

    struct Link {
        std::vector<User> users;
        double wanted = 0;  // the share of it that they would take, each at its own pace
        bool is_reached = false;
        // While it is shared out.
        bool is_congested = false;
        std::size_t rising = 0;
        double room = 0;
        double weight = 0;

        [[nodiscard]] bool is_overfull() const { return wanted > 1 + slack; }
        [[nodiscard]] double fair_rate() const { return room / weight; }
    };

    struct Call {
        std::vector<std::uint32_t> places;  // among the users of each of its links
        double ceiling =
            std::numeric_limits<double>::infinity();  // the pace that it has been cut to
        bool is_sending = false;
        bool is_reached = false;
        // While it is reached.
        std::vector<CallLoads::Load> limits;  // its loads on overfull links
        double most = 0;                      // the pace that it may have
        double offered = 0;                   // the pace that its NICs would let out
    };

    using Limit = std::tuple<double, std::uint32_t, bool>;  // a rate, and its link or call

    void reach(std::uint32_t call) {
        if (!std::exchange(calls_[call].is_reached, true)) reached_calls_.push_back(call);
    }
    void reach_link(std::uint32_t link) {
        if (!std::exchange(links_[link].is_reached, true)) reached_links_.push_back(link);
    }

    Effort spread() {
        Effort effort;
        std::size_t calls_done = 0;
        std::size_t links_done = 0;
        while (calls_done < reached_calls_.size() || links_done < reached_links_.size()) {
            if (links_done < reached_links_.size()) {
                for (const User& user : links_[reached_links_[links_done++]].users)
                    reach(user.call);
                continue;
            }
            const std::uint32_t index = reached_calls_[calls_done++];
            const CallLoads::Call& own = loads_->calls[index];
            Call& call = calls_[index];
            call.limits.clear();
            call.is_reached = call.is_sending;
            if (!call.is_sending) continue;
            call.most = std::min(1 / own.alone, call.ceiling);
            call.offered = 1 / own.offered;
            limits_.emplace(own.largest * call.most, index, false);
            for (const CallLoads::Load& load : own.shared) {
                const Link& link = links_[load.link];
                if (!link.is_overfull()) continue;
                call.limits.push_back(load);
                reach_link(load.link);
                if (!loads_->links[load.link].is_switch)
                    call.offered = std::min(call.offered, 1 / own.offered / link.wanted);
            }
            effort.loads += call.limits.size();
            if (call.limits.size() > effort.most)
                effort = {effort.loads, call.limits.size(), own.least};
        }
        return effort;
    }

    void open(std::uint32_t index) {
        Link& link = links_[index];
        if (!link.is_overfull()) return;
        link.rising = link.users.size();
        link.weight = 0;
        double offered = 0;
        for (const User& user : link.users) {
            link.weight += user.seconds / loads_->calls[user.call].largest;
            offered += user.seconds * calls_[user.call].offered;
        }
        link.is_congested = loads_->links[index].is_switch && offered > 1 + slack;
        link.room = link.is_congested ? loads_->cuts.capacity(offered) : 1;
        limits_.emplace(link.fair_rate(), index, true);
    }

    void fix(std::uint32_t index, double pace, std::uint32_t held_by, auto& set) {
        if (!std::exchange(calls_[index].is_reached, false)) return;
        for (const CallLoads::Load& load : calls_[index].limits) {
            Link& link = links_[load.link];
            --link.rising;
            link.room -= pace * load.seconds;
            link.weight -= load.seconds / loads_->calls[index].largest;
        }
        if (loads_->cuts.last && held_by != none && links_[held_by].is_congested)
            calls_[index].ceiling = pace;
        set(index, pace, held_by);
    }

    const CallLoads* loads_;
    std::vector<Call> calls_;
    std::vector<Link> links_;
    std::vector<std::uint32_t> reached_calls_;
    std::vector<std::uint32_t> reached_links_;
    std::priority_queue<Limit, std::vector<Limit>, std::greater<>> limits_;
};

}
