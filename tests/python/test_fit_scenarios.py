"""Fits through the packet solver. The traces come from that solver, at settings that are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from distributed import Client

import rocelab
from rocelab import InputError, InputWarning
from rocelab._studies.fit.packet import testbed
from rocelab._studies.fit.packet.knobs import knobs_of
from rocelab._studies.fit.packet.noise import measured
from rocelab._studies.fit.packet.regression import Learner
from rocelab._studies.fit.trace import FOR_SCENARIO, read_trace

KICKED = rocelab.Scenario(
    stop="1.5ms",
    fabric=rocelab.Star(hosts=2, speed="10G"),
    nic=rocelab.Nic(mtu="1KiB"),
    traffic=rocelab.Flow(src=0, dst=1, size="1GB"),
    injected_cnps=rocelab.InjectedCnps(host=0, start="300us", count=2, interval="50us"),
)
TRUTH = {"rate_to_set_on_first_cnp": 6e9, "rpg_time_reset": 150e-6}
LATE_US = 200  # the trace's clock started this long before the traffic
QUIET = {"progress": False, "workers": 1}


def trace_of(scenario, changes, noise=0.01):
    series = rocelab.simulate(
        scenario.replace({**changes, "sampling.interval": "20us"})
    ).rate_series
    series = series[series["flow"] == 0][1:-1]
    goodput = np.r_[np.zeros(LATE_US // 20), series["goodput_bps"]]
    goodput *= np.random.default_rng(0).normal(1, noise, len(goodput))
    times = 20 * np.arange(1, len(goodput) + 1)
    return pd.DataFrame({"time_us": times, "goodput0_gbps": goodput / 1e9})


def bed_of(trace, scenario=KICKED):
    warnings = []
    read = read_trace(trace, "trace", warnings, FOR_SCENARIO)
    return testbed.testbed_of(scenario, read, [], [], warnings), warnings


@pytest.fixture(scope="module")
def trace():
    return trace_of(KICKED, {f"nic.dcqcn.{name}": value for name, value in TRUTH.items()})


@pytest.fixture(scope="module")
def fit(trace):
    return rocelab.fit(KICKED, trace, [*TRUTH, "min_time_between_cnps"], effort=0.3, **QUIET)


def test_knobs_are_found_although_the_clock_is_off(fit):
    assert fit.converged
    for name, true in TRUTH.items():
        low, high = fit.intervals[name]
        assert 0.7 * true < low <= true <= high < 1.4 * true
        assert getattr(fit.model.nic.dcqcn, name) == pytest.approx(fit.values[name])
    assert fit.residuals["residual"].abs().median() < 0.2e9
    assert len(fit._draw(interactive=False).axes) == 2
    assert repr(pickle.loads(pickle.dumps(fit))) == repr(fit)


def test_a_knob_that_never_acts_is_named_with_the_experiment_that_tells_it(fit):
    assert [*fit.undetermined] == ["min_time_between_cnps"]
    assert fit.intervals["min_time_between_cnps"][1] > 100e-6
    assert "to tell it, add a" in fit.advice["min_time_between_cnps"]


def test_a_saved_fit_reads_back_applies_and_predicts(fit, tmp_path):
    fit.save(file := tmp_path / "fit.toml")
    read = rocelab.read_fit(file)
    assert (read.values, read.intervals, read.advice) == (fit.values, fit.intervals, fit.advice)
    short = KICKED.replace({"traffic.0.size": "1MB", "stop": None})
    spelt_out = short.replace({f"nic.dcqcn.{name}": each for name, each in fit.values.items()})
    assert (
        rocelab.simulate(short.replace({"fitted": file})).summary
        == rocelab.simulate(spelt_out).summary
    )
    true = rocelab.simulate(short.replace({f"nic.dcqcn.{k}": v for k, v in TRUTH.items()}))
    figures = read.predict(short, runs=30, **QUIET)
    low, _, high = figures.loc["fct_max_ns"]
    assert low < true.summary.fct_max_ns < high < 1.1 * low
    assert [*figures.loc["cnps"]] == [2, 2, 2]
    file.write_text(file.read_text().replace("version = 1", "version = 2"))
    with pytest.raises(InputError, match="version is 2"):
        rocelab.read_fit(file)


def test_a_wrong_fixed_knob_fails_the_fit(cli, tmp_path):
    wrong = {"nic.dcqcn.rpg_byte_reset": "16KB", "nic.dcqcn.rpg_ai_rate": "200Mbps"}
    trace_of(KICKED, wrong | {"nic.dcqcn.rate_to_set_on_first_cnp": "3G"}).to_csv(
        tmp_path / "t.csv"
    )
    KICKED.save(tmp_path / "s.toml")
    files = "--scenario", tmp_path / "s.toml", "--out", tmp_path / "fit.toml"
    options = "--free rate_to_set_on_first_cnp --effort 0.1 --workers 1 --json".split()
    outcome = cli("fit", tmp_path / "t.csv", *files, *options)
    assert (outcome.status, outcome.json["intervals"]) == (1, {})
    assert "does not follow the traces; in " in outcome.json["message"]
    assert "Fitting, round 1" in outcome.err
    assert not (tmp_path / "fit.toml").exists()


class Steady:
    parameters = {"share": (0.5, 0.05, 1.0)}  # noqa: RUF012

    class State:
        line: int

    def start(self, state, qp):
        state.line = qp.line

    def on_cnp(self, state, now):
        pass

    def rate(self, state, now):
        return int(state.line * self.share)


@pytest.mark.filterwarnings("ignore::rocelab.InputWarning")
def test_an_own_controller_is_fitted_alike_on_dask():
    changes = {"nic": {"controller": Steady}, "injected_cnps": None, "stop": "300us"}
    scenario = KICKED.replace(changes)
    trace = trace_of(scenario, {"nic.controller.share": 0.7})
    here = rocelab.fit(scenario, trace, "share", effort=0.05, **QUIET)
    assert here.values["share"] == pytest.approx(0.7, rel=0.05)
    with Client(processes=False, n_workers=1, protocol="inproc", dashboard_address=None) as client:
        there = rocelab.fit(scenario, trace, "share", effort=0.05, client=client, progress=False)
    assert (there.values, there.intervals) == (here.values, here.intervals)


def test_the_learner_finds_the_width_of_a_normal_posterior():
    random = np.random.default_rng(0)
    truths = np.r_[random.uniform(0, 1, 500), 0.5]
    readings = truths[:, None] + random.normal(0, 0.1, (501, 4))
    summaries = np.hstack([np.exp(3 * readings), random.normal(size=(501, 60))])
    draws = Learner(summaries).draws(truths[:-1, None], singly=True)
    assert draws.mean() == pytest.approx(readings[-1].mean(), abs=0.03)
    assert draws.std() == pytest.approx(0.1 / 4**0.5, rel=0.25)


@pytest.mark.parametrize("noise", [0.01, 0.1])
def test_the_noise_is_read_from_the_trace(noise):
    random = np.random.default_rng(0)
    goodput = random.normal(5, 5 * noise, 700)
    trace = pd.DataFrame({"time_us": 2.0 * np.arange(1, 701), "goodput_gbps": goodput})
    rows = measured(bed_of(trace)[0].signals[0], np.full((50, 700), 5e9, np.float32), random)
    assert np.median(rows.std(axis=1)) / 5e9 == pytest.approx(noise, rel=0.2)


def test_a_result_is_seen_as_its_own_run_is():
    incast = {"fabric.hosts": 3, "traffic": [rocelab.Incast(size="200KB")], "injected_cnps": None}
    ecn = {"switch.ecn": {"kmin": "20KB", "kmax": "20KB"}, "sampling.interval": "10us"}
    scenario = KICKED.replace(incast | ecn)
    bed, warnings = bed_of(rocelab.simulate(scenario), scenario)
    assert warnings == []
    quantities = {each.column.quantity for each in bed.signals}
    assert quantities == {"goodput_bps", "queue_bytes", "cnps", "marked_packets"}
    for signal, seen in zip(bed.signals, bed.run({}, testbed.Unknowns(), 1), strict=True):
        assert seen.any()
        # A result's last sample is taken when the run ends, which is off its grid.
        assert seen[:-1] == pytest.approx(signal.values[:-1], abs=1e-3 * signal.values.max())


def test_gaps_units_and_a_counter_that_wraps(trace):
    counts = (2**32 - 100 + 3 * np.arange(len(trace))) % 2**32
    other = pd.DataFrame(
        {"Time (ms)": trace["time_us"] / 1e3, "Goodput 0 [Mb/s]": trace["goodput0_gbps"] * 1e3}
    ).assign(np_cnp_sent=counts)
    other.iloc[50, 1] = np.nan
    bed, warnings = bed_of(other.drop(range(20, 30)))
    goodput, cnps = bed.signals
    assert goodput.values == pytest.approx(trace["goodput0_gbps"].drop([*range(20, 30), 50]) * 1e9)
    assert goodput.spans == pytest.approx(20e-6)
    assert cnps.values == pytest.approx(3 / 20e-6)
    assert warnings == ["trace, row 34: np_cnp_sent is taken to wrap at 32 bits"]
    assert bed.axes["clock_offset"].origin == pytest.approx(LATE_US / 1e6, abs=21e-6)


def test_a_marker_for_no_reading_and_a_lone_count_at_time_0_are_named(trace):
    spoilt = trace.assign(time_us=trace["time_us"] - trace["time_us"][0], cnps=np.nan)
    spoilt.loc[0, "cnps"], spoilt.loc[50, "goodput0_gbps"] = 7, -1
    bed, (marker, lone) = bed_of(spoilt)
    assert "row 50: goodput0_gbps is below 0" in marker
    assert "cnps has no sample after time 0" in lone
    assert len(bed.signals) == 1


def test_a_setting_of_uet_is_fitted_by_its_own_name():
    lone = rocelab.Scenario(
        fabric=rocelab.Star(hosts=2, speed="100G"),
        nic={"transport": "uet", "uet": {"nscc": {"max_window": 0.5}}},
        switch={"trimming": True},
        traffic=rocelab.Flow(src=0, dst=1, size="1MB"),
    )
    bounds = {"max_window": (0.2, 1), "fabric.delay": ("0.99us", "1.01us")}
    trace = rocelab.simulate(lone).rate_series[["time_ns", "flow", "goodput_bps"]]
    fit = rocelab.fit(lone, trace, list(bounds), bounds=bounds, effort=0.1, progress=False)
    assert fit.values["max_window"] == pytest.approx(0.5, rel=0.15)


def test_ranges_keep_to_the_model_and_a_knob_that_is_off_stays_off():
    marking = KICKED.replace({"switch.ecn": {"kmin": "50KB", "kmax": "80KB"}})
    ramp = marking.replace({"nic.dcqcn.rpg_byte_reset": 0})
    free = ["kmin", "dce_tcp_g", "rpg_byte_reset", "fabric.delay"]
    _, (kmin, gain, counter, delay) = knobs_of(
        [ramp, marking], free, {"dce_tcp_g": (900, None)}, []
    )
    assert (kmin.key, kmin.axis.high) == ("switch.ecn.kmin", 80e3)
    assert (gain.setting(0), gain.setting(1)) == (900, 1023)
    assert counter.off_in == (0,)
    assert delay.axis.low < 1e-6 < delay.axis.high


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"free": "rpg_time_rest"}, "did you mean 'rpg_time_reset'"),
        ({"free": "nic.cnp_dealy"}, "did you mean 'cnp_delay'"),
        ({"free": "clamp_tgt_rate"}, "it is not a number"),
        ({"free": "nic.hpcc.target"}, "not in use"),
        ({"free": "traffic.3.size"}, "there is no '3'"),
        ({"free": "sampling.interval"}, "the fit sets that itself"),
        ({"free": "nic.cnp_delay"}, "give it bounds"),
        ({"free": ["rpg_gd", "nic.dcqcn.rpg_gd"]}, "given twice"),
        ({"free": []}, "free has 0 names"),
        ({"bounds": {"rpg_gd": (10, 11)}}, "not among the free"),
        ({"bounds": {"rpg_time_reset": ("9us", "2us")}}, "must be finite and rise"),
        ({"bounds": {"rpg_time_reset": ("1s", "2s")}}, "rpg_time_reset is"),
        ({"effort": 0}, "effort is 0"),
        ({"restarts": 2}, "restarts has no effect"),
    ],
)
def test_bad_arguments(trace, options, complaint):
    with pytest.raises(InputError, match=complaint):
        rocelab.fit(KICKED, trace, **{"free": "rpg_time_reset"} | options)


@pytest.mark.parametrize(
    ("spoilt", "complaint"),
    [
        (lambda t: t.iloc[[0, 1, 3, 2, 4, 5]], "row 2: time runs backwards"),
        (lambda t: t.iloc[[0, 1, 1, 2, 3, 4]], "row 1: goodput0_gbps has a second sample"),
        (lambda t: t.rename(columns={"time_us": "time_ms"}), "check its unit of time"),
        (lambda t: t.assign(goodput0_gbps=5000), "check its unit and the speed"),
        (lambda t: t.rename(columns={"goodput0_gbps": "goodput0"}), "no recognisable unit"),
        (lambda t: t.assign(goodput4_gbps=1), "the model has 1 flows"),
        (lambda t: t.assign(cnps=(60_000 + t.index) * (t.index < 40)), "row 40: cnps falls"),
        (lambda t: t.assign(cnps=t.index - 9 * (t.index >= 10)), "row 10: cnps falls from 9 to 1"),
    ],
)
def test_bad_traces(trace, spoilt, complaint):
    with pytest.raises(InputError, match=complaint):
        rocelab.fit(KICKED, spoilt(trace), "rpg_time_reset")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--effort 2", "--effort needs --scenario"),
        ("--scenario s.toml --flows 3", "--flows has no effect with --scenario"),
        ("--scenario s.toml", "needs --free"),
        ("--scenario s.toml s.toml --free g", "2 files for 1 traces"),
    ],
)
def test_bad_options(cli, options, complaint):
    outcome = cli("fit", "t.csv", *options.split())
    assert (outcome.status, complaint in outcome.err) == (2, True)


def test_the_fluid_model_points_goodput_to_a_scenario(trace):
    with pytest.raises(InputError, match="goodput is fitted with a scenario"):
        rocelab.fit(rocelab.Bottleneck(), trace, "rai")


def test_a_failed_fit_of_the_fluid_model_has_no_interval():
    model = rocelab.Bottleneck(initial_rates=["40G", "10G"])
    course = model.replace(rai="90Mbps").solve("5ms").to_frame()[["time_s", "rate1_bps"]]
    with pytest.warns(InputWarning, match="did not converge"):
        found = rocelab.fit(model, course[::20], "rai", max_evaluations=1, restarts=0)
    assert found.intervals == {"rai": (0, np.inf)}
