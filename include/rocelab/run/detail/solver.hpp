#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <queue>
#include <rocelab/result/detail/job_report.hpp>
#include <rocelab/result/detail/summarise.hpp>
#include <rocelab/result/detail/trace_report.hpp>
#include <rocelab/run/detail/warnings.hpp>
#include <rocelab/run/detail/workloads.hpp>
#include <rocelab/run/run_options.hpp>
#include <vector>

namespace rocelab::inline v1::detail {

/// What a `Simulation` asks of the packet and the fluid solver.
///
/// A solver keeps to its own windows or steps, and lags its caller's clock by up to one. It finds
/// each notice before it simulates anything later, so the caller may start a flow at that time.
class Solver : public Interface {
public:
    Solver(const std::shared_ptr<const Scenario>& scenario, std::uint64_t seed, Grain grain)
        : plan_(scenario, seed, grain),
          workloads_(plan_.traffic().share_jobs(), random_stream(seed, Stream::compute)),
          outages_(plan_.fabric()) {
        require(scenario->topology.nodes() > 0, "the fabric has no hosts and no switches");
    }

    [[nodiscard]] virtual std::unique_ptr<Solver> clone() const = 0;

    /// Works for a few milliseconds, or until it finds a notice. Returns false once it knows all
    /// notices up to `due`; if that is `never`, once all flows have ended or nothing can move.
    virtual bool work(Picoseconds due) = 0;
    /// No flow may start before this.
    [[nodiscard]] virtual Picoseconds clock() const = 0;
    /// No notice that is yet to be found comes before this.
    [[nodiscard]] virtual Picoseconds quiet_until() const = 0;

    /// Each is called once `work(now)` has returned false.
    virtual void change_link(Picoseconds now, const PortEnd& end, const LinkSpec& link) = 0;
    virtual void change_ecn(Picoseconds now, const EcnConfig& ecn) = 0;
    /// `nics` are by kind, as in `DeviceMap`.
    virtual void change_control(Picoseconds now, std::span<const NicConfig> nics) = 0;
    /// The solver is of no further use. `now` is `never` for a run that has come to its end.
    virtual Result finish(Picoseconds now) = 0;

    [[nodiscard]] const Plan& plan() const { return plan_; }

    [[nodiscard]] Progress progress() const {
        return {clock(), std::ssize(flows()), flows_ended(),
                bytes_delivered() / std::max(plan_.traffic().bytes().value(), 1.0)};
    }

    /// This and the next two change nothing if they throw.
    std::uint32_t add(const Flow& flow, QpUse use = QpUse::flow) {
        require_running();
        const Flow admitted = plan_.traffic().admit(flow, plan_.fabric());
        if (cut_fabric_ && use == QpUse::flow) cut_fabric_->require_path(flow.src, flow.dst);
        route(admitted);
        const std::uint32_t index = plan_.traffic().add(admitted, use);
        take_on(index);
        return index;
    }

    /// Opens a workload's QP with `count` messages like `first`, at its start.
    std::uint32_t open(const Flow& first, Picoseconds now, std::int64_t count) {
        plan_.traffic().admit_messages(first, 0_B, first.size, count);
        const std::uint32_t flow = add(first, QpUse::workload);
        post(now, flow, first.size, count);
        return flow;
    }

    /// More messages on such a QP. `now` is no earlier than `clock`, or than the last post.
    void post(Picoseconds now, std::uint32_t flow, Bytes size, std::int64_t count) {
        require_running();
        const Flow& qp = flows()[flow];
        plan_.traffic().admit_messages(qp, qp.size, size, count);

        plan_.traffic().post(flow, size, count);
        take_on_messages(now, flow, size, count);
        if (!cut_fabric_ || cut_fabric_->has_path(qp.src, qp.dst)) return;
        stranded_.push_back(flow);
        notices.push({now, flow, FlowStatus::stranded});
    }

    /// A fault has cut a flow off for good, which ends the run.
    [[nodiscard]] bool is_partitioned() const { return !stranded_.empty(); }
    void require_running() const {
        require(!is_partitioned(), "the run is over: a fault has cut the fabric");
    }
    [[nodiscard]] Picoseconds stop() const { return to_picoseconds(plan_.stop()); }

    /// For a copy that only reports.
    void stop_listening() { workloads_.listening = false; }

    /// Runs to the end, with nobody listening.
    Result run(const RunOptions& options) {
        return try_to_run(options, [] { return false; }).value_or(Result{});
    }

    /// Likewise, unless it `gives_up` between two pieces of work.
    std::optional<Result> try_to_run(const RunOptions& options,
                                     const std::function<bool()>& gives_up) {
        require(!flows().empty() || !plan_.traffic().jobs().jobs.empty(),
                "traffic is missing, or makes no flows");
        stop_listening();
        while (work(never)) {
            if (gives_up()) return std::nullopt;
            if (!options.progress || options.progress(progress())) continue;
            Result result = finish(clock());
            if (result.summary.status == Status::running)
                result.summary.status = Status::interrupted;
            return result;
        }
        return finish(never);
    }

    /// Found, and not yet taken.
    std::priority_queue<Notice, std::vector<Notice>, std::greater<>> notices;

    [[nodiscard]] Picoseconds next_notice() const {
        return notices.empty() ? never : notices.top().time;
    }

protected:
    [[nodiscard]] const FabricPlan& fabric() const { return plan_.fabric(); }
    [[nodiscard]] std::span<const Flow> flows() const { return plan_.traffic().flows(); }
    [[nodiscard]] bool is_listened_to() const { return workloads_.listening; }
    [[nodiscard]] bool jobs_finished() const { return workloads_.jobs().finished(); }
    /// A workload's QP counts as ended while all that it was given is acknowledged.
    [[nodiscard]] bool all_ended() const {
        return flows_ended() == std::ssize(flows()) && jobs_finished();
    }
    Workloads& workloads() { return workloads_; }
    [[nodiscard]] const Outages& outages() const { return outages_; }

    /// Returns whether there were any.
    bool take_notices() {
        const std::size_t known = notices.size();
        for (const Notice& notice : workloads_.notices) {
            if (notice.time <= stop()) notices.push(notice);
        }
        workloads_.notices.clear();
        return notices.size() > known;
    }

    /// The flows that routes must be kept up for: `live` ones, and QPs that may yet be posted on.
    [[nodiscard]] std::function<bool(std::uint32_t)> routed(
        std::function<bool(std::uint32_t)> live) const {
        return [this, live = std::move(live)](std::uint32_t flow) {
            return live(flow) || plan_.traffic().use_of(flow) == QpUse::workload;
        };
    }

    /// Call at `outages().due()`. `live` tells the flows that have not ended.
    Outages::Update advance_outages(const std::function<bool(std::uint32_t)>& live) {
        const Picoseconds now = outages_.due();
        Outages::Update update = outages_.advance(fabric().ports());
        if (!update.cut) return update;
        cut_fabric_ = std::make_shared<const Reachability>(fabric().topology(), outages_.cut());
        for (std::uint32_t index = 0; index < flows().size(); ++index) {
            const Flow& flow = flows()[index];
            if (!live(index) || cut_fabric_->has_path(flow.src, flow.dst)) continue;
            stranded_.push_back(index);
            if (is_listened_to()) notices.push({now, index, FlowStatus::stranded});
        }
        return update;
    }

    /// What a solver knows as it stops.
    struct Ending {
        bool is_at_rest;    ///< nothing will move again
        bool is_past_stop;  ///< it has simulated all of the scenario's time
        bool has_deadlock;  ///< it has found a ring of paused queues
        bool has_storm;     ///< a receiver is stuck
    };

    /// For a result that `conclude` has had.
    [[nodiscard]] Status status_of(const Result& result, Ending ending) const {
        const std::int64_t failed =
            std::ranges::count(result.flows, FlowStatus::retries_exhausted, &FlowResult::status);
        const bool have_ended =
            result.summary.flows_completed + failed == result.summary.flows && jobs_finished();
        if (have_ended && failed == 0) return Status::completed;
        if (is_partitioned()) return Status::partitioned;
        if (!have_ended && !ending.is_at_rest)
            return ending.is_past_stop ? Status::stop_time : Status::running;
        if (ending.has_deadlock) return Status::deadlock;
        // The rest of a job waits for ever on a QP that has failed.
        if (have_ended || (failed > 0 && !jobs_finished())) return Status::retries_exhausted;
        return ending.has_storm ? Status::pause_storm : Status::deadlock;
    }

    /// Adds all that does not depend on the solver to a result that has its flows and ports.
    void conclude(Picoseconds end, const Routes& routes, Result& result,
                  const WholeCalls* whole = nullptr) const {
        for (const std::uint32_t flow : stranded_) result.flows[flow].status = FlowStatus::stranded;
        total_up_workload_qps(routes, result);
        outages_.for_each_begun([&](const PortEnd& port, Picoseconds start, auto duration) {
            result.outages.push_back({port.node, port.port + 1, port.peer, start, duration});
        });
        report_jobs(workloads_.jobs(),
                    whole != nullptr ? whole->head_starts : std::span<Picoseconds>(), result);
        if (!plan_.traffic().jobs().programs.empty()) {
            TraceReport(fabric(), plan_.traffic(), routes, workloads_.jobs(),
                        fabric().random(Stream::compute), result, whole)
                .add_all();
        }
        const Time first_start = plan_.traffic().first_start();
        summarise(fabric(), first_start, end, result);
        warn_of_unheard_cnps(fabric(), end, result);
        if (result.summary.flows_completed < result.summary.flows || !plan_.lists_traffic()) return;
        const Time over = first_start + to_time(result.summary.duration);
        for (std::size_t index = 0; index < fabric().faults().size(); ++index) {
            const Time start =
                std::visit([](const auto& fault) { return fault.start; }, fabric().faults()[index]);
            if (start <= over) continue;
            result.warnings.push_back(fmt::format(
                "faults[{}] starts at {}, after the run has ended at {:.4}", index, start, over));
            break;
        }
    }

private:
    virtual void route(const Flow& flow) = 0;
    virtual void take_on(std::uint32_t flow) = 0;

    virtual void take_on_messages(Picoseconds now, std::uint32_t flow, Bytes size,
                                  std::int64_t count) = 0;
    [[nodiscard]] virtual std::int64_t flows_ended() const = 0;
    [[nodiscard]] virtual double bytes_delivered() const = 0;

    /// Their rows were begun with their first message.
    void total_up_workload_qps(const Routes& routes, Result& result) const {
        std::vector<PortEnd> path;
        for (std::uint32_t index = 0; index < flows().size(); ++index) {
            if (plan_.traffic().use_of(index) != QpUse::workload) continue;
            const Flow& flow = flows()[index];
            const Routes::OfFlow& route = routes.flows[index];
            FlowResult& row = result.flows[index];
            row.bytes = whole(flow.size);
            row.messages = plan_.traffic().messages(index);
            row.ideal_fct = ideal_time(fabric(), flow,
                                       routes.follow(fabric(), flow.src, route.data, path), true);
            row.ideal_fct += ideal_time(fabric(), flow,
                                        routes.follow(fabric(), flow.dst, route.acks, path), false);
        }
    }

    Plan plan_;
    Workloads workloads_;
    Outages outages_;
    std::shared_ptr<const Reachability> cut_fabric_;
    std::vector<std::uint32_t> stranded_;
};

}
