// The least that fills each role. test_compile_errors.py takes one member away at a time.
#include <rocelab/packet/solver.hpp>

using namespace rocelab;

namespace {

struct Controller {
    using State = BitsPerSecond;
    static State start(BitsPerSecond line) { return line; }
    static void on_cnp(State& /*state*/, Picoseconds /*now*/) {}
    static BitsPerSecond rate(State& state, Picoseconds /*now*/) { return state; }
    static Picoseconds next_deadline(const State& /*state*/) { return never; }
};

struct NoMarks {
    static MarkPoint point() { return MarkPoint::dequeue; }
    static bool marks(std::int64_t /*queue_bytes*/, Random& /*random*/) { return false; }
};

struct LowestFirst {
    static int select(Queues ready) { return *ready.begin(); }
    static void charge(int /*queue*/, std::int64_t /*bytes*/) {}
};

struct EndlessBuffer {
    static Admission admit(BufferedFrame /*frame*/, std::int64_t /*queue_bytes*/) {
        return Admission::accept;
    }
    static bool release(BufferedFrame /*frame*/) { return false; }
};

struct NoLoss {
    static bool loses(Picoseconds /*now*/, std::int64_t /*bytes*/, Random& /*random*/) {
        return false;
    }
};

struct FirstPath {
    static std::uint32_t choose(NodeId /*node*/, FlowKey /*key*/, std::uint32_t /*count*/) {
        return 0;
    }
};

struct FirstWay {
    static std::uint32_t choose(const Fork& /*fork*/, const auto& /*backlog*/) { return 0; }
};

struct Mine : Models {
    static Controller controller(const auto&... /*settings*/) { return {}; }
    static NoMarks marker(const auto&... /*settings*/) { return {}; }
    static LowestFirst scheduler(const auto&... /*settings*/) { return {}; }
    static EndlessBuffer buffer(const auto&... /*settings*/) { return {}; }
    static NoLoss errors(const auto&... /*settings*/) { return {}; }
    static FirstPath balancer() { return {}; }
    static FirstWay packet_balancer(const auto&... /*settings*/) { return {}; }
};

}

int main() try {
    return packet::simulate({}, {}, Mine{}).flows.empty() ? 0 : 1;
} catch (const std::exception&) {
    return 1;
}
