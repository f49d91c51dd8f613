#include <pybind11/complex.h>

#include <rocelab/fluid/stability.hpp>

#include "bindings.hpp"

void bind_fluid(py::module_& module) {
    using namespace rocelab::fluid;
    settings<Bottleneck>(module, "Bottleneck")
        .def_readwrite("flows", &Bottleneck::flows)
        .def_readwrite("speed", &Bottleneck::speed)
        .def_readwrite("packet", &Bottleneck::packet)
        .def_readwrite("delay", &Bottleneck::delay)
        .def_readwrite("red", &Bottleneck::red)
        .def_readwrite("dcqcn", &Bottleneck::dcqcn)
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
