#include <pybind11/complex.h>
#include <pybind11/numpy.h>

#include <rocelab/fluid/derivatives.hpp>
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

/// Eigen stores by column, so each becomes a row here.
py::tuple to_arrays(const Trajectory& found) {
    const auto array = [](const auto& table) {
        return Numbers({table.cols(), table.rows()}, table.data());
    };
    return py::make_tuple(array(found.queue_bytes), array(found.rate_bps),
                          array(found.target_rate_bps), array(found.alpha), array(found.cnps),
                          array(found.marked_packets));
}

/// The trajectory, then its derivatives.
py::list solve_at(const Bottleneck& model, const Numbers& seconds, double tolerance,
                  const std::vector<Parameter>& by) {
    const auto times = to_times(seconds);
    const auto found = [&] {
        const py::gil_scoped_release unlocked;
        return differentiate(model, by, times, tolerance);
    }();
    py::list all;
    all.append(to_arrays(found.value));
    for (const Trajectory& derivative : found.derivatives) all.append(to_arrays(derivative));
    return all;
}

}

void bind_fluid(py::module_& module) {
    py::enum_<Parameter> parameter(module, "Parameter");
    for (std::uint8_t index = 0; const char* name : detail::parameter_names)
        parameter.value(name, Parameter{index++});
    settings<Bottleneck>(module, "Bottleneck")
        .def_readwrite("flows", &Bottleneck::flows)
        .def_readwrite("speed", &Bottleneck::speed)
        .def_readwrite("packet", &Bottleneck::packet)
        .def_readwrite("delay", &Bottleneck::delay)
        .def_readwrite("initial_rates", &Bottleneck::initial_rates)
        .def_readwrite("red", &Bottleneck::red)
        .def_readwrite("dcqcn", &Bottleneck::dcqcn)
        .def("solve", &solve_at)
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
