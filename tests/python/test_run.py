import json
import os
import signal
import subprocess
import sys
import threading

import pytest

import rocelab

ENDLESS = rocelab.Scenario(
    fabric=rocelab.Star(hosts=2), traffic=rocelab.Flow(src=0, dst=1, size="500TB")
)


def test_every_example_completes(cli, examples):
    slow_on_packets = {"cluster512": "fluid", "alltoall": "auto"}
    for path in examples.glob("*.toml"):
        solver = slow_on_packets.get(path.stem, "packet")
        assert cli("run", path, "--solver", solver, "--json").json["status"] == "completed", path


def test_the_seed_decides_the_result(cli, examples):
    first, again, other = (
        cli("run", examples / "incast.toml", "--json", "--seed", seed).json for seed in (5, 5, 6)
    )
    assert first == again
    assert first["fct_mean_ns"] != other["fct_mean_ns"]


def test_a_failed_run_says_why_and_still_writes_its_files(cli, tmp_path):
    ENDLESS.replace({"fabric.loss": 1, "traffic.0.size": "1KB"}).save(tmp_path / "dark.toml")
    outcome = cli("run", tmp_path / "dark.toml", "--out", tmp_path / "out")
    assert outcome.status == 1
    assert "flow 0 from 0 to 1 failed, its retries exhausted" in outcome.out
    assert rocelab.read_result(tmp_path / "out").flows.fct_ns.isna().all()


def test_an_unusable_output_folder_is_refused_before_the_run(cli, write, tmp_path):
    ENDLESS.save(tmp_path / "endless.toml")
    outcome = cli("run", tmp_path / "endless.toml", "--out", write("file", ""), "--json")
    assert outcome.status == 2
    assert "cannot write to" in outcome.json["error"]


def test_a_run_releases_the_gil_and_stops_on_ctrl_c():
    # The timer's thread can send the signal only if it gets the GIL.
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        rocelab.simulate(ENDLESS)


def test_ctrl_c_at_the_command_line_reports_what_ran(tmp_path):
    ENDLESS.save(tmp_path / "endless.toml")
    program = (
        "import sys; from rocelab._cli import main, terminal; "
        "terminal.LOG_EVERY_SECONDS = 0.05; sys.exit(main())"
    )
    command = [sys.executable, "-c", program, "run", tmp_path / "endless.toml", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert b"delivered" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        summary = json.loads(process.communicate(timeout=60)[0])
    assert process.returncode == 1
    assert (summary["status"], summary["unfinished"][0]["status"]) == ("interrupted", "sending")


def test_a_plain_run_imports_no_heavy_library(examples):
    program = "import sys; from rocelab._cli import main; main(); print(*sys.modules)"
    command = [sys.executable, "-c", program, "run", examples / "incast.toml"]
    imported = set(subprocess.check_output(command, text=True).split())
    assert "rocelab" in imported
    assert not imported & {"numpy", "pandas", "matplotlib", "scipy", "jinja2", "rich", "loky"}
    assert "dataclasses" not in imported  # with what it imports, it is a tenth of start-up


def test_no_plots_saves_the_tables_without_the_heavy_libraries(cli, examples, tmp_path):
    (tmp_path / "plot.png").write_text("of an earlier result")
    arguments = ["run", str(examples / "incast.toml"), "--out", str(tmp_path), "--no-plots"]
    program = f"""
import sys
from rocelab._cli import main
sys.exit(main({arguments!r}) or "matplotlib" in sys.modules or "pandas" in sys.modules)"""
    subprocess.run([sys.executable, "-c", program], check=True, capture_output=True)
    assert {path.suffix for path in tmp_path.iterdir()} == {".csv", ".json"}
    fresh = rocelab.simulate(rocelab.load(examples / "incast.toml"))
    assert rocelab.read_result(tmp_path).flows.equals(fresh.flows)
    assert "--no-plots needs --out" in cli(*arguments[:2], "--no-plots").err
