#include <rocelab/buffer/budget.hpp>
#include <rocelab/buffer/sonic_headroom.hpp>

#include "bindings.hpp"

namespace {

using namespace rocelab;

template <class Port>
py::class_<Port> headroom_model(py::module_& module, const char* name) {
    return Settings<Port>(module, name)
        .field("speed", &Port::speed)
        .field("cable", &Port::cable)
        .field("mtu", &Port::mtu)
        .field("lossless_mtu", &Port::lossless_mtu)
        .field("small_packets", &Port::small_packets)
        .field("gearbox_delay", &Port::gearbox_delay)
        .field("shared_headroom_pool", &Port::shared_headroom_pool)
        .def("headroom", [](const Port& port) { return headroom(port); })
        .def("longest_cable", &longest_cable<Port>);
}

void bind_budget(py::module_& module) {
    using Params = SharedBuffer::Params;
    using Port = SharedBuffer::Port;
    Settings<Params>(module, "BufferParams")
        .field("size", &Params::size)
        .field("cell", &Params::cell)
        .field("reserve", &Params::reserve)
        .field("xon_offset", &Params::xon_offset)
        .field("static_threshold", &Params::static_threshold)
        .field("lossy_alpha", &Params::lossy_alpha)
        .field("shared_headroom", &Params::shared_headroom);
    Settings<Port>(module, "BufferPort")
        .field("headroom", &Port::headroom)
        .field("alpha", &Port::alpha)
        .field("lossless", &Port::lossless);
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
    Settings<Asic>(module, "Asic")
        .field("formula", &Asic::formula)
        .field("cell", &Asic::cell)
        .field("pipeline", &Asic::pipeline)
        .field("mac_phy", &Asic::mac_phy)
        .field("fallback_response", &Asic::fallback_response)
        .field("tile_delay", &Asic::tile_delay)
        .field("margin", &Asic::margin)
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
