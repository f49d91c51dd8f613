#include <rocelab/io/ns3.hpp>
#include <rocelab/scenario/result.hpp>
#include <sstream>

#include "columns.hpp"

namespace {

using namespace rocelab;

py::dict summary_of(const Result& result) {
    using py::literals::operator""_a;
    const Summary& s = result.summary;
    const auto ns = [](const std::optional<Picoseconds>& time) {
        return time ? std::optional(plain(*time)) : std::nullopt;
    };
    return py::dict(
        "status"_a = to_string(s.status), "solver"_a = s.solver, "controller"_a = s.controller,
        "profile"_a = to_string(s.profile), "seed"_a = s.seed, "flows"_a = s.flows,
        "flows_completed"_a = s.flows_completed, "bytes_delivered"_a = s.bytes_delivered,
        "fct_mean_ns"_a = ns(s.fct_mean), "fct_p50_ns"_a = ns(s.fct_p50),
        "fct_p95_ns"_a = ns(s.fct_p95), "fct_p99_ns"_a = ns(s.fct_p99),
        "fct_max_ns"_a = ns(s.fct_max), "slowdown_mean"_a = s.slowdown_mean,
        "slowdown_p99"_a = s.slowdown_p99, "makespan_ns"_a = ns(s.makespan),
        "packet_hops"_a = s.packet_hops, "ecn_marks"_a = s.ecn_marks, "cnps"_a = s.cnps,
        "pfc_pause_events"_a = s.pfc_pause_events, "pfc_pause_frames"_a = s.pfc_pause_frames,
        "watchdog_storms"_a = s.watchdog_storms, "deadlocks"_a = s.deadlocks, "drops"_a = s.drops,
        "link_losses"_a = s.link_losses, "retransmitted_packets"_a = s.retransmitted_packets,
        "timeouts"_a = s.timeouts, "peak_queue_bytes"_a = s.peak_queue_bytes,
        "ecn_margin_bytes"_a = s.ecn_margin_bytes, "pfc_margin_bytes"_a = s.pfc_margin_bytes,
        "headroom_margin_bytes"_a = s.headroom_margin_bytes);
}

py::dict flows_of(const Result& result) {
    using Row = FlowResult;
    return Columns(result.flows)
        .add_index("flow")
        .add("src", &Row::src)
        .add("dst", &Row::dst)
        .add("priority", &Row::priority)
        .add("source_port", &Row::source_port)
        .add("destination_port", &Row::destination_port)
        .add_text("status", &Row::status)
        .add("size_bytes", &Row::bytes)
        .add("delivered_bytes", &Row::bytes_delivered)
        .add("start_ns", &Row::start)
        .add("fct_ns", &Row::fct)
        .add("ideal_fct_ns", &Row::ideal_fct)
        .add("slowdown",
             [](const Row& row) {
                 return row.slowdown().value_or(std::numeric_limits<double>::quiet_NaN());
             })
        .add("marked_packets", &Row::marked_packets)
        .add("cnps", &Row::cnps)
        .add("retransmitted_packets", &Row::retransmitted_packets)
        .add("timeouts", &Row::timeouts)
        .done();
}

py::dict ports_of(const Result& result) {
    using Row = PortResult;
    return Columns(result.ports)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("peer", &Row::peer)
        .add("is_switch", &Row::is_switch)
        .add("speed_bps", &Row::speed)
        .add("tx_frames", &Row::tx_frames)
        .add("tx_bytes", &Row::tx_bytes)
        .add("tx_data_packets", &Row::tx_data_packets)
        .add("lost_frames", &Row::lost_frames)
        .add("lost_bytes", &Row::lost_bytes)
        .add("lost_pause_frames", &Row::lost_pause_frames)
        .add("corrected_codewords", &Row::corrected_codewords)
        .add("uncorrectable_codewords", &Row::uncorrectable_codewords)
        .add("drops", &Row::drops)
        .add("ecn_marks", &Row::marks)
        .add("peak_queue_bytes", &Row::peak_queue_bytes)
        .add("pause_frames_sent", &Row::pause_frames_sent)
        .add("pause_events", &Row::pause_events)
        .add("paused_ns", &Row::paused)
        .done();
}

py::dict drops_of(const Result& result) {
    using Row = DropResult;
    return Columns(result.drops)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("priority", &Row::priority)
        .add_text("cause", &Row::cause)
        .add("frames", &Row::frames)
        .add("dropped_bytes", &Row::bytes)
        .done();
}

py::dict pauses_of(const Result& result) {
    using Row = PauseEvent;
    return Columns(result.pauses)
        .add("time_ns", &Row::time)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("priority", &Row::priority)
        .add("is_switch", &Row::is_switch)
        .add("paused", &Row::paused)
        .done();
}

py::dict watchdog_of(const Result& result) {
    using Row = WatchdogEvent;
    return Columns(result.watchdog)
        .add("time_ns", &Row::time)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("queue", &Row::queue)
        .add("storm", &Row::storm)
        .done();
}

py::dict deadlocks_of(const Result& result) {
    using Row = DeadlockedQueue;
    return Columns(result.deadlocks)
        .add("cycle", &Row::cycle)
        .add("time_ns", &Row::time)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("queue", &Row::queue)
        .done();
}

py::dict fabric_series_of(const Result& result) {
    using Row = FabricSample;
    return Columns(result.fabric_series)
        .add("time_ns", &Row::time)
        .add("goodput_bps", &Row::goodput_bps)
        .add("queued_bytes", &Row::queued_bytes)
        .add("paused_ports", &Row::paused_ports)
        .add("pause_events", &Row::pause_events)
        .done();
}

py::dict rate_series_of(const Result& result) {
    using Row = RateSample;
    return Columns(result.rate_series)
        .add("time_ns", &Row::time)
        .add("flow", &Row::flow)
        .add("rate_bps", &Row::rate)
        .add("goodput_bps", &Row::goodput_bps)
        .done();
}

py::dict queue_series_of(const Result& result) {
    using Row = QueueSample;
    return Columns(result.queue_series)
        .add("time_ns", &Row::time)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("queue_bytes", &Row::queue_bytes)
        .add("paused", &Row::paused)
        .done();
}

template <void (*Write)(std::ostream&, const Result&)>
std::string text_of(const Result& result) {
    std::ostringstream out;
    Write(out, result);
    return std::move(out).str();
}

}

void bind_result(py::module_& module) {
    py::class_<Result>(module, "Result")
        .def(py::init())
        .def_readonly("warnings", &Result::warnings)
        .def("summary", &summary_of)
        .def("flows", &flows_of)
        .def("ports", &ports_of)
        .def("drops", &drops_of)
        .def("pauses", &pauses_of)
        .def("watchdog", &watchdog_of)
        .def("deadlocks", &deadlocks_of)
        .def("fabric_series", &fabric_series_of)
        .def("rate_series", &rate_series_of)
        .def("queue_series", &queue_series_of)
        .def("ns3_fct", &text_of<io::write_ns3_fct>)
        .def("ns3_pfc", &text_of<io::write_ns3_pfc>);
}
