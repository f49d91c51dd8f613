#pragma once

#include <rocelab/automatic/detail/attempts.hpp>
#include <rocelab/automatic/detail/outline.hpp>
#include <rocelab/automatic/detail/skipping.hpp>

namespace rocelab::inline v1::automatic::detail {

/// Tries the levels of detail from the cheapest on, and keeps the first that is close enough. Costs
/// are counted in packets, each of which stands for its whole way and its ACK, and never in CPU
/// time. So one seed gives one result.
class Chooser {
public:
    Chooser(const Scenario& scenario, const RunOptions& options, const Solvers& solvers,
            double affordable)
        : scenario_(&scenario), options_(&options), solvers_(solvers), affordable_(affordable) {}

    [[nodiscard]] Outcome run() const {
        std::optional<Outcome> calls = as_calls(*scenario_, *options_);
        std::optional<Outcome> found = calls ? for_models(std::move(*calls)) : for_other_traffic();
        return found ? std::move(*found) : on_packets(solvers_, *scenario_, *options_);
    }

private:
    static constexpr double in_doubt = 64;  // times as many packets are affordable

    /// Where collisions make whole calls unsure, fluid is no better, since its chunks are streams.
    [[nodiscard]] std::optional<Outcome> for_models(Outcome calls) const {
        const auto packets = static_cast<double>(calls.result.summary.data_packets);
        if (calls.is_interrupted()) return calls;
        if (packets <= affordable_ / 32) return std::nullopt;
        if (calls.is_close() || packets > 256 * affordable_) return calls;
        if (packets <= affordable_) return std::nullopt;
        std::optional<Outcome> fluid = try_fluid(Outline(*scenario_, options_->seed));
        if (fluid && (fluid->is_interrupted() || fluid->is_close())) return fluid;
        return packets > 16 * affordable_ ? std::optional(std::move(calls)) : std::nullopt;
    }

    [[nodiscard]] std::optional<Outcome> for_other_traffic() const {
        const Outline outline(*scenario_, options_->seed);
        // Single packets decide what a fault or a bit error costs.
        if (outline.packets <= (outline.may_lose ? affordable_ : affordable_ / 32))
            return std::nullopt;
        if (std::optional<Outcome> skipped = skip(outline)) return skipped;
        std::optional<Outcome> fluid = try_fluid(outline);
        if (!fluid || fluid->is_interrupted() || fluid->is_close()) return fluid;
        // Where only chance decides, a long run on packets would be no surer.
        const double most = affordable_ * (fluid->doubt == nullptr ? 1 : in_doubt);
        return outline.packets > most ? fluid : std::nullopt;
    }

    [[nodiscard]] std::optional<Outcome> skip(const Outline& outline) const {
        const Skipping skipping(*scenario_, outline);
        if (outline.has_acks_in_control) {
            if (skipping.cost() > Skipping::cheap) return std::nullopt;
            return skipping.run(options_->seed, [&](const Scenario& small, double) {
                return std::optional(on_packets(solvers_, small, *options_));
            });
        }
        // Most of fluid's work is for each message, so a run must have fewer if it is smaller.
        if (outline.shares_nics || skipping.cost() > 0.5 || outline.messages < 128 * outline.qps ||
            Outline(skipping.shrunk(0.5), options_->seed).messages > 0.6 * outline.messages)
            return std::nullopt;
        return skipping.run(options_->seed, [&](const Scenario& small, double share) {
            return as_fluid(solvers_, small, *options_, {share * outline.packets / 5});
        });
    }

    [[nodiscard]] std::optional<Outcome> try_fluid(const Outline& outline) const {
        // Opening a QP takes as long as many steps of it.
        if (outline.has_acks_in_control || 96 * outline.qps > outline.packets) return std::nullopt;
        if (outline.shares_nics && outline.packets <= in_doubt * affordable_) return std::nullopt;
        const bool must_be_close = outline.packets <= affordable_;
        // A step of one QP costs about as much as a packet, and the work may be wasted.
        std::optional<Outcome> fluid =
            as_fluid(solvers_, *scenario_, *options_,
                     {.work = outline.packets / (must_be_close ? 8 : 5),
                      .work_while_sure = outline.packets / 4,
                      .held = must_be_close ? to_picoseconds(outline.least_time / 8.0) : never});
        // Fluid keeps such jobs in balance, where packets drift apart and build queues.
        if (fluid && outline.shares_nics) fluid->raise_doubt(0.2, "jobs share NICs");
        return fluid;
    }

    const Scenario* scenario_;
    const RunOptions* options_;
    Solvers solvers_;
    double affordable_;
};

inline std::string warning_of(const Outcome& outcome) {
    std::string cause =
        "random marks decide how far DCQCN cuts the slowest QPs. That differs between seeds on the "
        "packet solver too, so compare the means of several";
    if (outcome.doubt != nullptr)
        cause = fmt::format("the run is too large for packets, and {}", outcome.doubt);
    if (outcome.result.summary.levels.value_or(Levels{}).calls > 0) {
        cause =
            "whole calls only estimate what congestion costs. The packet solver follows it, but "
            "takes far longer";
    }
    return fmt::format("the completion time may be off by about {:.0f}%, because {}",
                       std::ceil(100 * outcome.total_error()), cause);
}

// NOLINTNEXTLINE(misc-definitions-in-headers): inline, or included by the compiled library alone
ROCELAB_DETAIL_INLINE Result choose_and_run(const Scenario& scenario, const RunOptions& options,
                                            const Solvers& solvers, double affordable) {
    rocelab::detail::require_within("threads", options.threads, 1, limits::threads);
    // An interruption ends whatever level comes next as well.
    RunOptions own = options;
    bool goes_on = true;
    if (options.progress) {
        own.progress = [&](const Progress& progress) {
            return goes_on = goes_on && options.progress(progress);
        };
    }
    Outcome outcome = Chooser(scenario, own, solvers, affordable).run();
    Summary& summary = outcome.result.summary;
    summary.solver = "auto";
    if (summary.levels) summary.levels->error = outcome.total_error();
    if (!outcome.is_close()) outcome.result.warnings.push_back(warning_of(outcome));
    return std::move(outcome.result);
}

}
