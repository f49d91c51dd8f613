#include "calls.hpp"
#include "controllers.hpp"
#include "library.hpp"
#include "signals.hpp"

namespace {

using namespace rocelab;

/// Lets Ctrl-C in. `progress(share_done, simulated_seconds)` may be null; it returns False to
/// interrupt the run.
RunOptions options_for(std::uint64_t seed, int threads, const py::object* progress) {
    return {seed,
            [progress, timer = SignalTimer()](const Progress& state) mutable {
                if (!timer.is_due()) return true;
                const py::gil_scoped_acquire locked;
                run_signal_handlers();
                return progress == nullptr ||
                       (*progress)(state.share_delivered, to_time(state.now)).cast<bool>();
            },
            threads};
}

Result simulate(const Scenario& scenario, const std::string& solver, std::uint64_t seed,
                int threads, const py::object& progress) {
    RunOptions options = options_for(seed, threads, progress.is_none() ? nullptr : &progress);
    // Once the run has something to report, `progress` ends it only between two pieces of work.
    bool has_begun = false;
    options.progress = [&, report = options.progress](const Progress& state) {
        has_begun = true;
        return report(state);
    };
    const auto polls = interruptible(
        [&] { return has_begun || progress.is_none() || progress(0.0, 0.0).cast<bool>(); });
    // Runs on several threads would otherwise trade the GIL at every call of a Python controller.
    std::optional<py::gil_scoped_release> unlocked;
    if (!controllers::runs_python(scenario)) unlocked.emplace();
    return library::simulate(scenario, solver, options);
}

}

/// Its callbacks are tickets. The functions stay on the Python side, where the garbage collector
/// sees them. Times are whole picoseconds.
class Stepped : public Simulation {
public:
    explicit Stepped(Simulation simulation) : Simulation(std::move(simulation)) {
        on_ticket(
            [](Simulation& self, std::uint64_t number, const std::optional<Completion>& done) {
                static_cast<Stepped&>(self).call(number, done);
            });
    }

    /// Calls `dispatch(number, completion or None)` for each callback.
    py::object advance(std::optional<std::int64_t> until, const py::object& dispatch) {
        dispatch_ = dispatch;
        std::optional<Completion> done;
        {
            const py::gil_scoped_release unlocked;
            done = advance_to_completion(until ? Picoseconds(*until) : never);
        }
        return describe(done);
    }

private:
    static py::object describe(const std::optional<Completion>& done) {
        if (!done) return py::none();
        return py::make_tuple(done->flow, done->time.count(), to_string(done->status));
    }

    void call(std::uint64_t number, const std::optional<Completion>& done) {
        const py::gil_scoped_acquire locked;
        // A callback that tries to advance is refused, but has by then left its own `dispatch`.
        const py::handle dispatch = dispatch_;
        dispatch(number, describe(done));
        dispatch_ = dispatch;
    }

    py::handle dispatch_;  // valid only within `advance`
};

namespace {

/// `warnings` are those of reading the scenario, which C and C++ must give too.
py::bytes saved_bytes(const Stepped& simulation, const std::string& notes,
                      const std::vector<std::string>& warnings, bool with_tickets) {
    std::string bytes;
    {
        const py::gil_scoped_release unlocked;
        detail::SavedRun saved = detail::snapshot(simulation);
        saved.notes = notes;
        saved.warnings.insert(saved.warnings.begin(), warnings.begin(), warnings.end());
        if (!with_tickets)
            saved.for_each_callback(
                [](auto& callback, const char* /*what*/) { callback = nullptr; });
        bytes = library::encode(std::move(saved));
    }
    return bytes;
}

/// `make(code, values)` gives each of the user's controllers its code. Returns whether there are
/// any.
bool give_controls(detail::SavedRun& saved, const py::object& make) {
    const std::vector<detail::LoadedControl*> controls = saved.loaded_controls();
    for (detail::LoadedControl* control : controls)
        *control = make(control->code, detail::values_of(*control)).cast<detail::LoadedControl>();
    return !controls.empty();
}

/// With its warnings.
std::pair<Stepped, std::vector<std::string>> restored(const detail::SavedRun& saved, int threads,
                                                      bool exact) {
    const RestoreOptions options{exact, options_for(0, threads, nullptr).progress, threads};
    const auto polls = interruptible();
    const py::gil_scoped_release unlocked;
    Stepped simulation(library::restore(saved, options));
    std::vector<std::string> warnings = detail::Inside::of(simulation).warnings;
    return {std::move(simulation), std::move(warnings)};
}

void bind_saved_run(py::module_& module) {
    using detail::SavedRun;
    Class<SavedRun>(module, "SavedRun")
        .init([](const py::bytes& bytes) {
            const auto polls = interruptible();
            return library::decode(std::string_view(bytes));
        })
        .def("notes", [](const SavedRun& self) { return py::bytes(self.notes); })
        .def("take_warnings", [](SavedRun& self) { return std::exchange(self.warnings, {}); })
        .def("is_fluid", [](const SavedRun& self) { return self.solver == "fluid"; })
        .def("tickets",
             [](SavedRun& self) {
                 std::size_t count = 0;
                 self.for_each_callback(
                     [&](const auto& /*ticket*/, const char* /*what*/) { ++count; });
                 return count;
             })
        .def("scenario", [](const SavedRun& self) { return self.scenario; })
        .def("give_controls", &give_controls)
        .def("restore", &restored);
}

}

void bind_simulation(py::module_& module) {
    bind_saved_run(module);
    using Ticks = std::optional<std::int64_t>;
    Class<Stepped>(module, "Simulation")
        .def("now", [](const Stepped& self) { return self.now().count(); })
        .def("add_flow",
             [](Stepped& self, const Flow& flow, std::optional<std::uint64_t> callback) {
                 return callback ? self.add_flow(flow, Ticket(*callback)) : self.add_flow(flow);
             })
        .def("on_completion",
             [](Stepped& self, std::uint64_t callback) { self.on_completion(Ticket(callback)); })
        .def("schedule",
             [](Stepped& self, std::int64_t time, std::uint64_t callback) {
                 self.schedule(Picoseconds(time), Ticket(callback));
             })
        .def("advance_to_completion", &Stepped::advance)
        .def("next_event_time",
             [](Stepped& self) {
                 const Picoseconds time = self.next_event_time();
                 return time == never ? std::nullopt : Ticks(time.count());
             })
        .def("change_link",
             [](Stepped& self, NodeId a, NodeId b, const std::optional<Rate>& speed,
                std::optional<double> loss,
                std::optional<double> ber) { self.change_link(a, b, {speed, loss, ber}); })
        .def("changeable",
             [](const Stepped& self) {
                 const detail::RecordedRun& run = detail::Inside::of(self).run;
                 return Scenario{.nic = {.cc = run.control()}, .switches = {.ecn = run.ecn()}};
             })
        .def("change",
             [](Stepped& self, const Scenario& changed, bool ecn, bool control) {
                 detail::Inside::of(self).run.change(ecn ? &changed.switches.ecn : nullptr,
                                                     control ? &changed.nic.cc : nullptr);
             })
        .def("save", &saved_bytes)
        .def("copy", [](const Stepped& self) { return self; })
        .def("result", [](const Stepped& self) {
            const py::gil_scoped_release unlocked;
            return self.result();
        });
    define(module, "simulate", &simulate);
    define(
        module, "start",
        [](const Scenario& scenario, bool as_fluid, std::uint64_t seed, int threads) {
            const auto polls = interruptible();
            return Stepped(library::start(scenario, as_fluid, options_for(seed, threads, nullptr)));
        });
}
