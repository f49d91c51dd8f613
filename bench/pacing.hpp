#pragma once

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <rocelab/cc/rate_limiter.hpp>
#include <rocelab/core/random.hpp>
#include <utility>
#include <vector>

#ifdef __GLIBC__
#include <malloc.h>
#endif

/// The harness for any limiter with `RateLimiter`'s `reset`, `activate`, `on_cnp`, `select`,
/// `on_sent` and `next_deadline`. See examples/own_limiter.cpp.
namespace bench {

using namespace rocelab;

/// QPs on a 1.6 Tb/s link that always have 4 KB payloads to send. Each has 1 Mb/s, and a share of
/// the rest that is drawn log-uniformly over two decades.
struct Workload {
    double load = 0.9;       ///< the sum of their rates, as a share of the link's
    int frames_per_cnp = 0;  ///< a CNP goes to the sender of every such frame; 0 for none

    static constexpr Rate line = 1.6_Tbps;
    static constexpr std::int64_t frame_bytes = 4178;
    static constexpr Picoseconds frame_time{frame_bytes * 5};

    [[nodiscard]] std::vector<Rate> rates(std::uint32_t qps) const {
        Random random(1);
        std::vector<double> weights(qps);
        double total = 0;
        for (double& weight : weights) total += weight = std::pow(100.0, random.uniform());
        const Rate rest = load * line - static_cast<double>(qps) * 1_Mbps;
        std::vector<Rate> drawn;
        drawn.reserve(qps);
        for (const double weight : weights) drawn.push_back(1_Mbps + weight / total * rest);
        return drawn;
    }

    static Time gap(Rate rate) { return static_cast<double>(frame_bytes) * 8_bit / rate; }
};

/// The clock and the link around a limiter.
template <class Limiter>
class Port {
public:
    Port(Limiter& limiter, int frames_per_cnp)
        : limiter_(limiter), frames_per_cnp_(frames_per_cnp) {}

    /// Starts each QP at a random point of its first gap, which is as good as having run for long.
    void start(const std::vector<Rate>& rates) {
        Random random(2);
        std::vector<std::pair<Picoseconds, std::uint32_t>> starts;
        for (std::uint32_t qp = 0; qp < rates.size(); ++qp) {
            limiter_.reset(qp, rates[qp]);
            starts.emplace_back(to_picoseconds(random.uniform() * Workload::gap(rates[qp])), qp);
        }
        std::ranges::sort(starts);
        for (const auto& [time, qp] : starts) {
            while (now_ < time) {
                if (!try_send()) now_ = std::min(limiter_.next_deadline(), time);
            }
            limiter_.activate(qp, now_);
        }
    }

    /// One pacing decision. Returns the QP that sent.
    std::uint32_t send() {
        while (!try_send()) now_ = limiter_.next_deadline();
        return sender_;
    }

    /// The worst QP's error in its mean rate over so many frames, as a share of that rate.
    double error(const std::vector<Rate>& rates, std::size_t frames) {
        struct Span {
            Picoseconds first{};
            Picoseconds last{};
            double frames = 0;
        };
        std::vector<Span> spans(rates.size());
        const Picoseconds begin = now_;
        for (; frames > 0; --frames) {
            Span& span = spans[send()];
            span.last = now_;
            if (++span.frames == 1) span.first = now_;
        }
        double worst = 0;
        for (std::size_t qp = 0; qp < rates.size(); ++qp) {
            const Span& span = spans[qp];
            const double gap = Workload::gap(rates[qp]).value();
            const double taken = to_time(span.last - span.first).value();
            if (span.frames > 1)
                worst = std::max(worst, std::abs((span.frames - 1) * gap / taken - 1));
            // A QP that starves has no gaps to measure, but it misses frames.
            const double due = std::floor(to_time(now_ - begin).value() / gap);
            if (span.frames < due - 1) worst = std::max(worst, 1 - span.frames / due);
        }
        return worst;
    }

private:
    bool try_send() {
        const auto qp = limiter_.select(now_);
        if (!qp) return false;
        sender_ = *qp;
        limiter_.on_sent(sender_, now_, Workload::frame_bytes);
        if (++since_cnp_ == frames_per_cnp_) {
            since_cnp_ = 0;
            limiter_.on_cnp(sender_, now_);
        }
        now_ += Workload::frame_time;
        return true;
    }

    Limiter& limiter_;
    std::int64_t frames_per_cnp_;
    std::int64_t since_cnp_ = 0;
    Picoseconds now_{};
    std::uint32_t sender_ = 0;
};

/// 0 where the C library does not tell.
inline double allocated_bytes() {
#ifdef __GLIBC__
    const auto heap = mallinfo2();
    return static_cast<double>(heap.uordblks + heap.hblkhd);
#else
    return 0;
#endif
}

/// Times the pacing decisions of `make(RateLimiterParams)`, with the benchmark's argument for the
/// number of QPs. Counts `bytes_per_qp` and, if all QPs can have their rates, `pacing_error`.
template <class Make>
void pacing(benchmark::State& state, Workload workload, Make make) {
    const auto qps = static_cast<std::uint32_t>(state.range(0));
    const std::vector<Rate> rates = workload.rates(qps);
    const double before = allocated_bytes();
    auto limiter = make(RateLimiterParams{.line = Workload::line, .qps = qps});
    Port port(limiter, workload.frames_per_cnp);
    port.start(rates);
    state.counters["bytes_per_qp"] = (allocated_bytes() - before + sizeof limiter) / qps;

    while (state.KeepRunning()) benchmark::DoNotOptimize(port.send());
    if (workload.load < 1 && workload.frames_per_cnp == 0) {
        state.counters["pacing_error"] = port.error(rates, 1'000'000 + std::size_t{2} * qps);
    }
}

/// For `Apply`. The count of iterations is fixed, because a million QPs are slow to set up.
inline void qp_counts(benchmark::internal::Benchmark* suite) {
    suite->Arg(1)->Arg(1000)->Arg(100'000)->Arg(1'000'000)->Iterations(1'000'000);
}

}
