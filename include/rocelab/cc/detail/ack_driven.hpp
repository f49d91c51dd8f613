#pragma once

#include <rocelab/cc/dctcp.hpp>
#include <rocelab/cc/hpcc.hpp>
#include <rocelab/cc/timely.hpp>
#include <variant>

namespace rocelab::inline v1::detail {

/// HPCC, TIMELY or DCTCP as one type, so that the solver is compiled once for all three.
class AckDriven {
public:
    using Machine = std::variant<Hpcc, Timely, Dctcp>;
    struct State {
        BitsPerSecond rate = 0;
        std::variant<Hpcc::State, Timely::State, Dctcp::State> own{};
    };

    explicit AckDriven(const Machine& machine)
        : name(std::visit([](const auto& each) { return each.name; }, machine)),
          machine_(machine) {}

    [[nodiscard]] State start(BitsPerSecond line) const {
        return std::visit([&](const auto& each) { return State{line, each.start(line)}; },
                          machine_);
    }
    static void on_cnp(State& /*state*/, Picoseconds /*now*/) {}
    static BitsPerSecond rate(State& state, Picoseconds /*now*/) { return state.rate; }
    static Picoseconds next_deadline(const State& /*state*/) { return never; }

    void on_ack(State& state, Picoseconds now, const Acknowledgement& ack) const {
        std::visit(
            [&]<class Each>(const Each& each) {
                auto& own = std::get<typename Each::State>(state.own);
                each.on_ack(own, now, ack);
                state.rate = each.rate(own, now);
            },
            machine_);
    }

    std::string_view name;

private:
    Machine machine_;
};

}
