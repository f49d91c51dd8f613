#include <map>
#include <rocelab/cc/dcqcn.hpp>
#include <rocelab/cc/rate_limiter.hpp>
#include <rocelab/core/random.hpp>

#include "allocations.hpp"
#include "support.hpp"

namespace {

/// What the timing wheel must equal. A multimap keeps equal ticks in the order that they came.
class SortedCalendar {
public:
    explicit SortedCalendar(std::uint32_t qps) : places_(qps) {}
    void insert(std::uint32_t qp, std::int64_t tick) { places_[qp] = order_.emplace(tick, qp); }
    void erase(std::uint32_t qp) { order_.erase(places_[qp]); }
    void move(std::uint32_t qp, std::int64_t tick) {
        erase(qp);
        insert(qp, tick);
    }
    [[nodiscard]] std::uint32_t first(std::int64_t now, auto /*prefetch*/) const {
        return next_tick() <= now ? order_.begin()->second : detail::no_qp;
    }
    [[nodiscard]] std::int64_t next_tick() const {
        return order_.empty() ? detail::no_tick : order_.begin()->first;
    }

private:
    std::multimap<std::int64_t, std::uint32_t> order_;
    std::vector<std::multimap<std::int64_t, std::uint32_t>::iterator> places_;
};

/// A limiter with a clock and a link, which counts what each QP sends.
template <class Machine = NoControl, class Calendar = detail::TimingWheel>
struct PacedPort {
    struct Tally {
        std::int64_t frame_bytes = 4178;
        std::int64_t frames = 0;
        Picoseconds last{};
    };

    explicit PacedPort(const RateLimiterParams& params, const Machine& machine = {})
        : limiter(machine, params), line(detail::whole(params.line)), qps(params.qps) {}

    void start(std::uint32_t qp, Rate rate, std::int64_t frame_bytes = 4178) {
        qps[qp].frame_bytes = frame_bytes;
        limiter.reset(qp, rate);
        limiter.activate(qp, now);
    }

    void run_for(Picoseconds span) {
        const Picoseconds end = now + span;
        for (now = std::max(now, link.next); now < end;) {
            const auto qp = limiter.select(now);
            if (qp) send(*qp);
            now = qp ? link.next : limiter.next_deadline();
        }
        now = end;
    }

    void send(std::uint32_t qp) {
        limiter.on_sent(qp, now, qps[qp].frame_bytes);
        Pacer().on_sent(link, now, qps[qp].frame_bytes, line);
        ++qps[qp].frames;
        qps[qp].last = now;
        digest = Random(digest).stream(qp).stream(static_cast<std::uint64_t>(now.count()))();
    }

    /// In bit/s, for a QP that started at 0.
    [[nodiscard]] double rate_of(std::uint32_t qp) const {
        return static_cast<double>(8 * (qps[qp].frames - 1) * qps[qp].frame_bytes) /
               seconds(qps[qp].last);
    }

    RateLimiter<Machine, Calendar> limiter;
    BitsPerSecond line;
    std::vector<Tally> qps;
    Pacer::State link;
    Picoseconds now{};
    std::uint64_t digest = 0;  ///< of who sent when
};

/// Of every size up to 2^bits.
std::int64_t any_scale(Random& random, std::uint64_t bits) {
    return static_cast<std::int64_t>(random.below(std::uint64_t{2} << random.below(bits)));
}

/// QPs come and go and get CNPs. `nosy` also asks for rates, which must change nothing.
template <class Port>
void churn(Port& port, std::uint64_t seed, bool nosy = false) {
    Random random(seed);
    for (int step = 0; step < 1500; ++step) {
        const auto qp = static_cast<std::uint32_t>(random.below(port.qps.size()));
        switch (random.below(8)) {
            case 0: {
                const Rate rate = 1_Mbps + static_cast<double>(any_scale(random, 36)) * 1_bps;
                port.start(qp, rate, 1000 + any_scale(random, 13));
                break;
            }
            case 1: port.limiter.activate(qp, port.now); break;
            case 2:
            case 3: port.limiter.deactivate(qp); break;
            default: port.limiter.on_cnp(qp, port.now);
        }
        port.run_for(Picoseconds(any_scale(random, 27)));
        for (std::uint32_t other = 0; nosy && other < port.qps.size(); ++other) {
            port.limiter.rate(other, port.now);
        }
    }
}

/// Files, moves and erases QPs at random, up to 2^reach ticks ahead.
void compare_calendars(std::uint32_t qps, std::uint64_t reach, std::uint64_t seed) {
    const auto no_prefetch = [](std::uint32_t /*qp*/) {};
    detail::TimingWheel wheel(qps);
    SortedCalendar sorted(qps);
    std::vector<bool> filed(qps);
    Random random(seed);
    std::int64_t now = 0;
    for (int step = 0; step < 15'000; ++step) {
        if (random.below(200) == 0) now += any_scale(random, reach);
        std::uint32_t qp = sorted.first(now, no_prefetch);
        REQUIRE(wheel.first(now, no_prefetch) == qp);
        if (qp == detail::no_qp) {
            REQUIRE((now < wheel.next_tick() && wheel.next_tick() <= sorted.next_tick()));
            if (wheel.next_tick() != detail::no_tick) now = wheel.next_tick();
        }
        if (qp == detail::no_qp || random.below(2) == 0) {
            qp = static_cast<std::uint32_t>(random.below(qps));
        }
        if (filed[qp]) {
            wheel.erase(qp);
            sorted.erase(qp);
        }
        filed[qp] = random.below(8) != 0;
        if (!filed[qp]) continue;
        // Some ticks are round, so that far and near QPs meet in one slot.
        const std::int64_t tick = (now + any_scale(random, reach)) | (step % 4 == 0 ? 4095 : 0);
        wheel.insert(qp, tick);
        sorted.insert(qp, tick);
    }
}

template <class Limiter>
concept NeverThrows = requires(Limiter limiter, Picoseconds now) {
    { limiter.activate(0, now) } noexcept;
    { limiter.deactivate(0) } noexcept;
    { limiter.on_cnp(0, now) } noexcept;
    { limiter.select(now) } noexcept;
    { limiter.on_sent(0, now, 64) } noexcept;
    { limiter.next_deadline() } noexcept;
    { limiter.rate(0, now) } noexcept;
};
static_assert(NeverThrows<RateLimiter<ConnectxDcqcn>>);

}

TEST_CASE("a QP holds its rate to 0.1% from 1 Mb/s to 1.6 Tb/s, and never exceeds it") {
    for (const std::int64_t bytes : {84, 4178}) {
        for (int step = 0; step <= 24; ++step) {
            const double rate = std::round(1e6 * std::pow(1.6e6, step / 24.0));
            PacedPort port({.line = 1.6_Tbps});
            port.start(0, rate * 1_bps, bytes);
            const double gap = 8 * static_cast<double>(bytes) / rate;
            port.run_for(to_picoseconds(std::max(100 * gap, 50e-6) * 1_s));
            CAPTURE(rate);
            CHECK(port.rate_of(0) == near(rate, 1e-3));
            CHECK(port.rate_of(0) <= rate * (1 + 1e-9));
        }
    }
}

TEST_CASE("QPs from 1 Mb/s to 800 Gb/s hold their rates side by side") {
    PacedPort port({.line = 1.6_Tbps, .qps = 13});
    const auto rate = [](std::uint32_t qp) { return 1e6 * std::pow(8e5, qp / 12.0); };
    for (std::uint32_t qp = 0; qp < 13; ++qp) port.start(qp, rate(qp) * 1_bps, qp < 3 ? 84 : 4178);
    port.run_for(5ms);
    for (std::uint32_t qp = 0; qp < 13; ++qp) CHECK(port.rate_of(qp) == near(rate(qp), 1e-3));
}

TEST_CASE("a full link is shared max-min fairly in bytes, whatever the frame sizes") {
    PacedPort port({.line = 100_Gbps, .qps = 6});
    port.start(0, 1_Gbps, 300);
    port.start(1, 19_Gbps);
    port.start(2, 25_Gbps);
    port.start(3, 25_Gbps, 500);
    port.start(4, 100_Gbps, 1106);
    port.start(5, 100_Gbps);
    port.run_for(10ms);
    CHECK(port.rate_of(0) == near(1e9, 2e-3));
    CHECK(port.rate_of(1) == near(19e9, 2e-3));
    for (std::uint32_t qp = 2; qp < 6; ++qp) CHECK(port.rate_of(qp) == near(20e9, 2e-3));
}

TEST_CASE("100,000 QPs that are all due take turns") {
    PacedPort port({.line = 1.6_Tbps, .qps = 100'000, .quantum = 4178_B});
    for (std::uint32_t qp = 0; qp < 100'000; ++qp) port.limiter.activate(qp, 0us);
    port.run_for(Picoseconds(20'890LL * 200'000));
    CHECK(std::ranges::all_of(port.qps, [](const auto& qp) { return qp.frames == 2; }));
}

TEST_CASE("an idle spell neither earns credit nor cuts a gap short") {
    PacedPort port({});
    port.start(0, 1_Gbps, 1000);
    port.run_for(1us);
    port.limiter.deactivate(0);
    CHECK(port.limiter.next_deadline() == never);
    port.limiter.activate(0, port.now);
    port.run_for(7us);
    CHECK(port.qps[0].frames == 1);

    port.limiter.deactivate(0);
    port.run_for(900'000s);
    port.limiter.activate(0, port.now);
    port.run_for(20us);
    CHECK(port.qps[0].frames == 1 + 3);
}

TEST_CASE("after a pause a QP makes up max_lag and no more") {
    PacedPort port({.line = 100_Gbps, .tick = 64_B, .max_lag = 1_MB, .quantum = 64_B});
    port.start(0, 1_Gbps, 1000);
    port.now = 1s;
    port.run_for(4us);
    // The frame that waited, one due 80 us ago, and one for each 8 us since.
    CHECK(port.qps[0].frames == 1 + 1 + 10);
}

TEST_CASE("a cut and a recovery both apply to the gap under way") {
    const PaperDcqcn dcqcn({.timer = 10_us, .min_rate = 1_Mbps});
    PacedPort<PaperDcqcn> port({.rate_bits = 48, .tick = 64_B}, dcqcn);
    port.start(0, 1_Gbps, 2000);
    port.run_for(5us);
    port.limiter.on_cnp(0, port.now);
    port.run_for(20us);
    // Of 16,000 bits: 5,000 at 1 Gb/s, 5,000 at half that, and the rest at three quarters.
    CHECK(port.qps[0].frames == 2);
    CHECK(seconds(port.qps[0].last) == near(23e-6, 1e-4));
}

TEST_CASE("a rate keeps its leading bits, but the line rate stays whole") {
    RateLimiter limiter(NoControl{}, {.qps = 2, .rate_bits = 4});
    limiter.reset(1, 0b1011'1111 * 0x1p20 * 1_bps);
    CHECK(limiter.rate(0, 0us) == 400'000'000'000);
    CHECK(limiter.rate(1, 0us) == 0b1011'0000 << 20);
}

TEST_CASE("the limiter allocates nothing once it is built") {
    const std::size_t at_first = allocations();
    PacedPort<ConnectxDcqcn> port({.line = 25_Gbps, .qps = 300}, ConnectxDcqcn({}));
    const std::size_t built = allocations();
    churn(port, 1);
    const std::size_t at_last = allocations();
    CHECK(built > at_first);
    CHECK(at_last == built);
}

TEST_CASE("the limiter refuses settings that it cannot run") {
    CHECK_REFUSED(RateLimiter(NoControl{}, {.qps = 0}), "qps is 0, but must be from 1 to 16777216");
    CHECK_REFUSED(RateLimiter(NoControl{}, {.line = 0_bps}), "line is 0");
    CHECK_REFUSED(RateLimiter(NoControl{}, {}).reset(1, 1_Gbps), "qp is 1");
    CHECK_REFUSED(RateLimiter(NoControl{}, {}).reset(0, 10_bps), "max_rate is 10bps");
}

TEST_CASE("the timing wheel keeps the order of a sorted list" * doctest::test_suite("properties")) {
    for (std::uint64_t seed = 0; seed < 12; ++seed) {
        // From crowds in a few ticks to several turns of the far wheel.
        const std::uint64_t reach = 4 + 8 * (seed % 4);
        const std::uint32_t qps = std::array{3U, 400U, 3000U}[seed % 3];
        compare_calendars(qps, reach, seed);
    }
}

TEST_CASE_TEMPLATE("the schedule depends neither on the calendar nor on who asks for rates" *
                       doctest::test_suite("properties"),
                   Machine, ConnectxDcqcn, PaperDcqcn, Ns3Dcqcn) {
    for (const std::uint32_t qps : {2U, 9U, 60U}) {
        const RateLimiterParams params{.line = 25_Gbps, .qps = qps, .tick = 64_B};
        PacedPort<Machine> wheel(params, Machine({}));
        PacedPort<Machine, SortedCalendar> sorted(params, Machine({}));
        churn(wheel, qps);
        churn(sorted, qps, true);
        CHECK(wheel.qps[0].frames > 0);
        CHECK(wheel.digest == sorted.digest);
    }
}
