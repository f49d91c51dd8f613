#include <rocelab/io/ns3.hpp>
#include <rocelab/result/result.hpp>
#include <sstream>

#include "calls.hpp"
#include "columns.hpp"

namespace {

using namespace rocelab;

py::dict summary_of(const Result& result) {
    const Summary& s = result.summary;
    py::dict figures;
    const auto put = [&](const char* key, const auto& value) { figures[key] = value; };
    const auto put_time = [&](const char* key, const std::optional<Picoseconds>& time) {
        put(key, time ? std::optional(plain(*time)) : std::nullopt);
    };
    put("status", to_string(s.status));
    put("solver", s.solver);
    put("controller", s.controller);
    put("profile", to_string(s.profile));
    put("seed", s.seed);
    put("flows", s.flows);
    put("flows_completed", s.flows_completed);
    put("bytes_delivered", s.bytes_delivered);
    put_time("fct_mean_ns", s.fct_mean);
    put_time("fct_p50_ns", s.fct_p50);
    put_time("fct_p95_ns", s.fct_p95);
    put_time("fct_p99_ns", s.fct_p99);
    put_time("fct_max_ns", s.fct_max);
    put("slowdown_mean", s.slowdown_mean);
    put("slowdown_p99", s.slowdown_p99);
    put_time("makespan_ns", s.makespan);
    put_time("duration_ns", s.duration);
    put("throughput_bps", s.throughput_bps);
    put("jobs", s.jobs);
    put("jobs_completed", s.jobs_completed);
    put_time("jct_ns", s.jct);
    put("jct_variation", s.jct_variation);
    put("gpu_utilisation", s.gpu_utilisation);
    put("algbw_gbytes_per_s", s.algbw_gbytes_per_s);
    put("busbw_gbytes_per_s", s.busbw_gbytes_per_s);
    put_time("packet_latency_mean_ns", s.packet_latency_mean);
    put_time("packet_latency_p50_ns", s.packet_latency_p50);
    put_time("packet_latency_p99_ns", s.packet_latency_p99);
    put_time("packet_latency_p999_ns", s.packet_latency_p999);
    put_time("packet_latency_max_ns", s.packet_latency_max);
    put("data_packets", s.data_packets);
    put("packet_hops", s.packet_hops);
    put("ecn_marks", s.ecn_marks);
    put("cnps", s.cnps);
    put("pfc_pause_events", s.pfc_pause_events);
    put("pfc_pause_frames", s.pfc_pause_frames);
    put("watchdog_storms", s.watchdog_storms);
    put("deadlocks", s.deadlocks);
    put("drops", s.drops);
    put("link_losses", s.link_losses);
    put("retransmitted_packets", s.retransmitted_packets);
    put("timeouts", s.timeouts);
    put("reordered_packets", s.reordered_packets);
    put("late_packets", s.late_packets);
    put("loss_ratio", s.loss_ratio);
    put("retransmission_ratio", s.retransmission_ratio);
    put("ecn_marking_ratio", s.ecn_marking_ratio);
    put("pause_frames_per_s", s.pause_frames_per_s);
    put("peak_queue_bytes", s.peak_queue_bytes);
    put("ecn_margin_bytes", s.ecn_margin_bytes);
    put("pfc_margin_bytes", s.pfc_margin_bytes);
    put("headroom_margin_bytes", s.headroom_margin_bytes);
    put("leaves", s.shape.leaves);
    put("spines", s.shape.spines);
    put("super_spines", s.shape.super_spines);
    put("leaf_downlinks", s.shape.leaf_downlinks);
    put("leaf_uplinks", s.shape.leaf_uplinks);
    put("oversubscription", s.shape.oversubscription);
    put_time("step_time_ns", s.step_time);
    put("tokens_per_s", s.tokens_per_s);
    put("mfu", s.mfu);
    put_time("fabric_loss_ns", s.fabric_loss);
    put("trims", s.trims);
    put("nacks", s.nacks);
    if (!s.levels) return figures;
    put("share_as_packets", s.levels->packets);
    put("share_as_fluid", s.levels->fluid);
    put("share_as_calls", s.levels->calls);
    put("share_skipped", s.levels->skipped);
    put("estimated_error", s.levels->error);
    if (s.levels->calls == 0) return figures;
    // Whole calls have no queues, and a zero would pass for a finding.
    for (const char* key :
         {"ecn_marks", "cnps", "ecn_marking_ratio", "pfc_pause_events", "pfc_pause_frames",
          "pause_frames_per_s", "peak_queue_bytes", "ecn_margin_bytes", "pfc_margin_bytes",
          "reordered_packets", "late_packets", "drops", "retransmitted_packets",
          "retransmission_ratio", "timeouts", "trims", "nacks", "slowdown_mean", "slowdown_p99"})
        put(key, py::none());
    return figures;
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
        .add("slowdown", &Row::slowdown)
        .add("marked_packets", &Row::marked_packets)
        .add("cnps", &Row::cnps)
        .add("retransmitted_packets", &Row::retransmitted_packets)
        .add("timeouts", &Row::timeouts)
        .add("reordered_packets", &Row::reordered_packets)
        .add("late_packets", &Row::late_packets)
        .add("job", &Row::job)
        .add("messages", &Row::messages)
        .add("cnps_sent", &Row::cnps_sent)
        .add("nacks", &Row::nacks)
        .done();
}

py::dict ports_of(const Result& result) {
    using Row = PortResult;
    return Columns(result.ports)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("peer", &Row::peer)
        .add("is_switch", &Row::is_switch)
        .add("is_scale_up", &Row::is_scale_up)
        .add("height", &Row::height)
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
        .add("trims", &Row::trims)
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

py::dict outages_of(const Result& result) {
    using Row = Outage;
    return Columns(result.outages)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("peer", &Row::peer)
        .add("start_ns", &Row::start)
        .add("duration_ns", &Row::duration)
        .done();
}

py::dict jobs_of(const Result& result) {
    using Row = JobResult;
    return Columns(result.jobs)
        .add_index("job")
        .add("ranks", &Row::ranks)
        .add("iterations", &Row::iterations)
        .add("iterations_completed", &Row::iterations_completed)
        .add("start_ns", &Row::start)
        .add("jct_ns", &Row::jct)
        .add("iteration_mean_ns", &Row::iteration_mean)
        .add("jct_variation", &Row::jct_variation)
        .add("gpu_utilisation", &Row::gpu_utilisation)
        .add("algbw_gbytes_per_s", &Row::algbw_gbytes_per_s)
        .add("busbw_gbytes_per_s", &Row::busbw_gbytes_per_s)
        .add("fabric_loss_ns", &Row::fabric_loss)
        .add("tokens_per_s", &Row::tokens_per_s)
        .add("mfu", &Row::mfu)
        .add("gpu_memory_bytes", &Row::gpu_memory_bytes)
        .done();
}

py::dict iterations_of(const Result& result) {
    using Row = IterationResult;
    return Columns(result.iterations)
        .add("job", &Row::job)
        .add("iteration", &Row::iteration)
        .add("start_ns", &Row::start)
        .add("time_ns", &Row::time)
        .done();
}

py::dict collectives_of(const Result& result) {
    using Row = CollectiveResult;
    return Columns(result.collectives)
        .add("job", &Row::job)
        .add("iteration", &Row::iteration)
        .add("step", &Row::step)
        .add("group", &Row::group)
        .add_text("kind", &Row::operation)
        .add_text("algorithm", &Row::algorithm)
        .add("ranks", &Row::ranks)
        .add("size_bytes", &Row::bytes)
        .add("start_ns", &Row::start)
        .add("time_ns", &Row::time)
        .add("algbw_gbytes_per_s", &Row::algbw_gbytes_per_s)
        .add("busbw_gbytes_per_s", &Row::busbw_gbytes_per_s)
        .add_text("protocol",
                  [](const Row& row) { return row.protocol ? to_string(*row.protocol) : "ideal"; })
        .add("channels", &Row::channels)
        .add_text("parallelism",
                  [](const Row& row) { return row.parallelism.value_or(Parallelism::other); })
        .add("calls", &Row::calls)
        .done();
}

py::dict breakdown_of(const Result& result) {
    using Row = BreakdownRow;
    return Columns(result.breakdown)
        .add("job", &Row::job)
        .add_text("activity", &Row::activity)
        .add("time_ns", &Row::time)
        .add("share", &Row::share)
        .add("calls", &Row::calls)
        .add("size_bytes", &Row::bytes)
        .add("sent_bytes", &Row::sent_bytes)
        .done();
}

py::dict critical_links_of(const Result& result) {
    using Row = CriticalLink;
    return Columns(result.critical_links)
        .add("job", &Row::job)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("peer", &Row::peer)
        .add_text("parallelism", &Row::parallelism)
        .add("time_ns", &Row::time)
        .add("loss_ns", &Row::loss)
        .done();
}

py::dict spans_of(const Result& result) {
    using Row = RankSpan;
    return Columns(result.spans)
        .add("job", &Row::job)
        .add("rank", &Row::rank)
        .add("host", &Row::host)
        .add("iteration", &Row::iteration)
        .add_text("name", &Row::name)
        .add_text("activity", &Row::activity)
        .add("start_ns", &Row::start)
        .add("time_ns", &Row::time)
        .done();
}

py::dict telemetry_of(const Result& result) {
    using Row = TelemetryHop;
    return Columns(result.telemetry)
        .add("flow", &Row::flow)
        .add("packet", &Row::packet)
        .add("hop", &Row::hop)
        .add("node", &Row::node)
        .add("port", &Row::port)
        .add("time_ns", &Row::time)
        .add("latency_ns", &Row::latency)
        .add("queueing_ns", &Row::queueing)
        .add("queue_bytes", &Row::queue_bytes)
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
        .add("total_marked_packets", &Row::total_marked_packets)
        .add("total_cnps", &Row::total_cnps)
        .done();
}

py::dict rate_series_of(const Result& result) {
    using Row = RateSample;
    return Columns(result.rate_series)
        .add("time_ns", &Row::time)
        .add("flow", &Row::flow)
        .add("rate_bps", &Row::rate)
        .add("goodput_bps", &Row::goodput_bps)
        .add("total_sent_bytes", &Row::total_sent_bytes)
        .add("total_marked_packets", &Row::total_marked_packets)
        .add("total_cnps_sent", &Row::total_cnps_sent)
        .add("total_cnps", &Row::total_cnps)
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
        .add("total_tx_bytes", &Row::total_tx_bytes)
        .add("total_ecn_marks", &Row::total_marks)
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
    Class<Result>(module, "Result")
        .init([] { return Result(); })
        .def_readonly("warnings", &Result::warnings)
        .def("summary", &summary_of)
        .def("flows", &flows_of)
        .def("ports", &ports_of)
        .def("drops", &drops_of)
        .def("pauses", &pauses_of)
        .def("watchdog", &watchdog_of)
        .def("deadlocks", &deadlocks_of)
        .def("outages", &outages_of)
        .def("jobs", &jobs_of)
        .def("iterations", &iterations_of)
        .def("collectives", &collectives_of)
        .def("breakdown", &breakdown_of)
        .def("critical_links", &critical_links_of)
        .def("spans", &spans_of)
        .def("telemetry", &telemetry_of)
        .def("fabric_series", &fabric_series_of)
        .def("rate_series", &rate_series_of)
        .def("queue_series", &queue_series_of)
        .def("ns3_fct", &text_of<io::write_ns3_fct>)
        .def("ns3_pfc", &text_of<io::write_ns3_pfc>);
}
