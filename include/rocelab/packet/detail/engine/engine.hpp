#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/packet/detail/engine/nodes.hpp>
#include <rocelab/packet/detail/engine/shards.hpp>
#include <rocelab/packet/detail/engine/thread_team.hpp>
#include <vector>

namespace rocelab::inline v1::packet::detail {

/// The whole state of a simulated fabric, and the loop that moves it through time.
///
/// Nothing that a node does reaches a neighbour sooner than their link's latency. So in a window no
/// longer than that, each node can take all its arrivals in one go, while its state is in cache,
/// and nodes can run side by side.
///
/// While someone listens, a host on which a flow or a message may end runs that window one event at
/// a time, ahead of the others. So each notice is found before any other host has passed its time.
class Engine {
public:
    Engine(const Plan& plan, Routes routes, const Windows& windows, const NodeMakers& makers,
           Workloads& workloads, int threads)
        : nodes_(plan, routes, windows, makers),
          shards_(plan.fabric(), plan.traffic().flows(), routes, windows, threads),
          commons_{
              std::move(routes), {}, Traces(shards_.all().size(), nodes_.hosts->wants_stamps())},
          sides_(windows.sides) {
        const Topology& topology = plan.fabric().topology();
        // A timeout could then be set and end its flow within one window, unforeseen.
        const bool hasty = to_picoseconds(plan.fabric().nic().timeout) < windows.length;
        for (NodeId node = 0; node < topology.nodes(); ++node) {
            merging_.push_back({windows.merged[node] || (!nodes_.is_switch(node) && hasty)});
            has_short_links_ |= merging_.back().merged;
        }
        JobStart start(*nodes_.hosts);
        workloads.start(start);
        for (const NodeId node : topology.hosts())
            shards_.of(node).calendar.wake(node, nodes_.hosts->next_event(node));
    }

    /// All that happens before this time has been simulated.
    [[nodiscard]] Picoseconds now() const { return now_; }

    /// A flow may start at this time or later.
    [[nodiscard]] Picoseconds clock() const { return std::max(now_, merged_clock_); }

    /// No flow ends before this. Holds once `advance` has stopped for its `due`.
    [[nodiscard]] Picoseconds quiet_until() const {
        const Calendar& calendar = shards_.calendar();
        return std::min(calendar.next_current(), std::max(shards_.next_work(), calendar.end()));
    }

    /// Runs until `until`, or stops at the end of the window in which it has handled about `budget`
    /// packets. Returns the budget that is left. It stops short, and leaves a flow free to start
    /// then, at `due` and at a notice.
    std::int64_t advance(Picoseconds until, Picoseconds due, std::int64_t budget,
                         Workloads& workloads) {
        for (Network& network : shards_.all())
            std::tie(network.commons, network.workloads) = std::pair(&commons_, &workloads);
        const Calendar& calendar = shards_.calendar();
        budget_ = budget;
        while (now_ < until && budget_ > 0) {
            const Picoseconds end = std::min(until, calendar.end());
            const bool merges = has_short_links_ || workloads.listening || !watched_.empty();
            if (!merges && !sides_[0].empty() && now_ == calendar.start() &&
                shards_.next_work() < calendar.end() &&
                now_ + 2 * calendar.window() <= std::min(until, due)) {
                take_turns(std::min(until, due));
                continue;
            }
            const bool goes_on = merges ? run_merged(end, due, workloads) : end <= due;
            if (merges) hand_on_signals();
            if (!goes_on) break;
            const std::span<const NodeId> busy = shards_.take_busy();
            run_window(busy, end);
            now_ = !busy.empty() ? end : std::clamp(shards_.next_work(), end, std::min(until, due));
            opened_ = false;
            if (now_ >= calendar.end()) move_on();
        }
        return budget_;
    }

    /// Call when a host has been given something to do at `time`.
    void wake(NodeId node, Picoseconds time) {
        merging_[node].merged ? wake_merged(node, time)
                              : shards_.of(node).calendar.wake(node, time);
    }

    Nodes& nodes() { return nodes_; }
    Commons& commons() { return commons_; }
    /// For a QP that had been counted as ended, and has more to send.
    void revive_flow() { --shards_.all().front().flows_ended; }
    [[nodiscard]] const Nodes& nodes() const { return nodes_; }

    [[nodiscard]] const Routes& routes() const { return commons_.routes; }
    [[nodiscard]] const Shards& shards() const { return shards_; }

private:
    /// Jobs start by setting a timer for each rank.
    class JobStart final : public rocelab::detail::SolverNetwork {
    public:
        explicit JobStart(Hosts& hosts) : hosts_(&hosts) {}
        [[nodiscard]] Picoseconds now() const override { return {}; }
        void set_timer(NodeId host, Picoseconds time, std::uint64_t tag) override {
            hosts_->set_job_timer(host, time, static_cast<std::uint32_t>(tag));
        }

    private:
        workload::QpId open_qp(NodeId /*src*/, NodeId /*dst*/,
                               const Service& /*service*/) override {
            throw std::logic_error("a job's QPs are laid out before the run");
        }
        void post_messages(workload::QpId /*qp*/, Bytes /*size*/, std::int64_t /*count*/) override {
            throw std::logic_error("a job cannot post before its first timer");
        }

        Hosts* hosts_;
    };

    struct Merging {
        bool merged = false;
        Picoseconds wake = never;  // within the window
    };

    /// Where every link joins the two sides, one side can run until a window past the other. So
    /// they take turns, and each visit covers two windows. They end level, no later than `until`.
    void take_turns(Picoseconds until) {
        const Picoseconds window = shards_.calendar().window();
        auto side = static_cast<std::size_t>(now_ / window % 2);
        run_window(shards_.take_busy(1, sides_[1 - side]), now_ + window);
        for (;; side = 1 - side) {
            const bool goes_on = now_ + 2 * window <= until && budget_ > 0 &&
                                 shards_.next_work() < now_ + 2 * window;
            const std::uint32_t windows = goes_on ? 2 : 1;
            run_window(shards_.take_busy(windows, sides_[side]), now_ + windows * window);
            shards_.move_to(now_ += window);
            if (!goes_on) break;
        }
    }

    void run_window(std::span<const NodeId> busy, Picoseconds end) {
        // With fewer packets than this in a window, threads would cost more than they save.
        constexpr std::int64_t worth_sharing = 256;
        const std::span<Network> networks = shards_.all();
        if (networks.size() == 1) {
            visit_all(busy, end, networks.front());
        } else {
            for (const NodeId node : busy) shards_.of(node).visits.push_back(node);
            const auto visit_own = [&](std::size_t shard) {
                visit_all(networks[shard].visits, end, networks[shard]);
                networks[shard].visits.clear();
            };
            if (last_work_ + work_before_ >= 2 * worth_sharing) {
                team_.run(networks.size(), visit_own);
            } else {
                for (std::size_t shard = 0; shard < networks.size(); ++shard) visit_own(shard);
            }
        }
        work_before_ = std::exchange(last_work_, 0);
        for (Network& network : networks) last_work_ += std::exchange(network.work, 0);
        budget_ -= last_work_;
        hand_on_signals();
    }

    /// Each is for a time that no host has reached, since a visit is shorter than its delay.
    void hand_on_signals() {
        for (Network& network : shards_.all()) {
            for (const auto& [host, time, tag] : network.signals) {
                nodes_.hosts->set_job_timer(host, time, tag);
                wake(host, time);
            }
            network.signals.clear();
        }
    }

    [[gnu::noinline]] void visit_all(std::span<const NodeId> nodes, Picoseconds end,
                                     Network& network) {
        Calendar& calendar = network.calendar;
        const std::uint32_t windows = end > calendar.end() ? 2 : 1;
        if (!network.far_from_cache || nodes.size() <= 8) {
            for (const NodeId node : nodes)
                visit(node, shards_.collect(node, windows), end, network);
            return;
        }
        const auto at = [&](std::size_t index, auto action) {
            if (index < nodes.size()) action(nodes[index]);
        };
        for (std::size_t index = 0; index < nodes.size() + 4; ++index) {
            at(index, [&](NodeId node) {
                shards_.prefetch_bins(node);
                nodes_.with(node).prefetch_node(node);
            });
            at(index - 3, [&](NodeId node) {
                nodes_.with(node).prefetch_packets(node, calendar.bin(node).packets(), network);
            });
            at(index - 2, [&](NodeId node) {
                nodes_.with(node).prefetch_state(node, shards_.collect(node, windows).packets(),
                                                 network);
            });
            at(index - 1, [&](NodeId node) {
                shards_.prefetch_arrivals(node, windows, network.prefetcher);
                nodes_.with(node).prefetch_tables(node, network);
            });
            at(index - 4, [&](NodeId node) { visit(node, calendar.bin(node), end, network); });
            network.prefetcher.finish();
        }
    }

    void visit(NodeId node, PacketList& bin, Picoseconds end, Network& network) {
        Calendar& calendar = network.calendar;
        network.work += std::ssize(bin.packets()) + 1;
        if (end < calendar.end()) [[unlikely]] {
            PacketList& due = network.due;
            due.clear();
            bin.move_earlier_than(static_cast<std::uint32_t>((end - calendar.start()).count()),
                                  due);
            if (!bin.empty()) calendar.wake(node, end);
            calendar.wake(node, nodes_.run(node, due.packets(), end, network));
            return;
        }
        calendar.wake(node, nodes_.run(node, bin.packets(), end, network));
        bin.clear();
    }

    /// Moves the window's arrivals at merged nodes into time order. The others stay busy.
    void open(bool listening) {
        Calendar& calendar = shards_.calendar();
        for (const NodeId node : shards_.take_busy()) {
            bool& merged = merging_[node].merged;
            if (listening && !merged && !nodes_.is_switch(node) &&
                nodes_.hosts->may_give_notice(node, shards_.collect(node).packets(), calendar.end(),
                                              routes())) {
                merged = true;
                watched_.push_back(node);
            }
            if (!merged) {
                calendar.wake(node, calendar.start());
                continue;
            }
            PacketList& bin = shards_.collect(node);
            for (const Packet packet : bin.packets())
                calendar.add_current(node, calendar.start() + Picoseconds(packet.offset()), packet);
            bin.clear();
            wake_merged(node, nodes_.run(node, {}, now_, shards_.of(node)));
        }
    }

    void move_on() {
        for (const NodeId node : watched_) merging_[node].merged = false;
        watched_.clear();
        shards_.move_to(now_);
    }

    /// Merged nodes take one event at a time, in time order among themselves. Returns whether the
    /// others may follow them to `end`.
    [[gnu::noinline]] bool run_merged(Picoseconds end, Picoseconds due,
                                      const Workloads& workloads) {
        Calendar& calendar = shards_.calendar();
        if (!std::exchange(opened_, true)) open(workloads.listening);
        for (;;) {
            if (!workloads.notices.empty()) due = std::min(due, workloads.notices.front().time);
            if (calendar.current().next() >= end) return end <= due;
            // Within an instant arrivals come first, and a flow starts among what follows.
            if (calendar.current().next() > due ||
                (calendar.current().next() == due && calendar.current().top().is_wake))
                return false;
            Event event = calendar.current().pop();
            merged_clock_ = event.time;
            Picoseconds& wake = merging_[event.node].wake;
            if (event.is_wake && event.time != wake) continue;
            if (event.is_wake) wake = never;
            event.packet.add_offset(
                static_cast<std::uint32_t>((event.time - calendar.start()).count()));
            const std::span<Packet> arrivals(&event.packet, event.is_wake ? 0 : 1);
            wake_merged(event.node, nodes_.run(event.node, arrivals,
                                               event.time + Picoseconds(event.is_wake ? 1 : 0),
                                               shards_.of(event.node)));
            --budget_;
        }
    }

    void wake_merged(NodeId node, Picoseconds next) {
        if (next >= shards_.calendar().end()) {
            shards_.of(node).calendar.wake(node, next);
        } else if (next < merging_[node].wake) {
            merging_[node].wake = next;
            shards_.calendar().current().push({next, node, true, 0, {}});
        }
    }

    Nodes nodes_;
    Shards shards_;
    Commons commons_;
    std::array<std::vector<std::uint64_t>, 2> sides_;
    std::vector<Merging> merging_;  // by node
    bool has_short_links_ = false;
    bool opened_ = false;
    std::vector<NodeId> watched_;  // hosts that are merged for this window only
    Picoseconds now_{};
    Picoseconds merged_clock_{};
    std::int64_t budget_ = 0;
    std::int64_t last_work_ = 0;
    std::int64_t work_before_ = 0;
    ThreadTeam team_;
};

}
