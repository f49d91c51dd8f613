#include <filesystem>
#include <fstream>
#include <random>
#include <rocelab/io/replay.hpp>
#include <sstream>

#include "support.hpp"

namespace {

class TraceFile {
public:
    explicit TraceFile(std::string_view text) { std::ofstream(path_, std::ios::binary) << text; }
    TraceFile(const TraceFile&) = delete;
    TraceFile(TraceFile&&) = delete;
    TraceFile& operator=(const TraceFile&) = delete;
    TraceFile& operator=(TraceFile&&) = delete;
    ~TraceFile() {
        std::error_code ignored;
        std::filesystem::remove(path_, ignored);
    }

    [[nodiscard]] std::string replayed() const {
        std::ostringstream out;
        io::replay_cnp_trace(path_, out);
        return out.str();
    }

private:
    std::filesystem::path path_ = std::filesystem::temp_directory_path() /
                                  fmt::format("rocelab-{}.cnp", std::random_device()());
};

std::string replayed(std::string_view body) {
    return TraceFile(fmt::format("rocelab-cnp-trace 1\n{}", body)).replayed();
}

}

TEST_CASE("a replay writes each change of rate at its time, also for an idle QP") {
    // 85% of the line; a cut by alpha = 1008 out of 2048; then half way back.
    CHECK(replayed("qps 2\nrate_bits 48\n0 cnp 1\n500000 cnp 1\n304000000 end") ==
          "rocelab-rate-trace 1\n"
          "0 rate 1 340000000000 340000000000 340000000000\n"
          "4000000 rate 1 172656250000 172656250000 340000000000\n"
          "304000000 rate 1 256328125000 256328125000 340000000000\n"
          "304000000 end\n");
}

TEST_CASE("a replay sends in turns, and then at the paced rate on the next tick") {
    // A frame takes 1 us on the link and 4 us at the cut rate. A tick is 2^15 ps.
    CHECK(replayed("line 8Gbps\nqps 2\ntick 64B\nmax_lag 0\nquantum 1000B\nrate_bits 48\n"
                   "rate_to_set_on_first_cnp 2Gbps\n"
                   "0 cnp 0\n0 start 0 1000\n0 start 1 1000\n3000000 stop 1\n9000000 end") ==
          fmt::format("rocelab-rate-trace 1\n0 rate 0 2000000000 2000000000 2000000000\n"
                      "0 send 0 1000\n1000000 send 1 1000\n2000000 send 1 1000\n"
                      "{} send 0 1000\n{} send 0 1000\n9000000 end\n",
                      123 << 15, 245 << 15));
}

TEST_CASE("a trace reads the same as Windows or a spreadsheet saves it") {
    CHECK(TraceFile("\xef\xbb\xbfrocelab-cnp-trace,1,\r\nLine,25 Gbps,\r\n,,\r\n7,CNP,0\r\n9,end,")
              .replayed() == replayed("line 25G # a comment\n7 cnp 0\n9 end\n"));
}

TEST_CASE("a bad trace is refused with its file, line and value") {
    CHECK_REFUSED(TraceFile("").replayed(), ".cnp: expected 'rocelab-cnp-trace 1'");
    CHECK_REFUSED(TraceFile("rocelab-cnp-trace 2").replayed(), ".cnp:1: the version is '2'");
    const std::initializer_list<std::pair<const char*, const char*>> cases = {
        {"speed 1G", ".cnp:2: 'speed' is not a setting"},
        {"line 400", ".cnp:2: line: '400' has no unit"},
        {"line 2,5G", ".cnp:2: line: '2 5G' is not a rate"},
        {"qps 1\nqps 2", ".cnp:3: qps is set twice"},
        {"rpg_gd 12", ".cnp:2: rpg_gd is 12, but must be from 10 to 11"},
        {"clamp_tgt_rate 2", ".cnp:2: clamp_tgt_rate is '2'"},
        {"0 cnp 0\nqps 2", ".cnp:3: 'qps' is not a time"},
        {"1.000 cnp 0", ".cnp:2: the time in picoseconds is '1.000'"},
        {"-1 cnp 0", ".cnp:2: the time in picoseconds is '-1'"},
        {"5 cnp 0\n4 cnp 0", ".cnp:3: the time is 4, which is before the 5"},
        {"0 cnp 1", ".cnp:2: the QP is '1', but must be from 0 to 0"},
        {"0 ack 0", ".cnp:2: the event after '0' is 'ack'"},
        {"0 start 0", ".cnp:2: expected TIME start QP BYTES"},
        {"0 start 0 65536", ".cnp:2: the frame size is '65536'"},
        {"0 cnp 0", ".cnp:2: the last line must be 'TIME end'"},
        {"0 end\n1 cnp 0", ".cnp:3: '1' comes after the end"},
    };
    for (const auto& bad : cases) CHECK_REFUSED(replayed(bad.first), bad.second);
}
