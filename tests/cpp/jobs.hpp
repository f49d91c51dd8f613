#pragma once

#include "simulate.hpp"

/// A job of one collective over all hosts.
inline Job job_of(Collective collective) { return {.steps = {{std::move(collective)}}}; }

/// In seconds; not a number if a job did not complete.
inline double jct(const Result& result) {
    return result.summary.jct ? seconds(*result.summary.jct) : std::nan("");
}
