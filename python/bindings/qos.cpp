#include <rocelab/qos/dcbx.hpp>

#include "bindings.hpp"

namespace {

using namespace rocelab;

void bind_dcbx(py::module_& module) {
    using namespace dcbx;
    settings<EtsTables>(module, "EtsTables")
        .def_readwrite("classes", &EtsTables::classes)
        .def_readwrite("shares", &EtsTables::shares)
        .def_readwrite("algorithms", &EtsTables::algorithms)
        .def("check", [](const EtsTables& tables) { to_params(tables); });
    settings<EtsConfiguration>(module, "EtsConfiguration")
        .def_readwrite("tables", &EtsConfiguration::tables)
        .def_readwrite("willing", &EtsConfiguration::willing)
        .def_readwrite("shaper_support", &EtsConfiguration::shaper_support)
        .def_readwrite("max_classes", &EtsConfiguration::max_classes);
    settings<EtsRecommendation>(module, "EtsRecommendation")
        .def_readwrite("tables", &EtsRecommendation::tables);
    settings<PfcConfiguration>(module, "PfcConfiguration")
        .def_readwrite("enabled", &PfcConfiguration::enabled)
        .def_readwrite("willing", &PfcConfiguration::willing)
        .def_readwrite("macsec_bypass", &PfcConfiguration::macsec_bypass)
        .def_readwrite("capability", &PfcConfiguration::capability);
    settings<Application>(module, "Application")
        .def_readwrite("priority", &Application::priority)
        .def_readwrite("selector", &Application::selector)
        .def_readwrite("protocol", &Application::protocol);
    settings<ApplicationPriorities>(module, "ApplicationPriorities")
        .def_readwrite("entries", &ApplicationPriorities::entries);
    settings<End<>>(module, "End")
        .def_readwrite("ets", &End<>::ets)
        .def_readwrite("recommendation", &End<>::recommendation)
        .def_readwrite("pfc", &End<>::pfc)
        .def_readwrite("applications", &End<>::applications)
        .def_readwrite("ets_willing", &End<>::ets_willing)
        .def_readwrite("pfc_willing", &End<>::pfc_willing)
        .def_readwrite("address", &End<>::address);
    module.def("encode_tlv", &encode);
    module.def("decode_tlvs", [](const std::string& data) {
        return decode(std::vector<std::uint8_t>(data.begin(), data.end()));
    });
    module.def("resolve_dcbx", [](const End<>& local, const End<>& peer, bool higher_wins) {
        return resolve(local, peer, higher_wins ? Winner::higher_address : Winner::lower_address);
    });
}

}

void bind_qos(py::module_& module) {
    settings<DscpMap>(module, "DscpMap")
        .def("set", &DscpMap::set)
        .def("priority", &DscpMap::priority);
    settings<QueueMap>(module, "QueueMap")
        .def("set", &QueueMap::set)
        .def("queue", &QueueMap::queue);
    settings<Ets::Params>(module, "Ets")
        .def_readwrite("queues", &Ets::Params::queues)
        .def_readwrite("strict", &Ets::Params::strict)
        .def_readwrite("shares", &Ets::Params::shares)
        .def_readwrite("by_frames", &Ets::Params::by_frames)
        .def("check", &Ets::Params::check);
    bind_dcbx(module);
}
