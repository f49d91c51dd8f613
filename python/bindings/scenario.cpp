#include <rocelab/io/ns3.hpp>
#include <rocelab/scenario/scenario.hpp>

#include "bindings.hpp"

// The package fills these structs by name, so a field here is named like its key in a scenario
// file.
namespace {

using namespace rocelab;

template <class T>
py::class_<T> pattern(py::module_& module, const char* name) {
    return with_service<T>(module, name).def_readwrite("start", &T::start);
}

void bind_controllers(py::module_& module) {
    using Paper = PaperDcqcn::Params;
    settings<Paper>(module, "PaperDcqcn")
        .def_readwrite("g", &Paper::g)
        .def_readwrite("rai", &Paper::rai)
        .def_readwrite("rhai", &Paper::rhai)
        .def_readwrite("timer", &Paper::timer)
        .def_readwrite("byte_counter", &Paper::byte_counter)
        .def_readwrite("fast_recovery_steps", &Paper::fast_recovery_steps)
        .def_readwrite("cnp_interval", &Paper::cnp_interval)
        .def_readwrite("alpha_interval", &Paper::alpha_interval)
        .def_readwrite("min_rate", &Paper::min_rate)
        .def("check", &Paper::check);
    using Connectx = ConnectxDcqcn::Params;
    settings<Connectx>(module, "ConnectxDcqcn")
        .def_readwrite("dce_tcp_g", &Connectx::dce_tcp_g)
        .def_readwrite("dce_tcp_rtt", &Connectx::dce_tcp_rtt)
        .def_readwrite("initial_alpha_value", &Connectx::initial_alpha_value)
        .def_readwrite("rate_to_set_on_first_cnp", &Connectx::rate_to_set_on_first_cnp)
        .def_readwrite("rpg_gd", &Connectx::rpg_gd)
        .def_readwrite("rpg_min_dec_fac", &Connectx::rpg_min_dec_fac)
        .def_readwrite("rpg_min_rate", &Connectx::rpg_min_rate)
        .def_readwrite("rate_reduce_monitor_period", &Connectx::rate_reduce_monitor_period)
        .def_readwrite("clamp_tgt_rate", &Connectx::clamp_tgt_rate)
        .def_readwrite("clamp_tgt_rate_after_time_inc", &Connectx::clamp_tgt_rate_after_time_inc)
        .def_readwrite("rpg_time_reset", &Connectx::rpg_time_reset)
        .def_readwrite("rpg_byte_reset", &Connectx::rpg_byte_reset)
        .def_readwrite("rpg_threshold", &Connectx::rpg_threshold)
        .def_readwrite("rpg_ai_rate", &Connectx::rpg_ai_rate)
        .def_readwrite("rpg_hai_rate", &Connectx::rpg_hai_rate)
        .def_readwrite("rpg_max_rate", &Connectx::rpg_max_rate)
        .def_readwrite("min_time_between_cnps", &Connectx::min_time_between_cnps)
        .def("check", &Connectx::check);
    using Ns3 = Ns3Dcqcn::Params;
    settings<Ns3>(module, "Ns3Dcqcn")
        .def_readwrite("ewma_gain", &Ns3::ewma_gain)
        .def_readwrite("alpha_resume_interval", &Ns3::alpha_resume_interval)
        .def_readwrite("rate_decrease_interval", &Ns3::rate_decrease_interval)
        .def_readwrite("rp_timer", &Ns3::rp_timer)
        .def_readwrite("fast_recovery_times", &Ns3::fast_recovery_times)
        .def_readwrite("clamp_target_rate", &Ns3::clamp_target_rate)
        .def_readwrite("rate_ai", &Ns3::rate_ai)
        .def_readwrite("rate_hai", &Ns3::rate_hai)
        .def_readwrite("min_rate", &Ns3::min_rate)
        .def("check", &Ns3::check);
    settings<NoControl::Params>(module, "NoControl");
    settings<Hpcc::Params>(module, "Hpcc")
        .def_readwrite("target", &Hpcc::Params::target)
        .def_readwrite("max_stage", &Hpcc::Params::max_stage)
        .def_readwrite("rai", &Hpcc::Params::rai)
        .def_readwrite("min_rate", &Hpcc::Params::min_rate)
        .def_readwrite("fast_react", &Hpcc::Params::fast_react);
    settings<Timely::Params>(module, "Timely")
        .def_readwrite("alpha", &Timely::Params::alpha)
        .def_readwrite("beta", &Timely::Params::beta)
        .def_readwrite("t_low", &Timely::Params::t_low)
        .def_readwrite("t_high", &Timely::Params::t_high)
        .def_readwrite("min_rtt", &Timely::Params::min_rtt)
        .def_readwrite("rai", &Timely::Params::rai)
        .def_readwrite("rhai", &Timely::Params::rhai)
        .def_readwrite("min_rate", &Timely::Params::min_rate);
    settings<Dctcp::Params>(module, "Dctcp")
        .def_readwrite("g", &Dctcp::Params::g)
        .def_readwrite("rai", &Dctcp::Params::rai)
        .def_readwrite("min_rate", &Dctcp::Params::min_rate);
}

void bind_nic(py::module_& module) {
    py::enum_<Window>(module, "Window")
        .value("none", Window::none)
        .value("path_bdp", Window::path_bdp)
        .value("largest_bdp", Window::largest_bdp);
    py::enum_<Recovery>(module, "Recovery")
        .value("go_back_n", Recovery::go_back_n)
        .value("selective_repeat", Recovery::selective_repeat);
    settings<HostQos>(module, "HostQos")
        .def_readwrite("hosts", &HostQos::hosts)
        .def_readwrite("willing", &HostQos::willing)
        .def_readwrite("pfc", &HostQos::pfc)
        .def_readwrite("ets", &HostQos::ets)
        .def_readwrite("dscp", &HostQos::dscp);
    settings<NicConfig>(module, "Nic")
        .def_readwrite("qos", &NicConfig::qos)
        .def_readwrite("mtu", &NicConfig::mtu)
        .def_readwrite("cc", &NicConfig::cc)
        .def_readwrite("cnp_delay", &NicConfig::cnp_delay)
        .def_readwrite("cnp_priority", &NicConfig::cnp_priority)
        .def_readwrite("ack_every", &NicConfig::ack_every)
        .def_readwrite("timeout", &NicConfig::timeout)
        .def_readwrite("retries", &NicConfig::retries)
        .def_readwrite("recovery", &NicConfig::recovery)
        .def_readwrite("reorder_wait", &NicConfig::reorder_wait)
        .def_readwrite("window", &NicConfig::window)
        .def_readwrite("scale_window", &NicConfig::scale_window);
    py::class_<WireFormat>(module, "WireFormat").def_static("rocev2", &WireFormat::rocev2);
}

void bind_switch(py::module_& module) {
    py::enum_<MarkPoint>(module, "MarkPoint")
        .value("enqueue", MarkPoint::enqueue)
        .value("dequeue", MarkPoint::dequeue);
    settings<Red::Params>(module, "Red")
        .def_readwrite("kmin", &Red::Params::kmin)
        .def_readwrite("kmax", &Red::Params::kmax)
        .def_readwrite("pmax", &Red::Params::pmax)
        .def("check", &Red::Params::check);
    settings<EcnConfig>(module, "Ecn")
        .def_readwrite("priorities", &EcnConfig::priorities)
        .def_readwrite("enabled", &EcnConfig::enabled)
        .def_readwrite("point", &EcnConfig::point)
        .def_readwrite("kmin", &EcnConfig::kmin)
        .def_readwrite("kmax", &EcnConfig::kmax)
        .def_readwrite("pmax", &EcnConfig::pmax)
        .def_readwrite("by_speed", &EcnConfig::by_speed)
        .def_readwrite("fast_cnp", &EcnConfig::fast_cnp);
    settings<PauseTiming::Params>(module, "PauseTiming")
        .def_readwrite("quanta", &PauseTiming::Params::quanta)
        .def_readwrite("refresh", &PauseTiming::Params::refresh)
        .def_readwrite("timed", &PauseTiming::Params::timed);
    using Watchdog = PfcWatchdog::Params;
    py::enum_<PfcWatchdog::Action>(module, "WatchdogAction")
        .value("drop", PfcWatchdog::Action::drop)
        .value("forward", PfcWatchdog::Action::forward)
        .value("alert", PfcWatchdog::Action::alert);
    py::enum_<PfcWatchdog::Detector>(module, "WatchdogDetector")
        .value("spectrum", PfcWatchdog::Detector::spectrum)
        .value("broadcom", PfcWatchdog::Detector::broadcom);
    settings<Watchdog>(module, "Watchdog")
        .def_readwrite("action", &Watchdog::action)
        .def_readwrite("detection_time", &Watchdog::detection_time)
        .def_readwrite("restoration_time", &Watchdog::restoration_time)
        .def_readwrite("poll_interval", &Watchdog::poll_interval)
        .def_readwrite("detector", &Watchdog::detector);
    settings<PfcConfig>(module, "Pfc")
        .def_readwrite("watchdog", &PfcConfig::watchdog)
        .def_readwrite("priorities", &PfcConfig::priorities)
        .def_readwrite("timing", &PfcConfig::timing)
        .def_readwrite("response", &PfcConfig::response);
    settings<HeadroomRow>(module, "HeadroomRow")
        .def_readwrite("speed", &HeadroomRow::speed)
        .def_readwrite("cable", &HeadroomRow::cable)
        .def_readwrite("headroom", &HeadroomRow::headroom);
    settings<BufferConfig>(module, "Buffer")
        .def_readwrite("headroom_table", &BufferConfig::headroom_table)
        .def_readwrite("shared_headroom", &BufferConfig::shared_headroom)
        .def_readwrite("size", &BufferConfig::size)
        .def_readwrite("cell", &BufferConfig::cell)
        .def_readwrite("reserve", &BufferConfig::reserve)
        .def_readwrite("headroom", &BufferConfig::headroom)
        .def_readwrite("alpha", &BufferConfig::alpha)
        .def_readwrite("alpha_by_speed", &BufferConfig::alpha_by_speed)
        .def_readwrite("static_threshold", &BufferConfig::static_threshold)
        .def_readwrite("xon_offset", &BufferConfig::xon_offset)
        .def_readwrite("lossy_alpha", &BufferConfig::lossy_alpha);
    settings<QosConfig>(module, "Qos")
        .def_readwrite("ets", &QosConfig::ets)
        .def_readwrite("dscp", &QosConfig::dscp)
        .def_readwrite("willing", &QosConfig::willing);
    py::enum_<Balancing>(module, "Balancing")
        .value("ecmp", Balancing::ecmp)
        .value("flowlet", Balancing::flowlet)
        .value("spray", Balancing::spray)
        .value("adaptive", Balancing::adaptive);
    settings<DynamicBalancer::Params>(module, "Balancer")
        .def_readwrite("mode", &DynamicBalancer::Params::mode)
        .def_readwrite("flowlet_gap", &DynamicBalancer::Params::flowlet_gap);
    settings<SwitchConfig>(module, "Switch")
        .def_readwrite("balancing", &SwitchConfig::balancing)
        .def_readwrite("reroute_delay", &SwitchConfig::reroute_delay)
        .def_readwrite("qos", &SwitchConfig::qos)
        .def_readwrite("buffer", &SwitchConfig::buffer)
        .def_readwrite("pfc", &SwitchConfig::pfc)
        .def_readwrite("ecn", &SwitchConfig::ecn)
        .def_readwrite("latency", &SwitchConfig::latency);
}

void bind_fabrics(py::module_& module) {
    settings<LinkSpec>(module, "LinkSpec")
        .def_readwrite("phy", &LinkSpec::phy)
        .def_readwrite("speed", &LinkSpec::speed)
        .def_readwrite("delay", &LinkSpec::delay)
        .def_readwrite("loss", &LinkSpec::loss);
    module.def("fibre_delay", &fibre_delay);
    settings<Topology>(module, "Topology")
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
    settings<ThreeTier>(module, "ThreeTier")
        .def_readwrite("pods", &ThreeTier::pods)
        .def_readwrite("leaves_per_pod", &ThreeTier::leaves_per_pod)
        .def_readwrite("hosts_per_leaf", &ThreeTier::hosts_per_leaf)
        .def_readwrite("spines_per_pod", &ThreeTier::spines_per_pod)
        .def_readwrite("super_spines", &ThreeTier::super_spines)
        .def_readwrite("link", &ThreeTier::link)
        .def_readwrite("uplink", &ThreeTier::uplink)
        .def("build", [](const ThreeTier& self) { return build(self); });
    settings<Clos>(module, "Clos")
        .def_readwrite("gpus", &Clos::gpus)
        .def_readwrite("radix", &Clos::radix)
        .def_readwrite("oversubscription", &Clos::oversubscription)
        .def_readwrite("gpus_per_server", &Clos::gpus_per_server)
        .def_readwrite("rail_optimised", &Clos::rail_optimised)
        .def_readwrite("link", &Clos::link)
        .def_readwrite("uplink", &Clos::uplink)
        .def_readwrite("scale_up", &Clos::scale_up)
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
        .def_readwrite("src", &Flow::src)
        .def_readwrite("dst", &Flow::dst)
        .def_readwrite("size", &Flow::size)
        .def_readwrite("source_port", &Flow::source_port);
    pattern<Incast>(module, "Incast")
        .def_readwrite("senders", &Incast::senders)
        .def_readwrite("dst", &Incast::dst)
        .def_readwrite("size", &Incast::size)
        .def_readwrite("flows_per_sender", &Incast::flows_per_sender);
    pattern<Permutation>(module, "Permutation")
        .def_readwrite("size", &Permutation::size)
        .def_readwrite("hosts", &Permutation::hosts)
        .def_readwrite("seed", &Permutation::seed);
    pattern<Poisson>(module, "Poisson")
        .def_readwrite("load", &Poisson::load)
        .def_readwrite("sizes", &Poisson::sizes)
        .def_readwrite("duration", &Poisson::duration)
        .def_readwrite("flows", &Poisson::flows)
        .def_readwrite("hosts", &Poisson::hosts)
        .def_readwrite("seed", &Poisson::seed);
}

void bind_faults(py::module_& module) {
    settings<PauseStorm>(module, "PauseStorm")
        .def_readwrite("host", &PauseStorm::host)
        .def_readwrite("priority", &PauseStorm::priority)
        .def_readwrite("start", &PauseStorm::start)
        .def_readwrite("duration", &PauseStorm::duration);
    settings<LinkDown>(module, "LinkDown")
        .def_readwrite("a", &LinkDown::a)
        .def_readwrite("b", &LinkDown::b)
        .def_readwrite("port", &LinkDown::port)
        .def_readwrite("start", &LinkDown::start)
        .def_readwrite("duration", &LinkDown::duration);
    settings<LinkFlap>(module, "LinkFlap")
        .def_readwrite("a", &LinkFlap::a)
        .def_readwrite("b", &LinkFlap::b)
        .def_readwrite("port", &LinkFlap::port)
        .def_readwrite("start", &LinkFlap::start)
        .def_readwrite("down", &LinkFlap::down)
        .def_readwrite("up", &LinkFlap::up)
        .def_readwrite("count", &LinkFlap::count);
    settings<SwitchRestart>(module, "SwitchRestart")
        .def_readwrite("node", &SwitchRestart::node)
        .def_readwrite("start", &SwitchRestart::start)
        .def_readwrite("duration", &SwitchRestart::duration);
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
    settings<Telemetry>(module, "Telemetry")
        .def_readwrite("flows", &Telemetry::flows)
        .def_readwrite("hosts", &Telemetry::hosts)
        .def_readwrite("packets", &Telemetry::packets);
    settings<Sampling>(module, "Sampling")
        .def_readwrite("interval", &Sampling::interval)
        .def_readwrite("samples", &Sampling::samples)
        .def_readwrite("flows", &Sampling::flows)
        .def_readwrite("ports", &Sampling::ports);
    settings<Scenario>(module, "Scenario")
        .def_readwrite("faults", &Scenario::faults)
        .def_readwrite("topology", &Scenario::topology)
        .def_readwrite("nic", &Scenario::nic)
        .def_readwrite("switch", &Scenario::switches)
        .def_readwrite("wire", &Scenario::wire)
        .def_readwrite("stop", &Scenario::stop)
        .def_readwrite("sampling", &Scenario::sampling)
        .def_readwrite("telemetry", &Scenario::telemetry)
        .def("use", &Scenario::use)
        .def("controller", [](const Scenario& scenario) { return scenario.nic.cc; })
        .def("clear_traffic", [](Scenario& scenario) { scenario.traffic.clear(); })
        .def("add_traffic", [](Scenario& scenario, const Traffic& traffic) {
            scenario.traffic.push_back(traffic);
        });
    bind_ns3_readers(module);
}
