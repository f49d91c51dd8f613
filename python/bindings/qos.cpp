#include <rocelab/qos/dcbx.hpp>

#include "bindings.hpp"

namespace {

using namespace rocelab;

void bind_dcbx(py::module_& module) {
    using namespace dcbx;
    Settings<EtsTables>(module, "EtsTables")
        .field("classes", &EtsTables::classes)
        .field("shares", &EtsTables::shares)
        .field("algorithms", &EtsTables::algorithms)
        .def("check", [](const EtsTables& tables) { to_params(tables); });
    Settings<EtsConfiguration>(module, "EtsConfiguration")
        .field("tables", &EtsConfiguration::tables)
        .field("willing", &EtsConfiguration::willing)
        .field("shaper_support", &EtsConfiguration::shaper_support)
        .field("max_classes", &EtsConfiguration::max_classes);
    Settings<EtsRecommendation>(module, "EtsRecommendation")
        .field("tables", &EtsRecommendation::tables);
    Settings<PfcConfiguration>(module, "PfcConfiguration")
        .field("enabled", &PfcConfiguration::enabled)
        .field("willing", &PfcConfiguration::willing)
        .field("macsec_bypass", &PfcConfiguration::macsec_bypass)
        .field("capability", &PfcConfiguration::capability);
    Settings<Application>(module, "Application")
        .field("priority", &Application::priority)
        .field("selector", &Application::selector)
        .field("protocol", &Application::protocol);
    Settings<ApplicationPriorities>(module, "ApplicationPriorities")
        .field("entries", &ApplicationPriorities::entries);
    Settings<End<>>(module, "End")
        .field("ets", &End<>::ets)
        .field("recommendation", &End<>::recommendation)
        .field("pfc", &End<>::pfc)
        .field("applications", &End<>::applications)
        .field("ets_willing", &End<>::ets_willing)
        .field("pfc_willing", &End<>::pfc_willing)
        .field("address", &End<>::address);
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
    Settings<DscpMap>(module, "DscpMap")
        .def("set", &DscpMap::set)
        .def("priority", &DscpMap::priority);
    Settings<QueueMap>(module, "QueueMap")
        .def("set", &QueueMap::set)
        .def("queue", &QueueMap::queue);
    Settings<Ets::Params>(module, "Ets")
        .field("queues", &Ets::Params::queues)
        .field("strict", &Ets::Params::strict)
        .field("shares", &Ets::Params::shares)
        .field("by_frames", &Ets::Params::by_frames)
        .def("check", &Ets::Params::check);
    bind_dcbx(module);
}
