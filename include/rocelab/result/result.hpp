#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <rocelab/scenario/scenario.hpp>
#include <rocelab/scenario/shape.hpp>
#include <rocelab/workload/flow_status.hpp>
#include <string>
#include <string_view>
#include <vector>

// Ports count from 1 in results. All times are on the scenario's clock.
namespace rocelab::inline v1 {

/// Why a run ended, if it has.
enum class Status : std::uint8_t {
    not_run,
    completed,
    retries_exhausted,
    deadlock,
    pause_storm,
    stop_time,
    interrupted,
    running,
    partitioned
};

/// A lossless priority drops at the ingress port whose headroom ran out, and a lossy one at the
/// egress port whose queue was full.
enum class DropCause : std::uint8_t { no_headroom, queue_full, watchdog, stuck_receiver };

constexpr std::string_view to_string(DropCause cause) {
    constexpr auto names = std::to_array<std::string_view>(
        {"no_headroom", "queue_full", "watchdog", "stuck_receiver"});
    return names[static_cast<std::size_t>(cause)];
}

constexpr std::string_view to_string(Status status) {
    constexpr auto names = std::to_array<std::string_view>(
        {"not_run", "completed", "retries_exhausted", "deadlock", "pause_storm", "stop_time",
         "interrupted", "running", "partitioned"});
    return names[static_cast<std::size_t>(status)];
}

constexpr std::string_view to_string(FlowStatus status) {
    constexpr auto names =
        std::to_array<std::string_view>({"completed", "retries_exhausted", "not_started", "paused",
                                         "sending", "awaiting_ack", "awaiting_job", "stranded"});
    return names[static_cast<std::size_t>(status)];
}

constexpr std::string_view to_string(Profile profile) { return detail::name_of(profile); }

/// A flow, or a job's QP with all its messages. That starts when it is given the first.
struct FlowResult {
    NodeId src = 0;
    NodeId dst = 0;
    std::uint16_t source_port = 0;
    std::uint16_t destination_port = 0;
    int priority = 0;
    FlowStatus status = FlowStatus::not_started;
    std::int64_t bytes = 0;
    std::int64_t bytes_delivered = 0;
    Picoseconds start{};
    std::optional<Picoseconds> fct{};  ///< until the sender has the ACK for the last byte
    Picoseconds ideal_fct{};           ///< alone on its path
    std::int64_t marked_packets = 0;   ///< as they reached the receiver
    std::int64_t cnps = 0;             ///< as they reached the sender
    std::int64_t retransmitted_packets = 0;
    std::int64_t timeouts = 0;
    std::int64_t reordered_packets = 0;  ///< overtaken by one that was sent later
    std::int64_t late_packets = 0;       ///< reordered, and by then asked for again
    std::int64_t job = -1;
    std::int64_t messages = 1;
    std::int64_t cnps_sent = 0;  ///< by the receiver
    std::int64_t nacks = 0;      ///< for trimmed packets, as they reached the sender

    /// Only of a single message.
    [[nodiscard]] std::optional<double> slowdown() const {
        if (!fct || messages > 1) return std::nullopt;
        return to_time(*fct).value() / to_time(std::max(ideal_fct, Picoseconds(1))).value();
    }

    bool operator==(const FlowResult&) const = default;
};

struct PortResult {
    NodeId node = 0;
    std::uint32_t port = 0;
    NodeId peer = 0;
    bool is_switch = false;
    bool is_scale_up = false;  ///< the node is a switch inside a server
    std::uint32_t height = 0;  ///< links to the nearest host; the node count if it reaches none
    BitsPerSecond speed = 0;
    std::int64_t tx_frames = 0;  ///< other than pause frames, here and in the next four
    std::int64_t tx_bytes = 0;
    std::int64_t tx_data_packets = 0;
    std::int64_t lost_frames = 0;  ///< sent from here, and lost on the link
    std::int64_t lost_bytes = 0;
    std::int64_t lost_pause_frames = 0;
    std::int64_t corrected_codewords = 0;  ///< as they reached this port, here and in the next
    std::int64_t uncorrectable_codewords = 0;
    std::int64_t drops = 0;
    std::int64_t marks = 0;
    std::int64_t peak_queue_bytes = 0;   ///< the most that waited in one egress queue
    std::int64_t pause_frames_sent = 0;  ///< XOFF, with refreshes
    std::int64_t pause_events = 0;       ///< times that a priority of this port became paused
    Picoseconds paused{};                ///< with at least one priority
    std::int64_t trims = 0;

    bool operator==(const PortResult&) const = default;
};

struct DropResult {
    NodeId node = 0;
    std::uint32_t port = 0;
    int priority = 0;
    DropCause cause = DropCause::no_headroom;
    std::int64_t frames = 0;
    std::int64_t bytes = 0;

    bool operator==(const DropResult&) const = default;
};

/// A priority of a port being paused or let go.
struct PauseEvent {
    Picoseconds time{};
    NodeId node = 0;
    std::uint32_t port = 0;
    int priority = 0;
    bool is_switch = false;
    bool paused = false;

    bool operator==(const PauseEvent&) const = default;
};

/// The watchdog declaring a storm on a queue, or its end.
struct WatchdogEvent {
    Picoseconds time{};
    NodeId node = 0;
    std::uint32_t port = 0;
    int queue = 0;
    bool storm = false;

    bool operator==(const WatchdogEvent&) const = default;
};

/// An egress queue in a PFC deadlock. Each waits for the next of its cycle, and the last for the
/// first.
struct DeadlockedQueue {
    std::int64_t cycle = 0;
    Picoseconds time{};  ///< when the cycle closed
    NodeId node = 0;
    std::uint32_t port = 0;
    int queue = 0;
};

/// A link being down.
struct Outage {
    NodeId node = 0;
    std::uint32_t port = 0;
    NodeId peer = 0;
    Picoseconds start{};
    std::optional<Picoseconds> duration{};
};

/// A packet passing a switch.
struct TelemetryHop {
    std::uint32_t flow = 0;
    std::int64_t packet = 0;
    std::uint32_t hop = 0;  ///< from 1
    NodeId node = 0;
    std::uint32_t port = 0;        ///< that it left by
    Picoseconds time{};            ///< when it began to leave
    Picoseconds latency{};         ///< since it began to leave the node before
    Picoseconds queueing{};        ///< the part of that in this switch's queue
    std::int64_t queue_bytes = 0;  ///< that it left behind

    bool operator==(const TelemetryHop&) const = default;
};

struct JobResult {
    std::int64_t ranks = 0;
    std::int64_t iterations = 0;
    std::int64_t iterations_completed = 0;
    Picoseconds start{};
    std::optional<Picoseconds> jct{};  ///< until the last rank has finished
    std::optional<Picoseconds> iteration_mean{};
    std::optional<double> jct_variation{};    ///< of the iterations: standard deviation over mean
    std::optional<double> gpu_utilisation{};  ///< the share of the JCT that ranks compute in
    std::optional<double> algbw_gbytes_per_s{};
    std::optional<double> busbw_gbytes_per_s{};
    /// Of a model or a trace: how much shorter an iteration would be on an ideal fabric.
    std::optional<Picoseconds> fabric_loss{};
    // Of a model.
    std::optional<double> tokens_per_s{};
    std::optional<double> mfu{};
    std::optional<double> gpu_memory_bytes{};

    bool operator==(const JobResult&) const = default;
};

/// From when the last rank finished the iteration before, until the last finished this one.
struct IterationResult {
    std::uint32_t job = 0;
    std::int64_t iteration = 0;
    Picoseconds start{};
    Picoseconds time{};
};

/// One call of a collective by one group. The equal calls of a model or a trace make one row, which
/// has the first one's start and their mean time.
struct CollectiveResult {
    std::uint32_t job = 0;
    std::int64_t iteration = 0;
    std::uint32_t step = 0;
    std::uint32_t group = 0;
    Operation operation{};
    Algorithm algorithm{};
    std::int64_t ranks = 0;
    std::int64_t bytes = 0;
    Picoseconds start{};  ///< of the first rank
    Picoseconds time{};   ///< the longest that a rank spent in it, waiting for others included
    std::optional<Protocol> protocol{};  ///< none if it is ideal
    std::int64_t channels = 1;
    std::optional<Parallelism> parallelism{};
    std::int64_t calls = 1;

    [[nodiscard]] double algbw_gbytes_per_s() const {
        return static_cast<double>(bytes) / to_time(std::max(time, Picoseconds(1))).value() / 1e9;
    }
    [[nodiscard]] double busbw_gbytes_per_s() const {
        return algbw_gbytes_per_s() * bus_factor(operation, ranks);
    }

    bool operator==(const CollectiveResult&) const = default;
};

/// A part of the mean iteration of a model or a trace, as a mean over its ranks' GPUs. A call
/// counts only while a GPU is idle for it.
struct BreakdownRow {
    std::uint32_t job = 0;
    Activity activity{};
    Picoseconds time{};
    double share = 0;
    // Over all groups, in one iteration.
    std::int64_t calls = 0;
    double bytes = 0;       ///< the calls' sizes
    double sent_bytes = 0;  ///< what their QPs carried
};

/// A link that the slowest QP of some calls on the critical path crosses. Times are per iteration.
struct CriticalLink {
    std::uint32_t job = 0;
    NodeId node = 0;
    std::uint32_t port = 0;
    NodeId peer = 0;
    Parallelism parallelism{};
    Picoseconds time{};  ///< of those calls
    Picoseconds loss{};  ///< the part of it that they would not take on an ideal fabric
};

/// An operation of one of the ranks that `Sampling` follows.
struct RankSpan {
    std::uint32_t job = 0;
    std::uint32_t rank = 0;
    NodeId host = 0;
    std::int64_t iteration = 0;
    std::string name;
    Activity activity{};
    Picoseconds start{};
    Picoseconds time{};
};

// A sample's rates and counts cover the span since the sample before. A `total` counts from the
// start of the run, as a device's counter does.
struct FabricSample {
    Picoseconds time{};
    double goodput_bps = 0;
    std::int64_t queued_bytes = 0;
    std::int64_t paused_ports = 0;
    std::int64_t pause_events = 0;
    std::int64_t total_marked_packets = 0;  ///< as is the next, the sum over all flows
    std::int64_t total_cnps = 0;
};

struct RateSample {
    Picoseconds time{};
    std::uint32_t flow = 0;
    BitsPerSecond rate = 0;  ///< what the controller allows; 0 once the flow has ended
    double goodput_bps = 0;
    std::int64_t total_sent_bytes = 0;      ///< of payload, with what was sent again
    std::int64_t total_marked_packets = 0;  ///< as in `FlowResult`, as are the next two
    std::int64_t total_cnps_sent = 0;
    std::int64_t total_cnps = 0;
};

struct QueueSample {
    Picoseconds time{};
    NodeId node = 0;
    std::uint32_t port = 0;
    std::int64_t queue_bytes = 0;  ///< over all priorities
    bool paused = false;
    // As in `PortResult`. They are unknown before the port was followed.
    std::optional<std::int64_t> total_tx_bytes{};
    std::optional<std::int64_t> total_marks{};
};

/// How `automatic::simulate` has run a scenario. The shares are of its data, and add up to 1.
struct Levels {
    double packets = 0;
    double fluid = 0;
    double calls = 0;    ///< timed as whole collectives
    double skipped = 0;  ///< taken to go as the rest did
    double error = 0;  ///< its estimate of how far the completion time is from the packet solver's

    bool operator==(const Levels&) const = default;
};

struct Summary {
    Status status = Status::not_run;
    std::string solver;
    std::string controller;
    Profile profile = Profile::rocev2;
    std::uint64_t seed = 0;

    std::int64_t flows = 0;
    std::int64_t flows_completed = 0;
    std::int64_t bytes_delivered = 0;
    // Over completed flows. Percentiles are by nearest rank.
    std::optional<Picoseconds> fct_mean;
    std::optional<Picoseconds> fct_p50;
    std::optional<Picoseconds> fct_p95;
    std::optional<Picoseconds> fct_p99;
    std::optional<Picoseconds> fct_max;
    std::optional<double> slowdown_mean;
    std::optional<double> slowdown_p99;
    std::optional<Picoseconds> makespan;  ///< from the first start to the last completion
    Picoseconds duration{};               ///< from the first start to the end of the run
    double throughput_bps = 0;            ///< of payload delivered, over that

    std::int64_t jobs = 0;
    std::int64_t jobs_completed = 0;
    // Of the worst job.
    std::optional<Picoseconds> jct;
    std::optional<double> jct_variation;
    std::optional<double> gpu_utilisation;
    // Over all collectives.
    std::optional<double> algbw_gbytes_per_s;
    std::optional<double> busbw_gbytes_per_s;

    // One way, from a sample of the data packets. The fluid solver has none.
    std::optional<Picoseconds> packet_latency_mean;
    std::optional<Picoseconds> packet_latency_p50;
    std::optional<Picoseconds> packet_latency_p99;
    std::optional<Picoseconds> packet_latency_p999;
    std::optional<Picoseconds> packet_latency_max;

    std::int64_t packet_hops = 0;  ///< data packets times links crossed
    std::int64_t ecn_marks = 0;
    std::int64_t cnps = 0;
    std::int64_t pfc_pause_events = 0;
    std::int64_t pfc_pause_frames = 0;
    std::int64_t watchdog_storms = 0;
    std::int64_t deadlocks = 0;
    std::int64_t drops = 0;  ///< by nodes
    std::int64_t link_losses = 0;
    std::int64_t retransmitted_packets = 0;
    std::int64_t timeouts = 0;
    std::int64_t reordered_packets = 0;
    std::int64_t late_packets = 0;

    std::int64_t data_packets = 0;    ///< that hosts sent
    double loss_ratio = 0;            ///< of all frames that hosts sent
    double retransmission_ratio = 0;  ///< of data packets, as is the next
    double ecn_marking_ratio = 0;
    double pause_frames_per_s = 0;

    std::int64_t peak_queue_bytes = 0;
    /// The least of Kmin minus a port's peak queue; negative once a queue has passed Kmin.
    std::optional<std::int64_t> ecn_margin_bytes;
    /// The nearest that an ingress was seen to its pause threshold; 0 if one reached it.
    std::optional<std::int64_t> pfc_margin_bytes;
    /// The least headroom that was left, if any was used.
    std::optional<std::int64_t> headroom_margin_bytes;

    FabricShape shape{};

    // Of the model or trace with the longest iterations.
    std::optional<Picoseconds> step_time{};
    std::optional<double> tokens_per_s{};
    std::optional<double> mfu{};
    std::optional<Picoseconds> fabric_loss{};

    std::int64_t trims = 0;
    std::int64_t nacks = 0;

    std::optional<Levels> levels{};

    bool operator==(const Summary&) const = default;
};

struct Result {
    Summary summary;
    std::vector<FlowResult> flows;
    std::vector<PortResult> ports;
    std::vector<DropResult> drops;
    std::vector<PauseEvent> pauses;  ///< in time order; a warning says if there were too many
    std::vector<WatchdogEvent> watchdog;
    std::vector<DeadlockedQueue> deadlocks;
    std::vector<Outage> outages;
    std::vector<JobResult> jobs;
    std::vector<IterationResult> iterations;
    std::vector<CollectiveResult> collectives;
    std::vector<TelemetryHop> telemetry;
    std::vector<FabricSample> fabric_series;
    std::vector<RateSample> rate_series;
    std::vector<QueueSample> queue_series;
    std::vector<std::string> warnings;
    std::vector<BreakdownRow> breakdown{};
    std::vector<CriticalLink> critical_links{};
    std::vector<RankSpan> spans{};
};

}
