#pragma once

#include <algorithm>
#include <cstdint>
#include <rocelab/packet/detail/pause_gate.hpp>

namespace rocelab::inline v1::packet::detail {

/// Tells when nothing is left to happen but pauses that refresh each other.
class StallDetector {
public:
    explicit StallDetector(const Plan& plan) {
        for (const PortEnd& end : plan.ports().all()) {
            const Time frame =
                Bits(plan.largest_frame() + plan.scenario().wire.gap) / plan.link(end).speed;
            const Time flight = frame + std::max(plan.latency(end), plan.pause_latency(end));
            const PauseTiming timing = pause_timing(plan, end);
            const Picoseconds pause = timing.timed() ? timing.expiry({}) : Picoseconds{};
            quiet_span_ = std::max(quiet_span_, 2 * to_picoseconds(flight) + pause);
        }
        start_ = to_picoseconds(std::ranges::min(plan.flows(), {}, &Flow::start).start);
        due_ = start_ + quiet_span_;
    }

    [[nodiscard]] Picoseconds due() const { return due_; }

    /// Call at `due`. Checks grow rarer as the run goes on, so that they cost next to nothing.
    template <class Engine>
    bool stalled(const Engine& engine) {
        std::int64_t frames = 0;
        for (const auto& host : engine.hosts()) frames += host.frames_sent();
        for (const auto& device : engine.switches()) {
            for (std::uint32_t port = 0; port < device.ports(); ++port)
                frames += device.port(port).frames_sent();
        }
        const bool quiet = std::exchange(frames_, frames) == frames;
        due_ += std::max(quiet_span_, (due_ - start_) / 4);

        const bool all_ended = engine.flows().flows_ended == std::ssize(engine.flows().senders);
        return quiet && (all_ended || std::ranges::none_of(engine.hosts(), [](const auto& host) {
                             return host.has_plans();
                         }));
    }

private:
    Picoseconds quiet_span_ = std::chrono::microseconds(10);  // any frame or pause is over by then
    Picoseconds start_{};
    Picoseconds due_{};
    std::int64_t frames_ = -1;
};

}
