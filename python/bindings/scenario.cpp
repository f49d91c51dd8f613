#include <rocelab/io/ns3.hpp>
#include <rocelab/scenario/scenario.hpp>

#include "bindings.hpp"

// The package fills these structs by name, so a field here is named like its key in a scenario
// file.
namespace {

using namespace rocelab;

template <class T>
Settings<T> pattern(py::module_& module, const char* name) {
    return Settings<T>(module, name).service().field("start", &T::start);
}

void bind_controllers(py::module_& module) {
    using Paper = PaperDcqcn::Params;
    Settings<Paper>(module, "PaperDcqcn")
        .field("g", &Paper::g)
        .field("rai", &Paper::rai)
        .field("rhai", &Paper::rhai)
        .field("timer", &Paper::timer)
        .field("byte_counter", &Paper::byte_counter)
        .field("fast_recovery_steps", &Paper::fast_recovery_steps)
        .field("cnp_interval", &Paper::cnp_interval)
        .field("alpha_interval", &Paper::alpha_interval)
        .field("min_rate", &Paper::min_rate)
        .def("check", &Paper::check);
    using Connectx = ConnectxDcqcn::Params;
    Settings<Connectx>(module, "ConnectxDcqcn")
        .field("dce_tcp_g", &Connectx::dce_tcp_g)
        .field("dce_tcp_rtt", &Connectx::dce_tcp_rtt)
        .field("initial_alpha_value", &Connectx::initial_alpha_value)
        .field("rate_to_set_on_first_cnp", &Connectx::rate_to_set_on_first_cnp)
        .field("rpg_gd", &Connectx::rpg_gd)
        .field("rpg_min_dec_fac", &Connectx::rpg_min_dec_fac)
        .field("rpg_min_rate", &Connectx::rpg_min_rate)
        .field("rate_reduce_monitor_period", &Connectx::rate_reduce_monitor_period)
        .field("clamp_tgt_rate", &Connectx::clamp_tgt_rate)
        .field("clamp_tgt_rate_after_time_inc", &Connectx::clamp_tgt_rate_after_time_inc)
        .field("rpg_time_reset", &Connectx::rpg_time_reset)
        .field("rpg_byte_reset", &Connectx::rpg_byte_reset)
        .field("rpg_threshold", &Connectx::rpg_threshold)
        .field("rpg_ai_rate", &Connectx::rpg_ai_rate)
        .field("rpg_hai_rate", &Connectx::rpg_hai_rate)
        .field("rpg_max_rate", &Connectx::rpg_max_rate)
        .field("min_time_between_cnps", &Connectx::min_time_between_cnps)
        .def("check", &Connectx::check);
    using Ns3 = Ns3Dcqcn::Params;
    Settings<Ns3>(module, "Ns3Dcqcn")
        .field("ewma_gain", &Ns3::ewma_gain)
        .field("alpha_resume_interval", &Ns3::alpha_resume_interval)
        .field("rate_decrease_interval", &Ns3::rate_decrease_interval)
        .field("rp_timer", &Ns3::rp_timer)
        .field("fast_recovery_times", &Ns3::fast_recovery_times)
        .field("clamp_target_rate", &Ns3::clamp_target_rate)
        .field("rate_ai", &Ns3::rate_ai)
        .field("rate_hai", &Ns3::rate_hai)
        .field("min_rate", &Ns3::min_rate)
        .def("check", &Ns3::check);
    py::class_<NoControl::Params>(module, "NoControl").def(py::init());
    Settings<Hpcc::Params>(module, "Hpcc")
        .field("target", &Hpcc::Params::target)
        .field("max_stage", &Hpcc::Params::max_stage)
        .field("rai", &Hpcc::Params::rai)
        .field("min_rate", &Hpcc::Params::min_rate)
        .field("fast_react", &Hpcc::Params::fast_react);
    Settings<Timely::Params>(module, "Timely")
        .field("alpha", &Timely::Params::alpha)
        .field("beta", &Timely::Params::beta)
        .field("t_low", &Timely::Params::t_low)
        .field("t_high", &Timely::Params::t_high)
        .field("min_rtt", &Timely::Params::min_rtt)
        .field("rai", &Timely::Params::rai)
        .field("rhai", &Timely::Params::rhai)
        .field("min_rate", &Timely::Params::min_rate);
    Settings<Dctcp::Params>(module, "Dctcp")
        .field("g", &Dctcp::Params::g)
        .field("rai", &Dctcp::Params::rai)
        .field("min_rate", &Dctcp::Params::min_rate);
}

void bind_nic(py::module_& module) {
    py::enum_<Window>(module, "Window")
        .value("none", Window::none)
        .value("path_bdp", Window::path_bdp)
        .value("largest_bdp", Window::largest_bdp);
    py::enum_<Recovery>(module, "Recovery")
        .value("go_back_n", Recovery::go_back_n)
        .value("selective_repeat", Recovery::selective_repeat);
    Settings<HostQos>(module, "HostQos")
        .field("hosts", &HostQos::hosts)
        .field("willing", &HostQos::willing)
        .field("pfc", &HostQos::pfc)
        .field("ets", &HostQos::ets)
        .field("dscp", &HostQos::dscp);
    Settings<NicConfig>(module, "Nic")
        .field("qos", &NicConfig::qos)
        .field("mtu", &NicConfig::mtu)
        .field("cc", &NicConfig::cc)
        .field("cnp_delay", &NicConfig::cnp_delay)
        .field("cnp_priority", &NicConfig::cnp_priority)
        .field("ack_every", &NicConfig::ack_every)
        .field("timeout", &NicConfig::timeout)
        .field("retries", &NicConfig::retries)
        .field("recovery", &NicConfig::recovery)
        .field("reorder_wait", &NicConfig::reorder_wait)
        .field("window", &NicConfig::window)
        .field("scale_window", &NicConfig::scale_window);
    py::class_<WireFormat>(module, "WireFormat").def_static("rocev2", &WireFormat::rocev2);
}

void bind_switch(py::module_& module) {
    py::enum_<MarkPoint>(module, "MarkPoint")
        .value("enqueue", MarkPoint::enqueue)
        .value("dequeue", MarkPoint::dequeue);
    Settings<Red::Params>(module, "Red")
        .field("kmin", &Red::Params::kmin)
        .field("kmax", &Red::Params::kmax)
        .field("pmax", &Red::Params::pmax)
        .def("check", &Red::Params::check);
    Settings<EcnConfig>(module, "Ecn")
        .field("priorities", &EcnConfig::priorities)
        .field("enabled", &EcnConfig::enabled)
        .field("point", &EcnConfig::point)
        .field("kmin", &EcnConfig::kmin)
        .field("kmax", &EcnConfig::kmax)
        .field("pmax", &EcnConfig::pmax)
        .field("by_speed", &EcnConfig::by_speed)
        .field("fast_cnp", &EcnConfig::fast_cnp);
    Settings<PauseTiming::Params>(module, "PauseTiming")
        .field("quanta", &PauseTiming::Params::quanta)
        .field("refresh", &PauseTiming::Params::refresh)
        .field("timed", &PauseTiming::Params::timed);
    using Watchdog = PfcWatchdog::Params;
    py::enum_<PfcWatchdog::Action>(module, "WatchdogAction")
        .value("drop", PfcWatchdog::Action::drop)
        .value("forward", PfcWatchdog::Action::forward)
        .value("alert", PfcWatchdog::Action::alert);
    py::enum_<PfcWatchdog::Detector>(module, "WatchdogDetector")
        .value("spectrum", PfcWatchdog::Detector::spectrum)
        .value("broadcom", PfcWatchdog::Detector::broadcom);
    Settings<Watchdog>(module, "Watchdog")
        .field("action", &Watchdog::action)
        .field("detection_time", &Watchdog::detection_time)
        .field("restoration_time", &Watchdog::restoration_time)
        .field("poll_interval", &Watchdog::poll_interval)
        .field("detector", &Watchdog::detector);
    Settings<PfcConfig>(module, "Pfc")
        .field("watchdog", &PfcConfig::watchdog)
        .field("priorities", &PfcConfig::priorities)
        .field("timing", &PfcConfig::timing)
        .field("response", &PfcConfig::response);
    Settings<HeadroomRow>(module, "HeadroomRow")
        .field("speed", &HeadroomRow::speed)
        .field("cable", &HeadroomRow::cable)
        .field("headroom", &HeadroomRow::headroom);
    Settings<BufferConfig>(module, "Buffer")
        .field("headroom_table", &BufferConfig::headroom_table)
        .field("shared_headroom", &BufferConfig::shared_headroom)
        .field("size", &BufferConfig::size)
        .field("cell", &BufferConfig::cell)
        .field("reserve", &BufferConfig::reserve)
        .field("headroom", &BufferConfig::headroom)
        .field("alpha", &BufferConfig::alpha)
        .field("alpha_by_speed", &BufferConfig::alpha_by_speed)
        .field("static_threshold", &BufferConfig::static_threshold)
        .field("xon_offset", &BufferConfig::xon_offset)
        .field("lossy_alpha", &BufferConfig::lossy_alpha);
    Settings<QosConfig>(module, "Qos")
        .field("ets", &QosConfig::ets)
        .field("dscp", &QosConfig::dscp)
        .field("willing", &QosConfig::willing);
    py::enum_<Balancing>(module, "Balancing")
        .value("ecmp", Balancing::ecmp)
        .value("flowlet", Balancing::flowlet)
        .value("spray", Balancing::spray)
        .value("adaptive", Balancing::adaptive);
    Settings<DynamicBalancer::Params>(module, "Balancer")
        .field("mode", &DynamicBalancer::Params::mode)
        .field("flowlet_gap", &DynamicBalancer::Params::flowlet_gap);
    Settings<SwitchConfig>(module, "Switch")
        .field("balancing", &SwitchConfig::balancing)
        .field("reroute_delay", &SwitchConfig::reroute_delay)
        .field("qos", &SwitchConfig::qos)
        .field("buffer", &SwitchConfig::buffer)
        .field("pfc", &SwitchConfig::pfc)
        .field("ecn", &SwitchConfig::ecn)
        .field("latency", &SwitchConfig::latency);
}

void bind_fabrics(py::module_& module) {
    Settings<LinkSpec>(module, "LinkSpec")
        .field("phy", &LinkSpec::phy)
        .field("speed", &LinkSpec::speed)
        .field("delay", &LinkSpec::delay)
        .field("loss", &LinkSpec::loss);
    module.def("fibre_delay", &fibre_delay);
    Settings<Topology>(module, "Topology")
        .def("add_host", &Topology::add_host)
        .def("add_switch", &Topology::add_switch)
        .def("is_switch", [](const Topology& self,
                             NodeId node) { return node < self.nodes() && self.is_switch(node); })
        .def("is_scale_up",
             [](const Topology& self, NodeId node) {
                 return node < self.nodes() && self.is_scale_up(node);
             })
        .def("link_between",
             [](const Topology& self, NodeId a, NodeId b) {
                 return LinkSpec(
                     static_cast<const LinkSpec&>(self.links()[self.link_between(a, b)]));
             })
        .def("change_link", &Topology::change_link)
        .def("cabling",
             [](const Topology& self) {
                 std::vector<std::tuple<NodeId, NodeId, Rate, Length, std::string>> rows;
                 for (const Link& link : self.links())
                     rows.emplace_back(link.a, link.b, link.speed, fibre_length(link.delay),
                                       link.phy.params().module);
                 return rows;
             })
        .def("hosts",
             [](const Topology& self) {
                 return std::vector(self.hosts().begin(), self.hosts().end());
             })
        .def("connect", &Topology::connect);
    module.def("star",
               [](std::int64_t hosts, const LinkSpec& link) { return build(Star{hosts, link}); });
    module.def("leaf_spine", [](std::int64_t leaves, std::int64_t hosts_per_leaf,
                                std::int64_t spines, const LinkSpec& link, const LinkSpec& uplink) {
        return build(LeafSpine{leaves, hosts_per_leaf, spines, link, uplink});
    });
    module.def("fat_tree", [](std::int64_t k, const LinkSpec& link, const LinkSpec& uplink) {
        return build(FatTree{k, link, uplink});
    });
    Settings<ThreeTier>(module, "ThreeTier")
        .field("pods", &ThreeTier::pods)
        .field("leaves_per_pod", &ThreeTier::leaves_per_pod)
        .field("hosts_per_leaf", &ThreeTier::hosts_per_leaf)
        .field("spines_per_pod", &ThreeTier::spines_per_pod)
        .field("super_spines", &ThreeTier::super_spines)
        .field("link", &ThreeTier::link)
        .field("uplink", &ThreeTier::uplink)
        .def("build", [](const ThreeTier& self) { return build(self); });
    Settings<Clos>(module, "Clos")
        .field("gpus", &Clos::gpus)
        .field("radix", &Clos::radix)
        .field("oversubscription", &Clos::oversubscription)
        .field("gpus_per_server", &Clos::gpus_per_server)
        .field("rail_optimised", &Clos::rail_optimised)
        .field("link", &Clos::link)
        .field("uplink", &Clos::uplink)
        .field("scale_up", &Clos::scale_up)
        .def("build", [](const Clos& self) { return build(self); });
    module.def("fat_tree_k", &FatTree::k_for);
}

void bind_traffic(py::module_& module) {
    py::class_<SizeDistribution>(module, "SizeDistribution")
        .def(py::init([](const std::vector<std::pair<Bytes, double>>& pairs) {
            std::vector<SizeDistribution::Point> points;
            points.reserve(pairs.size());
            for (const auto& [size, share] : pairs) points.push_back({size, share});
            return SizeDistribution(std::move(points));
        }))
        .def_static("read", &io::read_size_distribution)
        .def_static("web_search", &SizeDistribution::web_search);
    pattern<Flow>(module, "Flow")
        .field("src", &Flow::src)
        .field("dst", &Flow::dst)
        .field("size", &Flow::size)
        .field("source_port", &Flow::source_port);
    pattern<Incast>(module, "Incast")
        .field("senders", &Incast::senders)
        .field("dst", &Incast::dst)
        .field("size", &Incast::size)
        .field("flows_per_sender", &Incast::flows_per_sender);
    pattern<Permutation>(module, "Permutation")
        .field("size", &Permutation::size)
        .field("hosts", &Permutation::hosts)
        .field("seed", &Permutation::seed);
    pattern<Poisson>(module, "Poisson")
        .field("load", &Poisson::load)
        .field("sizes", &Poisson::sizes)
        .field("duration", &Poisson::duration)
        .field("flows", &Poisson::flows)
        .field("hosts", &Poisson::hosts)
        .field("seed", &Poisson::seed);
}

void bind_faults(py::module_& module) {
    Settings<PauseStorm>(module, "PauseStorm")
        .field("host", &PauseStorm::host)
        .field("priority", &PauseStorm::priority)
        .field("start", &PauseStorm::start)
        .field("duration", &PauseStorm::duration);
    Settings<LinkDown>(module, "LinkDown")
        .field("a", &LinkDown::a)
        .field("b", &LinkDown::b)
        .field("port", &LinkDown::port)
        .field("start", &LinkDown::start)
        .field("duration", &LinkDown::duration);
    Settings<LinkFlap>(module, "LinkFlap")
        .field("a", &LinkFlap::a)
        .field("b", &LinkFlap::b)
        .field("port", &LinkFlap::port)
        .field("start", &LinkFlap::start)
        .field("down", &LinkFlap::down)
        .field("up", &LinkFlap::up)
        .field("count", &LinkFlap::count);
    Settings<SwitchRestart>(module, "SwitchRestart")
        .field("node", &SwitchRestart::node)
        .field("start", &SwitchRestart::start)
        .field("duration", &SwitchRestart::duration);
}

void bind_ns3_readers(py::module_& module) {
    module.def("read_ns3", [](const std::filesystem::path& config) {
        io::Ns3Case loaded = io::read_ns3(config);
        return std::tuple(std::move(loaded.scenario), loaded.fct_file, loaded.pfc_file,
                          loaded.inputs, loaded.warnings);
    });
    module.def("read_topology", [](const std::filesystem::path& path) {
        io::Warnings warnings;
        Topology topology = io::read_ns3_topology(path, warnings);
        return std::pair(std::move(topology), warnings);
    });
    module.def("add_flow_file", [](Scenario& scenario, const std::filesystem::path& path) {
        io::Warnings warnings;
        scenario.traffic.emplace_back(io::read_ns3_flows(path, scenario.topology, warnings));
        return warnings;
    });
}

}

void bind_scenario(py::module_& module) {
    bind_controllers(module);
    bind_nic(module);
    bind_switch(module);
    bind_fabrics(module);
    bind_traffic(module);
    bind_faults(module);
    Settings<Telemetry>(module, "Telemetry")
        .field("flows", &Telemetry::flows)
        .field("hosts", &Telemetry::hosts)
        .field("packets", &Telemetry::packets);
    Settings<Sampling>(module, "Sampling")
        .field("interval", &Sampling::interval)
        .field("samples", &Sampling::samples)
        .field("flows", &Sampling::flows)
        .field("ports", &Sampling::ports);
    Settings<Scenario>(module, "Scenario")
        .field("faults", &Scenario::faults)
        .field("topology", &Scenario::topology)
        .field("nic", &Scenario::nic)
        .field("switch", &Scenario::switches)
        .field("wire", &Scenario::wire)
        .field("stop", &Scenario::stop)
        .field("sampling", &Scenario::sampling)
        .field("telemetry", &Scenario::telemetry)
        .def("use", &Scenario::use)
        .def("clear_traffic", [](Scenario& scenario) { scenario.traffic.clear(); })
        .def("add_traffic", [](Scenario& scenario, const Traffic& traffic) {
            scenario.traffic.push_back(traffic);
        });
    bind_ns3_readers(module);
}
