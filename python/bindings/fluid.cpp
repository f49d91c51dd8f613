#include <pybind11/complex.h>
#include <pybind11/numpy.h>

#include <rocelab/fluid/stability.hpp>
#include <rocelab/fluid/trajectory.hpp>

#include "bindings.hpp"

namespace {

py::tuple solve_at(const rocelab::fluid::Bottleneck& model, const std::vector<rocelab::Time>& times,
                   double tolerance) {
    const auto found = [&] {
        const py::gil_scoped_release unlocked;
        return solve(model, times, tolerance);
    }();
    // Eigen stores by column, so each becomes a row here.
    const auto array = [](const auto& table) {
        return py::array_t<double>({table.cols(), table.rows()}, table.data());
    };
    return py::make_tuple(array(found.queue_bytes), array(found.rate_bps),
                          array(found.target_rate_bps), array(found.alpha));
}

}

void bind_fluid(py::module_& module) {
    using namespace rocelab::fluid;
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
