#include <rocelab/scenario/job.hpp>

#include "bindings.hpp"

void bind_jobs(py::module_& module) {
    using namespace rocelab;
    py::enum_<Operation>(module, "Operation")
        .value("allreduce", Operation::allreduce)
        .value("allgather", Operation::allgather)
        .value("reducescatter", Operation::reducescatter)
        .value("broadcast", Operation::broadcast)
        .value("alltoall", Operation::alltoall);
    py::enum_<Algorithm>(module, "Algorithm")
        .value("ring", Algorithm::ring)
        .value("tree", Algorithm::tree)
        .value("halving_doubling", Algorithm::halving_doubling)
        .value("direct", Algorithm::direct);
    py::enum_<Placement>(module, "Placement")
        .value("packed", Placement::packed)
        .value("spread", Placement::spread)
        .value("random", Placement::random);
    module.def("bus_factor", &bus_factor);
    with_service<Collective>(module, "Collective")
        .def_readwrite("operation", &Collective::operation)
        .def_readwrite("size", &Collective::size)
        .def_readwrite("algorithm", &Collective::algorithm)
        .def_readwrite("groups", &Collective::groups)
        .def_readwrite("group_size", &Collective::group_size)
        .def_readwrite("group_stride", &Collective::group_stride)
        .def_readwrite("root", &Collective::root)
        .def_readwrite("channels", &Collective::channels)
        .def_readwrite("chunk", &Collective::chunk)
        .def_readwrite("qps_per_peer", &Collective::qps_per_peer);
    settings<Compute>(module, "Compute")
        .def_readwrite("time", &Compute::time)
        .def_readwrite("overlap", &Compute::overlap);
    settings<Job>(module, "Job")
        .def_readwrite("ranks", &Job::ranks)
        .def_readwrite("placement", &Job::placement)
        .def_readwrite("iterations", &Job::iterations)
        .def_readwrite("start", &Job::start)
        .def_readwrite("jitter", &Job::jitter)
        .def_readwrite("seed", &Job::seed)
        .def("add_step",
             [](Job& job, const std::variant<Compute, Collective>& work, const std::string& name,
                const std::optional<std::vector<std::string>>& after) {
                 job.steps.push_back({work, name, after});
             })
        .def("add_straggler", [](Job& job, std::int64_t rank, double slowdown) {
            job.stragglers.push_back({rank, slowdown});
        });
}
