#include <pybind11/complex.h>
#include <pybind11/numpy.h>

#include <rocelab/fluid/derivatives.hpp>
#include <rocelab/fluid/ensemble.hpp>
#include <rocelab/fluid/stability.hpp>

#include "bindings.hpp"

namespace {

using namespace rocelab::fluid;

using Numbers = py::array_t<double, py::array::c_style | py::array::forcecast>;

std::vector<rocelab::Time> to_times(const Numbers& seconds) {
    std::vector<rocelab::Time> times;
    for (const double value : std::span(seconds.data(), static_cast<std::size_t>(seconds.size())))
        times.push_back(rocelab::Time::from_value(value));
    return times;
}

/// A member, a column and a time index each of a trajectory's arrays, since Eigen stores by column.
class Arrays {
public:
    Arrays(const Bottleneck& model, std::size_t members, std::size_t times) {
        const std::size_t columns = std::max<std::size_t>(model.initial_rates.size(), 1);
        for (std::size_t n = 0; n < starts_.size(); ++n) {
            Numbers array({members, n == 0 ? 1 : columns, times});
            starts_.at(n) = array.mutable_data();
            arrays_.append(array);
        }
    }

    /// Needs no GIL.
    void put(std::size_t member, const Trajectory& found) const {
        [&](const auto&... tables) {
            std::size_t n = 0;
            (std::copy_n(tables.data(), tables.size(),
                         starts_.at(n++) + static_cast<Eigen::Index>(member) * tables.size()),
             ...);
        }(found.queue_bytes, found.rate_bps, found.target_rate_bps, found.alpha, found.cnps,
          found.marked_packets);
    }

    [[nodiscard]] py::list done() const { return arrays_; }

private:
    std::array<double*, 6> starts_{};
    py::list arrays_;
};

/// The first member is the trajectory, and the others are its derivatives.
py::list solve_at(const Bottleneck& model, const Numbers& seconds, double tolerance,
                  const std::vector<Parameter>& by) {
    const auto times = to_times(seconds);
    const auto found = [&] {
        const py::gil_scoped_release unlocked;
        return differentiate(model, by, times, tolerance);
    }();
    const Arrays arrays(model, 1 + by.size(), times.size());
    arrays.put(0, found.value);
    for (std::size_t n = 0; n < by.size(); ++n) arrays.put(1 + n, found.derivatives[n]);
    return arrays.done();
}

void check_signals() {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

/// Without `vectors` it takes the path of a processor that has none, to compare the two.
py::list solve_ensemble(const Bottleneck& model,
                        const std::vector<std::pair<Parameter, Numbers>>& varied,
                        const Numbers& seconds, double tolerance, int threads, bool vectors) {
    const auto times = to_times(seconds);
    std::vector<Sweep> sweeps;
    sweeps.reserve(varied.size());
    for (const auto& [parameter, values] : varied)
        sweeps.push_back({parameter, {values.data(), values.data() + values.size()}});
    const EnsembleOptions options{
        .tolerance = tolerance, .threads = threads, .poll = check_signals};
    const auto members = rocelab::fluid::detail::members_of(model, sweeps, times, options);
    const Arrays arrays(model, members.size(), times.size());
    rocelab::fluid::detail::EnsembleJob job{
        &model, members, times, tolerance,
        [&](std::size_t member, const Trajectory& found) { arrays.put(member, found); }};
    {
        const py::gil_scoped_release unlocked;
        run_on_threads(job,
                       vectors ? rocelab::fluid::detail::best_worker()
                               : rocelab::fluid::detail::scalar_worker(),
                       options);
    }
    return arrays.done();
}

}

void bind_fluid(py::module_& module) {
    py::enum_<Parameter> parameter(module, "Parameter");
    for (std::uint8_t index = 0; const char* name : rocelab::fluid::detail::parameter_names)
        parameter.value(name, Parameter{index++});
    Settings<Bottleneck>(module, "Bottleneck")
        .field("flows", &Bottleneck::flows)
        .field("speed", &Bottleneck::speed)
        .field("packet", &Bottleneck::packet)
        .field("delay", &Bottleneck::delay)
        .field("initial_rates", &Bottleneck::initial_rates)
        .field("red", &Bottleneck::red)
        .field("dcqcn", &Bottleneck::dcqcn)
        .def("solve", &solve_at)
        .def("ensemble", &solve_ensemble)
        .def_static("ensemble_instructions",
                    [] { return rocelab::fluid::detail::best_worker().instructions; })
        .def("check", &Bottleneck::check)
        .def("fixed_point",
             [](const Bottleneck& model) {
                 const FixedPoint point = fixed_point(model);
                 return py::make_tuple(point.exists, point.p, point.queue, point.rate,
                                       point.target_rate, point.alpha);
             })
        .def("stability", [](const Bottleneck& model) -> py::object {
            const auto found = stability(model);
            if (!found) return py::none();
            return py::make_tuple(found->stable, found->roots, found->fairness_root,
                                  found->phase_margin_degrees, found->crossover,
                                  found->critical_delay);
        });
}
