#pragma once

#include <algorithm>
#include <cmath>
#include <rocelab/fluid/detail/bottleneck/segment.hpp>
#include <span>
#include <vector>

namespace rocelab::inline v1::fluid::detail {

/// The steps of one lane that a delay still reaches.
template <class Number>
class Track {
public:
    struct Step {
        double start = 0;
        double length = 0;
        double until = HUGE_VAL;  ///< the start of the next
    };

    explicit Track(std::size_t variables) : variables_(variables) {}

    void clear() { oldest_ = found_ = end_ = 0; }

    /// Returns the room for its cubics.
    std::span<Cubic<Number>> add(double start, double length, double oldest_needed) {
        if (end_ - oldest_ > mask_) [[unlikely]]
            make_room(oldest_needed);
        steps_[slot(end_ - 1)].until = start;
        steps_[slot(end_)] = {start, length};
        return cubics(end_++);
    }

    /// The last step for any later time. Lookups lie close together, so it walks from the last one.
    std::size_t find(double time) {
        // Most go on by one step or none, which no branch could foresee.
        std::size_t found = found_ + (time > step(found_).until ? 1 : 0);
        while (time > step(found).until) ++found;
        while (time <= step(found).start && found > oldest_) --found;
        return found_ = found;
    }

    [[nodiscard]] const Step& step(std::size_t index) const { return steps_[slot(index)]; }
    std::span<Cubic<Number>> cubics(std::size_t index) {
        return {&cubics_[slot(index) * variables_], variables_};
    }

private:
    // Steps lie in a ring whose size is a power of two.
    [[nodiscard]] std::size_t slot(std::size_t index) const { return index & mask_; }

    /// Old steps go many at a time, and so the ring is kept at twice what is needed.
    [[gnu::noinline]] void make_room(double oldest_needed) {
        while (step(oldest_).until < oldest_needed) ++oldest_;
        found_ = std::max(found_, oldest_);
        if (2 * (end_ - oldest_ + 4) > mask_) grow();
    }

    /// With the ring written twice over, each step is in its slot of the larger one too.
    void grow() {
        const auto repeat = [](auto& ring) {
            const auto size = std::ssize(ring);
            ring.resize(2 * ring.size());
            std::copy_n(ring.begin(), size, ring.begin() + size);
        };
        repeat(steps_);
        repeat(cubics_);
        mask_ = steps_.size() - 1;
    }

    std::size_t variables_;
    std::vector<Step> steps_{Step{}};
    std::vector<Cubic<Number>> cubics_{variables_};
    std::size_t mask_ = 0;
    std::size_t oldest_ = 0;
    std::size_t found_ = 0;
    std::size_t end_ = 0;
};

/// Each lane steps at its own pace, so each has its own track.
template <class Scalar>
class History {
public:
    using Real = ValueOf<Scalar>;

    /// Keeps the variables that `initial` has. Before time 0 they stand at those values.
    explicit History(std::span<const Scalar> initial)
        : tracks_(lane_count<Scalar>, Track<LaneOf<Scalar>>(initial.size())) {
        before_.start = -2.0;  // longer ago than any delay
        for (const Scalar& value : initial) before_.variables.push_back({{value, 0.0, 0.0, 0.0}});
        found_ = before_;
        restart(!MaskOf<Scalar>{});
    }

    void restart(const MaskOf<Scalar>& lanes) {
        for_each_lane(lanes, [&](std::size_t lane) { tracks_[lane].clear(); });
        add(before_, lanes, before_.start);
    }

    void add(const Segment<Scalar>& step, const MaskOf<Scalar>& lanes, const Real& oldest_needed) {
        for_each_lane(lanes, [&](std::size_t lane) {
            const auto room =
                tracks_[lane].add(lane_of(step.start, lane), lane_of(step.length, lane),
                                  lane_of(oldest_needed, lane));
            const Cubic<Scalar>* variable = step.variables.data();
            for (auto& cubic : room) cubic = (variable++)->in_lane(lane);
        });
        // A step that outlasts the delay is the next to be looked up, which this saves fetching.
        const MaskOf<Scalar> is_next = lanes && oldest_needed > step.start;
        if (any(is_next)) found_.take(step, is_next);
        found_until_ = select(is_next, Real(HUGE_VAL),
                              select(lanes, at_most(found_until_, step.start), found_until_));
    }

    /// Holds until the next call. For a time past the last step, it is that step.
    const Segment<Scalar>& at(const Real& time) {
        for_each_lane(time <= found_.start || time > found_until_,
                      [&](std::size_t lane) { fetch(lane, lane_of(time, lane)); });
        return found_;
    }

private:
    void fetch(std::size_t lane, double time) {
        auto& track = tracks_[lane];
        const std::size_t index = track.find(time);
        // Read first, since the compiler must take each store to a lane to have changed all memory.
        const auto [start, length, until] = track.step(index);
        // NOLINTNEXTLINE(misc-const-correctness): it is written through
        Cubic<Scalar>* variable = found_.variables.data();
        for (const auto& cubic : track.cubics(index)) (variable++)->set_in_lane(lane, cubic);
        set_lane(found_.start, lane, start);
        set_lane(found_.length, lane, length);
        set_lane(found_until_, lane, until);
    }

    std::vector<Track<LaneOf<Scalar>>> tracks_;
    Segment<Scalar> before_;
    Segment<Scalar> found_;
    Real found_until_ = HUGE_VAL;
};

}
