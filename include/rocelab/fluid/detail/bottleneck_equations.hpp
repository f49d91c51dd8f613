#pragma once

#include <Eigen/Core>
#include <map>
#include <rocelab/fluid/bottleneck.hpp>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// The right-hand side, in packets and seconds. Flows that start alike stay alike, and are one
/// group. The state is the queue, then each group's rate, then the targets, then the alphas.
class BottleneckEquations {
public:
    explicit BottleneckEquations(const Bottleneck& model)
        : dcqcn_(model.dcqcn, model.packet),
          red_(model.red),
          packet_bytes_(model.packet.value()),
          capacity_(model.speed.value() / Bits(model.packet).value()),
          kmax_(static_cast<double>(red_.kmax_bytes()) / packet_bytes_) {
        std::map<Rate, Eigen::Index> groups;
        std::vector<double> rates;
        for (const Rate& rate :
             model.initial_rates.empty() ? std::vector{model.speed} : model.initial_rates) {
            const auto [entry, is_new] = groups.try_emplace(rate, std::ssize(rates));
            if (is_new) rates.push_back(rate.value() / Bits(model.packet).value());
            group_of_.push_back(entry->second);
        }
        count_ = std::ssize(rates);
        members_ = Eigen::ArrayXd::Zero(count_);
        for (const Eigen::Index group : group_of_)
            members_[group] +=
                static_cast<double>(model.flows) / static_cast<double>(group_of_.size());
        const Eigen::Map<const Eigen::ArrayXd> starts(rates.data(), count_);
        initial_.resize(1 + 3 * count_);
        initial_ << 0, starts, starts, Eigen::ArrayXd::Ones(count_);
        // Below these, the error allowed stops shrinking with the value.
        scale_.resize(initial_.size());
        scale_ << std::max(kmax_ / 10, 1.0),
            Eigen::ArrayXd::Constant(2 * count_, capacity_ / members_.sum()),
            Eigen::ArrayXd::Constant(count_, 0.1);
    }

    [[nodiscard]] const Eigen::ArrayXd& initial() const { return initial_; }
    [[nodiscard]] const Eigen::ArrayXd& scale() const { return scale_; }
    [[nodiscard]] Eigen::Index groups() const { return count_; }
    /// For each of the model's initial rates.
    [[nodiscard]] const std::vector<Eigen::Index>& group_of() const { return group_of_; }
    [[nodiscard]] double kmax() const { return kmax_; }

    /// `past` has the queue and the rates one delay ago. The caller says on which side of the jump
    /// at Kmax that queue was, so that within a step the equations are smooth.
    void slope(const Eigen::ArrayXd& state, const Eigen::ArrayXd& past, bool above_kmax,
               Eigen::ArrayXd& result) const {
        const double p = above_kmax
                             ? 1
                             : red_.probability(std::min(past[0] * packet_bytes_,
                                                         static_cast<double>(red_.kmax_bytes())));
        const double excess = (members_ * state.segment(1, count_)).sum() - capacity_;
        result[0] = state[0] > 0 ? excess : std::max(excess, 0.0);
        for (Eigen::Index rate = 1; rate <= count_; ++rate) {
            const Eigen::Index target = rate + count_;
            const Eigen::Index alpha = target + count_;
            const auto change = dcqcn_.derivative({state[rate], state[target], state[alpha]},
                                                  dcqcn_.events(p, std::max(past[rate], 0.0)));
            result[rate] = change.current;
            result[target] =
                state[target] < capacity_ ? change.target : std::min(change.target, 0.0);
            result[alpha] = change.alpha;
        }
    }

    /// Takes back what a step overshot at the empty queue and the line rate.
    void confine(Eigen::ArrayXd& state) const {
        state = state.max(0.0);
        state.segment(1, 2 * count_) = state.segment(1, 2 * count_).min(capacity_);
    }

private:
    DcqcnFluid<> dcqcn_;
    Red red_;
    double packet_bytes_;
    double capacity_;
    double kmax_;
    Eigen::Index count_ = 0;
    std::vector<Eigen::Index> group_of_;
    Eigen::ArrayXd members_;
    Eigen::ArrayXd initial_;
    Eigen::ArrayXd scale_;
};

}
