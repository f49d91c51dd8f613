#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <rocelab/core/detail/lock.hpp>
#include <rocelab/scenario/gpu.hpp>
#include <rocelab/workload/detail/job_layout.hpp>
#include <rocelab/workload/detail/job_network.hpp>
#include <rocelab/workload/detail/nccl/tuning_table.hpp>
#include <rocelab/workload/detail/qp_waits.hpp>
#include <vector>

namespace rocelab::inline v1::detail::nccl {

/// Moves messages through the `Pipelines`. A relay and the ends of its connections are touched only
/// by their own host. A server's hosts meet at the start and the end of a call, under a lock, and
/// in a way that does not depend on who comes first.
class CallRunner {
public:
    QpWaits waits;

    explicit CallRunner(std::shared_ptr<const JobLayout> layout)
        : waits(*layout),
          layout_(std::move(layout)),
          first_timer_(2 * static_cast<std::uint32_t>(layout_->tasks.size())),
          relays_(plan().relays.size()),
          senders_(plan().connections.size()),
          receivers_(plan().connections.size()),
          parts_(plan().parts.size()),
          received_(plan().connections.empty() ? 0 : layout_->qps.size()),
          links_free_(plan().nodes) {}

    /// A rank enters a call. It leaves by the timer that ends its task.
    void enter(JobNetwork& network, const JobLayout::Task& task) {
        const Pipelines::Part& part = plan().parts[task.part];
        Picoseconds& links_free = links_free_[layout_->ranks[task.rank].host];
        links_free = capped(std::max(links_free, network.now()) + part.link_time);

        const std::scoped_lock locked(lock_);
        Part& state = parts_[task.part];
        state.latest = std::max(state.latest, network.now());
        state.end = std::max(state.end, links_free);
        if (++state.entered < part.tasks.size()) return;
        const Picoseconds launched = state.latest + part.launch - signal();
        state = {.end = std::max(state.end, launched + part.inside), .running = part.relays.size()};
        if (!part.relays.empty() && network.take_whole(task.call, state.end + signal())) return;
        for (const std::uint32_t index : part.relays) {
            const Pipelines::Relay& relay = plan().relays[index];
            if (!relay.has_predecessor)
                network.signal(relay.host, launched, tag(Timer::open, index));
        }
        if (part.relays.empty()) leave(network, task.part);
    }

    [[nodiscard]] bool owns(std::uint32_t timer) const { return timer >= first_timer_; }

    void on_timer(JobNetwork& network, std::uint32_t timer) {
        const std::uint32_t index = (timer - first_timer_) / timer_kinds;
        switch (static_cast<Timer>((timer - first_timer_) % timer_kinds)) {
            case Timer::open: open(network, index); break;
            case Timer::ready:
                ++relays_[index].ready;
                for (const std::uint32_t output : plan().relays[index].outputs)
                    send(network, output);
                advance(network, index);
                break;
            case Timer::unanswered: clear_again(network, index); break;
        }
    }

    void on_delivered(JobNetwork& network, workload::QpId qp, std::int64_t messages) {
        const std::uint32_t index = layout_->qps[qp].connection;
        const Pipelines::Connection& connection = plan().connections[index];
        const Pipelines::Relay& relay = plan().relays[connection.to];
        Relay& state = relays_[connection.to];
        waits.on_delivered(qp, messages - std::exchange(received_[qp], messages), network);
        const std::int64_t before = receivers_[index].delivered;
        receivers_[index].delivered = whole_messages(connection, state.target - relay.messages);
        if (receivers_[index].delivered == before) return;
        // The last messages of a ring go no further, but have yet to pass some GPUs of the server.
        const std::int64_t from_end = state.target - before;
        if (from_end <= relay.lead)
            state.end = std::max(state.end, network.now() + relay.transit / relay.lead * from_end);
        advance(network, connection.to);
    }

    /// A clear-to-send carries twice its count of messages, plus 1 if it follows a timeout. This is
    /// about what the sender of that QP last heard.
    [[nodiscard]] std::int64_t cleared(workload::QpId qp) const {
        return 2 * senders_[layout_->qps[qp].connection].cleared;
    }

    void on_cleared(JobNetwork& network, workload::QpId qp, std::int64_t clearance) {
        const std::uint32_t index = layout_->qps[qp].connection;
        if (clearance / 2 <= senders_[index].cleared) return;
        senders_[index].cleared = clearance / 2;
        senders_[index].timeouts += clearance % 2;
        if (send(network, index)) advance(network, plan().connections[index].from);
    }

    /// Calls `visit(qp, timeouts, is_out_of_retries)` with what became of each clear-to-send.
    void report_clearances(auto visit) const {
        for (std::size_t index = 0; index < senders_.size(); ++index) {
            const bool has_failed = receivers_[index].retries > plan().retries &&
                                    senders_[index].cleared < receivers_[index].cleared;
            visit(plan().connections[index].first_qp,
                  senders_[index].timeouts + (has_failed ? receivers_[index].retries : 0),
                  has_failed);
        }
    }

private:
    enum class Timer : std::uint8_t { open, ready, unanswered };
    static constexpr std::uint32_t timer_kinds = 3;

    // Counts run on from one iteration to the next.
    struct Relay {
        std::int64_t target = 0;
        std::int64_t begun = 0;
        std::int64_t ready = 0;
        Picoseconds clock{};  // when the last that it has begun is handled
        Picoseconds end{};
        bool is_open = false;
    };
    struct Sender {
        std::int64_t cleared = 0;
        std::int64_t posted = 0;
        std::int64_t timeouts = 0;
    };
    struct Receiver {
        std::int64_t cleared = 0;
        std::int64_t delivered = 0;
        Picoseconds cleared_at{};
        int retries = 0;
        bool has_timer = false;
    };
    struct Part {
        std::size_t entered = 0;
        Picoseconds latest{};
        Picoseconds end{};
        std::size_t running = 0;  // relays
    };

    [[nodiscard]] const Pipelines& plan() const { return layout_->pipelines; }
    static Picoseconds signal() { return to_picoseconds(signal_delay); }
    /// Past the longest run it makes no difference, and sums stay in range.
    static Picoseconds capped(Picoseconds time) {
        return std::min(time, to_picoseconds(2.0 * limits::time));
    }

    [[nodiscard]] std::uint32_t tag(Timer kind, std::uint32_t index) const {
        static_assert(2 * limits::job_tasks + 4 * limits::flows * timer_kinds < ~0U);
        return first_timer_ + timer_kinds * index + static_cast<std::uint32_t>(kind);
    }

    void open(JobNetwork& network, std::uint32_t index) {
        const Pipelines::Relay& relay = plan().relays[index];
        Relay& state = relays_[index];
        state.target += relay.messages;
        state.clock = network.now() + relay.warm_up - relay.service;
        state.is_open = true;
        advance(network, index);
    }

    /// A relay holds its lead, and a buffer of messages that wait for their clear-to-send.
    [[nodiscard]] std::int64_t may_begin(const Pipelines::Relay& relay, const Relay& state) const {
        std::int64_t most = state.target;
        for (const std::uint32_t input : relay.inputs)
            most = std::min(most, receivers_[input].delivered + relay.lead);
        for (const std::uint32_t output : relay.outputs)
            most = std::min(most, senders_[output].posted + relay.lead + buffer_slots);
        return most;
    }

    void advance(JobNetwork& network, std::uint32_t index) {
        const Pipelines::Relay& relay = plan().relays[index];
        Relay& state = relays_[index];
        if (!state.is_open) return;
        for (const std::int64_t most = may_begin(relay, state); state.begun < most; ++state.begun) {
            const bool is_own =
                relay.inputs.empty() || state.begun < state.target - relay.messages + relay.lead;
            state.clock =
                capped(std::max(state.clock + relay.service,
                                network.now() + (is_own ? Picoseconds{} : relay.transit)));
            if (!relay.outputs.empty())
                network.set_timer(relay.host, state.clock + relay.proxy, tag(Timer::ready, index));
        }
        bool is_done = state.begun == state.target;
        for (const std::uint32_t input : relay.inputs) {
            clear(network, input, state);
            is_done &= receivers_[input].delivered == state.target;
        }
        for (const std::uint32_t output : relay.outputs)
            is_done &= senders_[output].posted == state.target;
        if (is_done) close(network, index);
    }

    /// Returns whether it posted any.
    bool send(JobNetwork& network, std::uint32_t index) {
        const Pipelines::Connection& connection = plan().connections[index];
        const Relay& from = relays_[connection.from];
        Sender& sender = senders_[index];
        const std::int64_t most = std::min(sender.cleared, from.ready);
        if (sender.posted == most) return false;
        const auto post = [&](std::int64_t place, std::int64_t count) {
            const std::uint32_t qp = connection.first_qp + static_cast<std::uint32_t>(place);
            waits.on_posted(qp, count, network);
            network.post(qp, layout_->qps[qp].size, count);
        };
        const std::int64_t before = from.target - plan().relays[connection.from].messages;
        if (connection.splits || connection.qps == 1) {
            for (std::int64_t place = 0; place < connection.qps; ++place)
                post(place, most - sender.posted);
        } else {
            for (std::int64_t next = sender.posted; next < most; ++next)
                post((next - before) % connection.qps, 1);
        }
        sender.posted = most;
        return true;
    }

    /// Those that are in with all before them. Earlier calls had `before`.
    [[nodiscard]] std::int64_t whole_messages(const Pipelines::Connection& connection,
                                              std::int64_t before) const {
        const std::span<const std::int64_t> counts = std::span(received_).subspan(
            connection.first_qp, static_cast<std::size_t>(connection.qps));
        if (connection.splits || connection.qps == 1) return std::ranges::min(counts);
        const std::int64_t each_call = plan().relays[connection.to].messages;
        std::int64_t in_order = each_call;
        for (std::int64_t place = 0; const std::int64_t count : counts) {
            const std::int64_t turns = (each_call - place - 1) / connection.qps + 1;
            const std::int64_t own = count - before / each_call * turns;
            in_order = std::min(in_order, own * connection.qps + place++);
        }
        return before + in_order;
    }

    /// A slot is free once its message is in and the relay has come to it.
    void clear(JobNetwork& network, std::uint32_t index, const Relay& to) {
        Receiver& receiver = receivers_[index];
        const std::int64_t most = std::min(
            std::min(receiver.delivered, to.begun) + plan().connections[index].slots, to.target);
        if (most <= receiver.cleared) return;
        receiver.cleared = most;
        receiver.retries = 0;
        send_clearance(network, index);
    }

    void send_clearance(JobNetwork& network, std::uint32_t index) {
        receivers_[index].cleared_at = network.now();
        network.clear_to_send(
            plan().connections[index].first_qp,
            2 * receivers_[index].cleared + (receivers_[index].retries > 0 ? 1 : 0));
        watch(network, index);
    }

    void watch(JobNetwork& network, std::uint32_t index) {
        Receiver& receiver = receivers_[index];
        if (std::exchange(receiver.has_timer, true)) return;
        network.set_timer(plan().relays[plan().connections[index].to].host,
                          receiver.cleared_at + plan().timeout, tag(Timer::unanswered, index));
    }

    /// A clear-to-send is a reliable WRITE, so a lost one comes again after the ACK timeout. Each
    /// counts all before it, so only the last matters, and one too many does no harm.
    void clear_again(JobNetwork& network, std::uint32_t index) {
        Receiver& receiver = receivers_[index];
        receiver.has_timer = false;
        if (receiver.delivered == receiver.cleared) return;
        if (network.now() < receiver.cleared_at + plan().timeout) {
            watch(network, index);
        } else if (receiver.retries++ < plan().retries) {
            send_clearance(network, index);
        }
    }

    void close(JobNetwork& network, std::uint32_t index) {
        const Pipelines::Relay& relay = plan().relays[index];
        Relay& state = relays_[index];
        state.is_open = false;
        if (relay.successor != Pipelines::none)
            network.set_timer(relay.host, network.now(), tag(Timer::open, relay.successor));
        const std::scoped_lock locked(lock_);
        Part& part = parts_[relay.part];
        part.end = std::max({part.end, network.now(), state.end, state.clock + relay.tail});
        if (--part.running == 0) leave(network, relay.part);
    }

    void leave(JobNetwork& network, std::uint32_t part) {
        for (const std::uint32_t task : plan().parts[part].tasks) {
            network.signal(layout_->host_of(task), parts_[part].end + signal(),
                           JobLayout::timer_of(task));
        }
    }

    std::shared_ptr<const JobLayout> layout_;
    std::uint32_t first_timer_;  // those before it are the `JobRunner`'s
    std::vector<Relay> relays_;
    std::vector<Sender> senders_;  // by connection, as is the next
    std::vector<Receiver> receivers_;
    Lock lock_;  // for the next
    std::vector<Part> parts_;
    std::vector<std::int64_t> received_;   // by QP
    std::vector<Picoseconds> links_free_;  // by host; calls that overlap share a GPU's links
};

}
