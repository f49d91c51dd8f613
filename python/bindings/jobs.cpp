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
    Settings<Collective>(module, "Collective")
        .service()
        .field("operation", &Collective::operation)
        .field("size", &Collective::size)
        .field("algorithm", &Collective::algorithm)
        .field("groups", &Collective::groups)
        .field("group_size", &Collective::group_size)
        .field("group_stride", &Collective::group_stride)
        .field("root", &Collective::root)
        .field("channels", &Collective::channels)
        .field("chunk", &Collective::chunk)
        .field("qps_per_peer", &Collective::qps_per_peer);
    Settings<Compute>(module, "Compute")
        .field("time", &Compute::time)
        .field("overlap", &Compute::overlap);
    Settings<Job>(module, "Job")
        .field("ranks", &Job::ranks)
        .field("placement", &Job::placement)
        .field("iterations", &Job::iterations)
        .field("start", &Job::start)
        .field("jitter", &Job::jitter)
        .field("seed", &Job::seed)
        .def("add_step",
             [](Job& job, const std::variant<Compute, Collective>& work, const std::string& name,
                const std::optional<std::vector<std::string>>& after) {
                 job.steps.push_back({work, name, after});
             })
        .def("add_straggler", [](Job& job, std::int64_t rank, double slowdown) {
            job.stragglers.push_back({rank, slowdown});
        });
}
