#include <rocelab/buffer/budget.hpp>
#include <rocelab/buffer/sonic_headroom.hpp>

#include "bindings.hpp"

namespace {

using namespace rocelab;

template <class Port>
py::class_<Port> headroom_model(py::module_& module, const char* name) {
    return settings<Port>(module, name)
        .def_readwrite("speed", &Port::speed)
        .def_readwrite("cable", &Port::cable)
        .def_readwrite("mtu", &Port::mtu)
        .def_readwrite("lossless_mtu", &Port::lossless_mtu)
        .def_readwrite("small_packets", &Port::small_packets)
        .def_readwrite("gearbox_delay", &Port::gearbox_delay)
        .def_readwrite("shared_headroom_pool", &Port::shared_headroom_pool)
        .def("headroom", [](const Port& port) { return headroom(port); })
        .def("longest_cable", &longest_cable<Port>);
}

void bind_budget(py::module_& module) {
    using Params = SharedBuffer::Params;
    using Port = SharedBuffer::Port;
    settings<Params>(module, "BufferParams")
        .def_readwrite("size", &Params::size)
        .def_readwrite("cell", &Params::cell)
        .def_readwrite("reserve", &Params::reserve)
        .def_readwrite("xon_offset", &Params::xon_offset)
        .def_readwrite("static_threshold", &Params::static_threshold)
        .def_readwrite("lossy_alpha", &Params::lossy_alpha)
        .def_readwrite("shared_headroom", &Params::shared_headroom);
    settings<Port>(module, "BufferPort")
        .def_readwrite("headroom", &Port::headroom)
        .def_readwrite("alpha", &Port::alpha)
        .def_readwrite("lossless", &Port::lossless);
    py::class_<BufferBudget>(module, "BufferBudget")
        .def_readonly("size", &BufferBudget::size)
        .def_readonly("reserves", &BufferBudget::reserves)
        .def_readonly("headroom", &BufferBudget::headroom)
        .def_readonly("headroom_wanted", &BufferBudget::headroom_wanted)
        .def_readonly("shared", &BufferBudget::shared)
        .def_readonly("pause_threshold", &BufferBudget::pause_threshold)
        .def_readonly("highest_ecn_threshold", &BufferBudget::highest_ecn_threshold);
    module.def("budget", [](const Params& params, const std::vector<Port>& ports) {
        return budget(params, ports);
    });
}

}

void bind_headroom(py::module_& module) {
    py::class_<Headroom::Term>(module, "HeadroomTerm")
        .def_readonly("name", &Headroom::Term::name)
        .def_readonly("bytes", &Headroom::Term::bytes);
    py::class_<Headroom>(module, "Headroom")
        .def_readonly("xon", &Headroom::xon)
        .def_readonly("xoff", &Headroom::xoff)
        .def_readonly("size", &Headroom::size)
        .def_readonly("terms", &Headroom::terms)
        .def_readonly("warnings", &Headroom::warnings);
    py::enum_<Asic::Formula>(module, "Formula")
        .value("spectrum", Asic::Formula::spectrum)
        .value("tofino", Asic::Formula::tofino);
    settings<Asic>(module, "Asic")
        .def_readwrite("formula", &Asic::formula)
        .def_readwrite("cell", &Asic::cell)
        .def_readwrite("pipeline", &Asic::pipeline)
        .def_readwrite("mac_phy", &Asic::mac_phy)
        .def_readwrite("fallback_response", &Asic::fallback_response)
        .def_readwrite("tile_delay", &Asic::tile_delay)
        .def_readwrite("margin", &Asic::margin)
        .def_static("named", &Asic::named)
        .def("check", &Asic::check)
        .def("interface_delay", &Asic::interface_delay);
    headroom_model<IeeeHeadroom>(module, "IeeeHeadroom")
        .def_readwrite("cell", &IeeeHeadroom::cell)
        .def_readwrite("response", &IeeeHeadroom::response)
        .def_readwrite("interface_delay", &IeeeHeadroom::interface_delay);
    headroom_model<SonicHeadroom>(module, "SonicHeadroom")
        .def_readwrite("asic", &SonicHeadroom::asic)
        .def_readwrite("lanes", &SonicHeadroom::lanes)
        .def("worst_case", &SonicHeadroom::worst_case)
        .def("least_headroom", &detail::least_headroom);
    module.def("sonic_headroom_pool", &detail::sonic_headroom_pool);
    bind_budget(module);
}
