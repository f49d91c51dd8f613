import numpy as np
import pytest

import rocelab

ARRAYS = ("queue_bytes", "rate_bps", "target_rate_bps", "alpha", "cnps", "marked_packets")
TIMES = np.linspace(0, 10e-3, 198)
MODELS = {
    "on the ramp": rocelab.Bottleneck(initial_rates=["40G", "10G"]),
    "cycling across kmax": rocelab.Bottleneck(
        flows=20, delay="85us", initial_rates=["3G"] * 20
    ).replace(kmax="50KB"),
    "at line rate and empty": rocelab.Bottleneck(initial_rates=["40G", "1G"]).replace(
        delay="30us", rai="10G"
    ),
}


def central_difference(model, name):
    value = model.parameters[name]
    high, low = (
        model.replace(**{name: value * factor}).solve(times=TIMES, tolerance=1e-12)
        for factor in (1 + 1e-5, 1 - 1e-5)
    )
    return {a: (getattr(high, a) - getattr(low, a)) / (2e-5 * value) for a in ARRAYS}


@pytest.mark.parametrize("model", MODELS.values(), ids=MODELS)
def test_derivatives_agree_with_finite_differences(model):
    course = model.solve(times=TIMES, tolerance=1e-9, derivatives=model.parameters)
    assert len(course.derivatives) == 10
    for name, derivative in course.derivatives.items():
        for array, expected in central_difference(model, name).items():
            # The differences' own noise, for arrays that the parameter hardly moves.
            noise = 1e-5 * getattr(course, array).max() / model.parameters[name]
            error = np.abs(getattr(derivative, array) - expected).max()
            assert error < 1e-4 * np.abs(expected).max() + noise, (name, array)


def test_the_models_reach_the_edges_that_they_are_named_for():
    cycling = MODELS["cycling across kmax"].solve("10ms").queue_bytes
    assert np.count_nonzero(np.diff(cycling > 50e3)) >= 4
    pinned = MODELS["at line rate and empty"].solve("10ms")
    assert np.count_nonzero(np.diff(pinned.queue_bytes == 0)) >= 4
    assert np.count_nonzero(np.diff(pinned.target_rate_bps[:, 0] == 40e9)) >= 4


def test_a_parameter_at_zero_has_a_derivative():
    model = rocelab.Bottleneck().replace(g=0)
    derivative = model.solve("1ms", derivatives="g").derivatives["g"]
    nudged = model.replace(g=1e-6).solve("1ms")
    assert derivative.alpha[-1] == pytest.approx((nudged.alpha[-1] - 1) / 1e-6, rel=1e-3)


def test_parameters_are_read_and_replaced_by_their_flat_names():
    model = rocelab.Bottleneck().replace(flows=3, g=0.5, kmin="300KB", kmax="1MB", delay="9us")
    changed = {"g": 0.5, "kmin": 300e3, "kmax": 1e6, "delay": 9e-6}
    assert model.parameters == pytest.approx(rocelab.Bottleneck().parameters | changed)
    assert (model.flows, model.dcqcn.g, model.red.kmin) == (3, 0.5, 300e3)
    assert model.replace(**model.parameters) == model


def test_bad_names_and_values_are_refused():
    model = rocelab.Bottleneck()
    with pytest.raises(rocelab.InputError, match="'flows' is not one of the parameters: g, rai"):
        model.solve("1ms", derivatives=["flows"])
    with pytest.raises(rocelab.InputError, match="g is 2"):
        model.replace(g=2)
    with pytest.raises(rocelab.InputError, match="unknown key 'gain'"):
        model.replace(gain=2)
    with pytest.raises(rocelab.InputError, match="times must be a list of numbers"):
        model.solve(times=["soon"])
