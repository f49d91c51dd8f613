import _thread
import pickle
import threading

import numpy as np
import pandas as pd
import pytest

import rocelab

ARRAYS = ("queue_bytes", "rate_bps", "target_rate_bps", "alpha", "cnps", "marked_packets")
MODEL = rocelab.Bottleneck(flows=3, delay="20us", initial_rates=["40G", "10G", "40G"])


def scattered(members):
    random = np.random.default_rng(1)
    return {n: v * random.uniform(0.4, 2.5, members) for n, v in MODEL.parameters.items()}


def test_each_member_is_the_solution_of_its_model():
    values = scattered(37)
    found = MODEL.ensemble(values, "10ms", tolerance=1e-9)
    assert (found.queue_bytes.shape, found.rate_bps.shape) == ((37, 501), (37, 501, 3))
    for member, ours in enumerate(found):
        model = MODEL.replace(**{name: each[member] for name, each in values.items()})
        alone = model.solve(times=found.time_s, tolerance=1e-9)
        for array in ARRAYS:
            expected = getattr(alone, array)
            assert np.abs(getattr(ours, array) - expected).max() < 1e-6 * expected.max()


def test_a_member_depends_on_neither_its_neighbours_nor_the_threads():
    values = pd.DataFrame(scattered(50))
    forward = MODEL.ensemble(values, "5ms", threads=1)
    backward = MODEL.ensemble(values[:9:-1], "5ms", threads=3)
    for array in ARRAYS:
        assert np.array_equal(getattr(forward, array)[:9:-1], getattr(backward, array))


@pytest.mark.parametrize(
    ("values", "options", "complaint"),
    [
        ({"g": [0.1, 0.2, 7]}, {}, "member 2: g is 7"),
        ({"delay": [1e-6, np.nan]}, {}, "member 1: delay is nan"),
        ({"kmin": [1e6]}, {}, "member 0: kmin .* is above kmax"),
        ({"g": [0.1], "rai": [1, 2]}, {}, "rai has 2 values, but g has 1"),
        ({"flows": [1, 2]}, {}, "'flows' is not one of the parameters"),
        ({"g": 0.1}, {}, "g must be a list of numbers"),
        ({"g": np.ones((2, 2))}, {}, r"g must be .* the shape \(2, 2\)"),
        ({"g": []}, {}, "the number of members is 0"),
        ({}, {}, "at least one parameter"),
        ([0.1], {}, "must map names to values"),
        ({"g": [0.1]}, {"threads": 0}, "threads is 0"),
        ({"g": np.zeros(100_000)}, {}, "more than the limit of 30 million"),
    ],
)
def test_bad_ensembles_are_refused(values, options, complaint):
    with pytest.raises(rocelab.InputError, match=complaint):
        MODEL.ensemble(values, "1ms", **options)


def test_ctrl_c_stops_a_long_ensemble():
    press = threading.Timer(0.2, _thread.interrupt_main)
    press.start()
    # Left alone, its members would each run for many seconds and be refused for their steps.
    with pytest.raises(KeyboardInterrupt):
        rocelab.Bottleneck(flows=64).ensemble({"g": [0.01] * 64}, "1000s", tolerance=1e-12)
    press.join()


def test_results_pickle_and_print_briefly():
    model = rocelab.Bottleneck(flows=12, initial_rates=np.linspace(1e9, 9e9, 12))
    course, ensemble = model.solve("1ms", derivatives=["g"]), model.ensemble({"g": [0, 1]}, "1ms")
    for each in (model, model.fixed_point(), model.stability()):
        assert pickle.loads(pickle.dumps(each)) == each
        assert len(repr(each)) < 400
    copy = pickle.loads(pickle.dumps(course))
    assert np.array_equal(copy.derivatives["g"].alpha, course.derivatives["g"].alpha)
    assert np.array_equal(pickle.loads(pickle.dumps(ensemble)).cnps, ensemble.cnps)
    assert repr(ensemble) == "<Ensemble: 2 members over g; 501 times to 1ms>"
    assert repr(course).startswith("<Trajectory: 5001 times to 1ms, queue up to ")
    assert repr(course).endswith("KB, derivatives by g>")
