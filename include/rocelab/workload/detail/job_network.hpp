#pragma once

#include <cstdint>
#include <rocelab/workload/workload.hpp>
#include <stdexcept>

namespace rocelab::inline v1::detail {

/// The network as a solver shows it to the built-in jobs, whose QPs are laid out before the run.
/// Once they have started, a job acts only on the host at which something has happened.
class JobNetwork : public SolverNetwork {
public:
    /// A timer on any host, at least `signal_delay` from now.
    virtual void signal(NodeId host, Picoseconds time, std::uint32_t tag) = 0;
    /// Tells the sender of a QP, by the way of its ACKs, how much it may send. A later
    /// `clearance` is never smaller.
    virtual void clear_to_send(workload::QpId qp, std::int64_t clearance) = 0;
    /// Offers a library's call that all its ranks have entered. A network that takes it whole ends
    /// their tasks itself, no sooner than `earliest`, and is given none of its messages.
    virtual bool take_whole(std::uint32_t /*call*/, Picoseconds /*earliest*/) { return false; }

private:
    workload::QpId open_qp(NodeId /*src*/, NodeId /*dst*/, const Service& /*service*/) final {
        throw std::logic_error("a job cannot open a QP during the run");
    }
};

}
