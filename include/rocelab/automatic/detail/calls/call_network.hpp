#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <rocelab/automatic/detail/calls/link_sharing.hpp>
#include <rocelab/core/detail/radix_heap.hpp>
#include <rocelab/workload/detail/job_network.hpp>
#include <stdexcept>
#include <vector>

namespace rocelab::inline v1::automatic::detail {

/// Carries each run of a library's call as one fluid task, with no messages.
class CallNetwork final : public rocelab::detail::JobNetwork {
public:
    /// What has become of a call.
    struct Record {
        std::int64_t runs = 0;  ///< that have sent all
        Picoseconds first_start = never;
        Picoseconds last_end{};
        Picoseconds head_start{};  ///< on the slowest that has its leader, over all runs
        double slowest_pace = 0;   ///< at which other calls have held it
        std::uint32_t held_by = LinkSharing::none;  ///< the link at which they did
    };

    /// Both must outlive it.
    CallNetwork(const JobLayout& layout, const CallLoads& loads)
        : layout_(&layout), loads_(&loads), sharing_(loads), calls_(loads.calls.size()) {}

    /// Of the next event; `never` if there is none.
    Picoseconds next() {
        if (!next_ && !events_.empty()) next_ = events_.pop();
        return next_ ? next_->time : never;
    }

    /// Takes at most `budget` events from no later than `end`. Returns what is left of it.
    std::int64_t run(auto& jobs, Picoseconds end, std::int64_t budget) {
        for (; budget > 0 && next() <= end && next_; --budget) {
            const Event event = *next_;
            next_.reset();
            if (event.version > sharing && event.version != calls_[event.subject].version) continue;
            now_ = event.time;
            if (event.version == timer) {
                jobs.on_timer(*this, event.subject);
            } else {
                event.version == sharing ? share() : end_run(event.subject);
            }
        }
        return budget;
    }

    void run_until(auto& jobs, Picoseconds end) {
        while (run(jobs, end, 256) == 0) rocelab::detail::PollScope::poll();
    }

    [[nodiscard]] const Record& record(std::size_t call) const { return calls_[call]; }
    /// With the part that it has sent of the run under way. This and the next hold until `next`.
    [[nodiscard]] double runs_sent(std::size_t index, Picoseconds time) const {
        const Call& call = calls_[index];
        return static_cast<double>(call.runs) + (call.is_sending ? 1 - call.left_at(time) : 0);
    }
    [[nodiscard]] double bytes_delivered(Picoseconds time) const {
        return delivered_ + goodput_ * to_time(time - counted_until_).value();
    }
    /// Of the calls that have made all their runs.
    [[nodiscard]] std::int64_t qps_ended() const { return qps_ended_; }

    [[nodiscard]] Picoseconds now() const override { return now_; }
    void set_timer(NodeId /*host*/, Picoseconds time, std::uint64_t tag) override {
        events_.push({time, static_cast<std::uint32_t>(tag), timer});
    }
    void signal(NodeId host, Picoseconds time, std::uint32_t tag) override {
        set_timer(host, time, tag);
    }
    void clear_to_send(workload::QpId /*qp*/, std::int64_t /*clearance*/) override {
        throw std::logic_error("a whole call has no clear-to-send");
    }

    bool take_whole(std::uint32_t leader, Picoseconds earliest) override {
        if (loads_->calls[leader].payload == 0) return false;
        calls_[leader].earliest = earliest;
        for (auto index = leader; index != JobLayout::none;
             index = layout_->calls[index].next_follower) {
            Call& call = calls_[index];
            call.first_start = std::min(call.first_start, now_);
            call.left = 1;
            call.since = now_;
            call.is_sending = true;
            ++sending_;
            ++calls_[leader].unfinished;
            sharing_.add(index);
            if (quiet_until_ > now_ && call.runs > 0) drive(index, call.last_pace);
        }
        expect_sharing(calls_[leader].runs == 0 ? now_ : quiet_until_);
        return true;
    }

private:
    // An event's version is one of these, or else that of a call whose run it ends.
    static constexpr std::uint32_t timer = 0;
    static constexpr std::uint32_t sharing = 1;

    struct Event {
        Picoseconds time;
        std::uint32_t subject;
        std::uint32_t version;
    };

    struct Call : Record {
        Picoseconds since{};
        double left = 0;  // of its run, then
        double pace = 0;
        double last_pace = 0;  // while it was sending
        std::uint32_t version = sharing;
        bool is_sending = false;
        // Of the run under way, with those of its followers.
        std::uint32_t unfinished = 0;
        Picoseconds earliest{};

        [[nodiscard]] double left_at(Picoseconds time) const {
            return std::max(left - pace * to_time(time - since).value(), 0.0);
        }
    };

    void post_messages(workload::QpId /*qp*/, Bytes /*size*/, std::int64_t /*count*/) override {
        throw std::logic_error("a whole call has no messages");
    }

    /// Many calls start or end in one instant, and the links are shared once for all of them.
    void expect_sharing(Picoseconds time) {
        time = std::max(time, now_);
        if (time < sharing_due_) events_.push({sharing_due_ = time, 0, sharing});
    }

    /// Under ECMP, one change may reach every link of the fabric. After so costly a sharing, the
    /// next waits for up to half a run, and calls that start meanwhile take their last pace.
    void share() {
        constexpr double cheap = 2e3;  // loads, as is the next
        constexpr double for_a_run = 5e4;
        if (now_ != sharing_due_) return;
        sharing_due_ = never;
        const LinkSharing::Effort effort =
            sharing_.share([&](std::uint32_t index, double pace, std::uint32_t link) {
                Call& call = calls_[index];
                if (link != LinkSharing::none &&
                    (call.held_by == LinkSharing::none || pace < call.slowest_pace))
                    std::tie(call.slowest_pace, call.held_by) = std::pair(pace, link);
                if (std::abs(pace - call.pace) > 1e-9 * pace) drive(index, pace);
            });
        const double runs =
            std::clamp((static_cast<double>(effort.loads) - cheap) / for_a_run, 0.0, 0.5);
        quiet_until_ = after(runs * effort.seconds);
    }

    /// Past the longest run it makes no difference, and sums stay in range.
    [[nodiscard]] Picoseconds after(double seconds) const {
        return std::max(now_, std::min(now_ + to_picoseconds(std::min(seconds * 1_s, limits::time)),
                                       to_picoseconds(2.0 * limits::time)));
    }

    void drive(std::uint32_t index, double pace) {
        Call& call = calls_[index];
        set_pace(index, call.last_pace = pace);
        call.version = std::max(call.version + 1, sharing + 1);
        events_.push({after(call.left / pace), index, call.version});
    }

    void set_pace(std::uint32_t index, double pace) {
        Call& call = calls_[index];
        delivered_ = bytes_delivered(now_);
        goodput_ = sending_ == 0 ? 0 : goodput_ + (pace - call.pace) * loads_->calls[index].payload;
        call.left = call.left_at(now_);
        call.pace = pace;
        counted_until_ = call.since = now_;
    }

    void end_run(std::uint32_t index) {
        Call& call = calls_[index];
        const JobLayout::Call& own = layout_->calls[index];
        --sending_;
        set_pace(index, 0);
        call.is_sending = false;
        call.last_end = now_ + loads_->calls[index].lag;
        if (++call.runs == own.runs) qps_ended_ += own.end_qp - own.first_qp;
        expect_sharing(quiet_until_);
        sharing_.remove(index);
        const auto leader = static_cast<std::uint32_t>(layout_->acting_call(index));
        if (--calls_[leader].unfinished == 0) leave(leader);
    }

    void leave(std::uint32_t leader) {
        Picoseconds last{};
        const auto next = [&](std::uint32_t index) { return layout_->calls[index].next_follower; };
        for (auto index = leader; index != JobLayout::none; index = next(index))
            last = std::max(last, calls_[index].last_end);
        for (auto index = leader; index != JobLayout::none; index = next(index))
            calls_[index].head_start += last - calls_[index].last_end;
        const JobLayout::Task& root = layout_->tasks[layout_->calls[leader].root_task];
        for (const std::uint32_t task : layout_->pipelines.parts[root.part].tasks)
            events_.push(
                {std::max(last, calls_[leader].earliest), JobLayout::timer_of(task), timer});
    }

    const JobLayout* layout_;
    const CallLoads* loads_;
    LinkSharing sharing_;
    std::vector<Call> calls_;
    rocelab::detail::RadixHeap<Event> events_;
    std::optional<Event> next_;  // taken from them
    Picoseconds now_{};
    Picoseconds sharing_due_ = never;
    Picoseconds quiet_until_{};  // the links are not shared again before this
    std::int64_t sending_ = 0;
    std::int64_t qps_ended_ = 0;
    Picoseconds counted_until_{};
    double delivered_ = 0;  // by then
    double goodput_ = 0;    // since then, in bytes a second
};

}
