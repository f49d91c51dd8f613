#pragma once

#include <concepts>
#include <cstdint>
#include <rocelab/core/clock.hpp>
#include <rocelab/core/random.hpp>

namespace rocelab::inline v1 {

enum class MarkPoint : std::uint8_t { enqueue, dequeue };

/// Decides ECN marks for one egress port. `queue_bytes` leaves out the packet itself: it is what
/// lies ahead of it at enqueue, or behind it at dequeue.
template <class T>
concept Marker = std::copyable<T> && requires(T marker, std::int64_t queue_bytes, Random& random) {
    { marker.point() } -> std::same_as<MarkPoint>;
    { marker.marks(queue_bytes, random) } -> std::same_as<bool>;
};

/// RED on the instantaneous queue: no marks up to Kmin, a ramp to Pmax at Kmax, all above it.
class Red {
public:
    /// The defaults are those of the DCQCN paper, for 40G. Kmin equal to Kmax is a step.
    struct Params {
        Bytes kmin = 5_KB;
        Bytes kmax = 200_KB;
        double pmax = 0.01;
        MarkPoint point = MarkPoint::dequeue;

        /// 100 KB and 400 KB for every 25 Gb/s, as is customary in ns-3 studies.
        static Params for_speed(Rate speed) {
            const double scale = speed.value() / 25e9;
            return {.kmin = scale * 100_KB, .kmax = scale * 400_KB, .pmax = 0.2};
        }

        void check() const {
            detail::require_within("kmin", kmin, 0_B, 1e6_GB);
            detail::require_within("kmax", kmax, 0_B, 1e6_GB);
            detail::require(kmin <= kmax, "kmin ({}) is above kmax ({})", kmin, kmax);
            detail::require_within("pmax", pmax, 0, 1);
        }
    };

    explicit Red(const Params& params) : point_(params.point) {
        params.check();
        kmin_ = detail::whole(params.kmin);
        kmax_ = detail::whole(params.kmax);
        if (kmax_ > kmin_) slope_ = params.pmax / static_cast<double>(kmax_ - kmin_);
    }

    [[nodiscard]] MarkPoint point() const { return point_; }
    [[nodiscard]] std::int64_t kmin_bytes() const { return kmin_; }
    [[nodiscard]] std::int64_t kmax_bytes() const { return kmax_; }

    /// The fluid face. `Scalar` may be a dual number.
    template <class Scalar>
    [[nodiscard]] Scalar probability(const Scalar& queue_bytes) const {
        if (queue_bytes <= static_cast<double>(kmin_)) return Scalar(0);
        if (queue_bytes > static_cast<double>(kmax_)) return Scalar(1);
        return slope_ * (queue_bytes - static_cast<double>(kmin_));
    }

    bool marks(std::int64_t queue_bytes, Random& random) const {
        return queue_bytes > kmin_ &&
               random.uniform() < probability(static_cast<double>(queue_bytes));
    }

private:
    std::int64_t kmin_ = 0;
    std::int64_t kmax_ = 0;
    double slope_ = 0;
    MarkPoint point_;
};

}
