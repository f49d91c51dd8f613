#pragma once

#include <algorithm>
#include <rocelab/fluid/detail/network/pauses.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// PFC with its pauses averaged out: a queue may send what the next switch drains of its fluid, and
/// what room that has left under the pause threshold.
class BackPressure {
public:
    BackPressure(const FabricPlan& plan, const FluidModels& models, Fabric& fabric)
        : pauses_(plan, fabric.trunks), pool_of_(plan.topology().nodes()) {
        for (NodeId node = 0; node < plan.topology().nodes(); ++node) {
            if (!plan.topology().is_switch(node)) continue;
            const NodeId first = fabric.trunks->first_like(node);
            pool_of_[node] =
                first == node ? static_cast<std::uint32_t>(pools_.size()) : pool_of_[first];
            if (first != node) continue;
            const BufferConfig& config = plan.switch_at(node).buffer;
            // Fluid is held by ingress alone, so four slices are taken as the two that one egress
            // port sends from.
            pools_.insert(pools_.end(), rocelab::detail::ingress_sides(config.slices),
                          Pool{rocelab::detail::make_buffer(plan, node, models.buffer),
                               config.reserve.value(), config.xon_offset.value_or(0_B).value()});
        }
        plan.for_each_storm(
            [&](const PauseStorm& storm, std::size_t) { add(plan, storm, fabric); });
    }

    [[nodiscard]] const Pauses& pauses() const { return pauses_; }
    [[nodiscard]] const SharedBuffer& buffer(NodeId node) const {
        return pools_[pool_of_[node]].buffer;
    }
    /// The nearest that an ingress came to its threshold, if any held a backlog.
    [[nodiscard]] double least_room() const { return least_room_; }

    /// The port whose fluid would have lost the most time to pauses that end too late.
    struct Cramped {
        std::uint32_t port = 0;
        double seconds = 0;
    };
    [[nodiscard]] Cramped cramped() const { return cramped_; }
    /// One whose link holds several times its pause threshold, so that packets queue far more.
    [[nodiscard]] std::optional<std::uint32_t> overshooting() const { return overshooting_; }

    /// Whether a link was paused at less than its queue swings by.
    [[nodiscard]] bool has_low_threshold() const { return has_low_threshold_; }

    /// A port that went on sending when its switch would have paused it, if any did.
    [[nodiscard]] std::optional<std::uint32_t> ignored() const { return ignored_; }

    [[nodiscard]] bool has_storm(Picoseconds now) const {
        return std::ranges::any_of(storms_, [&](const Storm& storm) { return storm.covers(now); });
    }

    /// When a storm next begins or ends.
    [[nodiscard]] Picoseconds next_change(Picoseconds now) const {
        Picoseconds first = never;
        for (const Storm& storm : storms_) {
            for (const Picoseconds edge : {storm.start, storm.end})
                first = edge > now ? std::min(first, edge) : first;
        }
        return first;
    }

    /// Sets the limits for a step. A standstill is approached and never reached, so it is told.
    void press(Fabric& fabric, const Step& step, bool standstill) {
        for (const std::uint32_t index : fabric.pressing) {
            const Ingress& ingress = ingresses_[index];
            Queue& queue = fabric.queues[index];
            if (!queue.lossless || queue.held_parcels == 0) continue;
            // What one takes of the pool lowers the threshold of all, so those at it share the
            // room.
            const double near = std::clamp(ingress.room, -ingress.band, ingress.band);
            const double room = (ingress.room - near * (1 - ingress.weight(step))) /
                                (1 + pools_[ingress.pool].gain + ingress.gain());
            queue.limit =
                standstill ? 0
                           : std::max(ingress.drain * step.length + room / queue.cell_share, 0.0);
        }
        for (const Storm& storm : storms_) {
            if (storm.covers(step.start)) fabric.queues[storm.queue].limit = 0;
        }
    }

    /// Takes stock after a step.
    [[gnu::noinline]] void settle(const FabricPlan& plan, Fabric& fabric, Step& step) {
        while (ingresses_.size() < fabric.queues.size())
            ingresses_.push_back(
                ingress_of(plan, *fabric.trunks, fabric.queues[ingresses_.size()]));
        for (const std::uint32_t index : fabric.pressing) pools_[ingresses_[index].pool].clear();
        for (const std::uint32_t index : fabric.pressing) {
            const Queue& queue = fabric.queues[index];
            Pool& pool = pools_[ingresses_[index].pool];
            const double bytes = queue.held * queue.cell_share;
            const double ports = ingresses_[index].ports;
            queue.lossless ? pool.lossless += ports * std::max(bytes - pool.reserve, 0.0)
                           : pool.lossy += ports * bytes;
        }
        std::erase_if(fabric.pressing, [&](std::uint32_t index) {
            Queue& queue = fabric.queues[index];
            if (queue.lossless) {
                settle(plan, fabric.ports[queue.port], queue, ingresses_[index], step);
            } else if (ingresses_[index].is_lossless) {
                watch_deaf(queue, ingresses_[index]);
            }
            queue.limit = unlimited;
            return !(queue.pressing = queue.held_parcels > 0);
        });
        for (const Storm& storm : storms_) {
            Queue& queue = fabric.queues[storm.queue];
            if (storm.covers(step.start)) pauses_.hold(plan, queue, 1, {0, 1}, step);
            if (storm.end == step.end) pauses_.release(plan, queue, step.end);
            queue.limit = unlimited;
        }
    }

private:
    struct Pool {
        SharedBuffer buffer;
        double reserve;
        double hysteresis;
        double lossless = 0;
        double lossy = 0;
        double gain = 0;  // the alphas of the ingresses that are at their threshold

        void clear() { lossless = lossy = gain = 0; }
        [[nodiscard]] double used() const {
            return lossy > 0 ? lossless + std::min(lossy, buffer.drop_threshold(lossless) / 2)
                             : lossless;
        }
    };

    /// A queue's fluid in the next switch.
    struct Ingress {
        std::uint32_t pool = 0;
        std::uint32_t port = 0;
        double alpha = 0;
        double ports = 1;  // of its trunk, on one switch
        double loop_delay = 0;
        bool is_lossless = false;
        double held = 0;
        double room = 0;
        double band = 0;
        double drain = 0;     // bytes a second
        double held_for = 0;  // seconds, as is the next
        double starved = 0;

        [[nodiscard]] double gain() const { return ports * alpha; }

        /// Pauses that mirror each ripple of a FIFO queue's output would keep it going round for
        /// ever, and the steps short. So near the threshold they follow the mean over its wait.
        [[nodiscard]] double weight(const Step& step) const {
            return std::min(drain * step.length / std::max(held, 1.0), 1.0);
        }
    };

    struct Storm {
        std::uint32_t queue;
        Picoseconds start;
        Picoseconds end;

        [[nodiscard]] bool covers(Picoseconds time) const { return start <= time && time < end; }
    };

    void add(const FabricPlan& plan, const PauseStorm& storm, Fabric& fabric) {
        const Picoseconds start = to_picoseconds(storm.start);
        for (const PortEnd& end : plan.ports().of(storm.host)) {
            if (!plan.of(end).pfc.contains(storm.priority)) continue;
            storms_.push_back({fabric.queue_of(plan, plan.ports().far_end(end), storm.priority),
                               start,
                               storm.duration ? start + to_picoseconds(*storm.duration) : never});
            ++fabric.ports[fabric.queues[storms_.back().queue].port].stepped;
        }
    }

    [[nodiscard]] Ingress ingress_of(const FabricPlan& plan, const Trunks& trunks,
                                     const Queue& queue) const {
        const PortEnd& end = plan.ports().all()[queue.port];
        if (!plan.topology().is_switch(end.peer)) return {};
        const SharedBuffer& memory = buffer(end.peer);
        const double pool = std::max(static_cast<double>(memory.slice_bytes()), 1.0);
        const double fall = memory.pause_threshold(end.peer_port, queue.priority, 0) -
                            pools_[pool_of_[end.peer]].reserve;
        const std::size_t side =
            rocelab::detail::ingress_side(plan.switch_at(end.peer).buffer.slices, end.peer_port,
                                          plan.ports().of(end.peer).size());
        return {.pool = pool_of_[end.peer] + static_cast<std::uint32_t>(side),
                .port = end.peer_port,
                .alpha = fall / pool,
                .ports = trunks.links(queue.port) / trunks.switches_like(end.peer),
                .loop_delay = (plan.of(end).latency + plan.of(end).pause_latency).value(),
                .is_lossless = plan.of(plan.ports().far_end(end)).pfc.contains(queue.priority)};
    }

    /// For a queue that does not obey the pauses of its priority.
    void watch_deaf(const Queue& queue, const Ingress& ingress) {
        const Pool& pool = pools_[ingress.pool];
        if (queue.held * queue.cell_share >
            pool.buffer.pause_threshold(ingress.port, queue.priority, pool.lossless + pool.lossy))
            ignored_ = queue.port;
    }

    void settle(const FabricPlan& plan, const Port& port, const Queue& queue, Ingress& ingress,
                Step& step) {
        Pool& pool = pools_[ingress.pool];
        const double threshold =
            pool.buffer.pause_threshold(ingress.port, queue.priority, pool.used());
        const double room = threshold - queue.held * queue.cell_share;
        const double change = queue.held - std::exchange(ingress.held, queue.held);
        const double drained = std::max(queue.sent - change, 0.0) / step.length;
        // The band opens over the first eight waits at the threshold, so short spells stay sharp.
        const double widened = ingress.band + ingress.weight(step) * threshold / 32;
        ingress.band = std::abs(room) < threshold / 2 ? std::min(widened, threshold / 4) : 0;
        ingress.drain =
            std::lerp(ingress.drain, drained,
                      std::abs(room) > ingress.band ? 1 : std::max(ingress.weight(step), 0.01));
        step.follow(change / port.links, std::max({std::abs(room), ingress.band, threshold / 16}) /
                                             4 / (1 + pool.gain + ingress.gain()));
        ingress.room = room;
        const double free = static_cast<double>(pool.buffer.slice_bytes()) - pool.used();
        least_room_ =
            std::min({least_room_, room / std::max(ingress.alpha, 1.0), free + pool.reserve});

        const Pauses::Loop loop{ingress.loop_delay, pool.hysteresis + queue.frame, port.links};
        const double rate = std::min(queue.wanted, port.room(step)) / step.length;
        if (queue.limit < 0.999 * rate * step.length && queue.sent >= 0.999 * queue.limit) {
            pool.gain += ingress.gain();
            least_room_ = 0;
            if (loop.swing(rate) > threshold && ingress.held_for > 4 * loop.delay) {
                has_low_threshold_ = true;
                if (loop.swing(rate) > 4 * threshold) overshooting_ = queue.port;
            }
            ingress.held_for += step.length;
            ingress.starved += step.length * loop.starvation(rate, ingress.drain, threshold);
            if (ingress.starved > cramped_.seconds) cramped_ = {queue.port, ingress.starved};
            pauses_.hold(plan, queue, rate, loop, step);
        }
        if (queue.held_parcels == 0 ||
            (queue.sent < 0.999 * queue.limit && room > loop.swing(port.capacity)))
            pauses_.release(plan, queue, step.end);
    }

    Pauses pauses_;
    std::vector<Pool> pools_;
    std::vector<std::uint32_t> pool_of_;  // by node: that of its first slice
    std::vector<Ingress> ingresses_;      // by queue
    std::vector<Storm> storms_;
    double least_room_ = unlimited;
    Cramped cramped_;
    bool has_low_threshold_ = false;
    std::optional<std::uint32_t> overshooting_;
    std::optional<std::uint32_t> ignored_;
};

}
