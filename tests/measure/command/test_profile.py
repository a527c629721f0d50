"""`run --profile`. The stand-in engine lists three kernels, on a card of 2 TFLOP/s and 100 GB/s."""

import re
import subprocess

import numpy as np
import pytest


@pytest.fixture(autouse=True)
def card(program):
    program.environment.update(STAND_IN_TFLOPS="2", STAND_IN_GB_S="100")


def test_the_table_has_shares_limits_and_totals_by_kind(program, brief):
    program.run(f"--engine cudnn --profile {brief}")
    table = program.out[program.out.index("The kernels of one step") :]
    rows = [" ".join(line.split()) for line in table.splitlines()]
    assert rows[1:13] == [
        "# Kernel Provider µs Share Of limit Limit",
        "1 implicit_gemm cudnn 100.0 25.0% 50% arithmetic",
        r"conv1, relu\x1b[2J",
        "2 max_pool native 250.0 62.5% 20% memory",
        "pool",
        "3 gemm cudnn 50.0 12.5% 80% memory",
        "fc\ufffd",
        "",
        "Kind Kernels µs Share Of limit Limit",
        "pooling 1 250.0 62.5% 20% memory",
        "convolution 2 150.0 37.5% 60% both",
        "all 3 400.0 100.0% 35% both",
    ]
    ((speed,),) = program.stored("images_per_second")
    share, step = re.search(
        r"400.0 µs, which is (\d+)% of the timed step's ([\d,.]+)", " ".join(rows)
    ).groups()
    assert float(step.replace(",", "")) == pytest.approx(4e6 / speed, abs=0.06)
    assert int(share) == pytest.approx(100 * 400 / (4e6 / speed), abs=0.51)


def test_time_beside_other_kernels_is_taken_off_the_sum(program, brief):
    program.environment["STAND_IN_OVERLAP"] = "1"
    program.run(f"--engine cudnn --profile {brief}")
    ((speed,),) = program.stored("images_per_second")
    sentence = r"400.0 µs, or 370.0 µs where short ones run side by side, which is (\d+)%"
    share = re.search(sentence, " ".join(program.out.split())).group(1)
    assert int(share) == pytest.approx(100 * 370 / (4e6 / speed), abs=0.51)
    (run,) = program.records(f"--engine cudnn --profile --no-save {brief}")
    assert run["profile"][2]["overlapped_microseconds"] == pytest.approx(30)


def test_no_limit_is_guessed_without_the_cards_peak(program, brief):
    program.environment["STAND_IN_PEAK"] = "no cuBLAS"
    program.run(f"--engine cudnn --profile {brief}")
    assert "limits could not be measured" in program.out and "Of limit" not in program.out


def test_json_gives_each_run_its_own_profile_and_still_imports(program, brief, tmp_path):
    runs = program.records(f"--engine cudnn,fused --profile --no-save {brief}")
    assert [run["profile"][0]["provider"] for run in runs] == ["cudnn", "fused"]
    assert runs[0]["profile"][1] == {
        "kernel": "max_pool",
        "provider": "native",
        "nodes": ["pool"],
        "microseconds": pytest.approx(250),
        "flops": 1e3,
        "bytes": 5e6,
        "kind": "pooling",
        "overlapped_microseconds": 0,
    }
    (tmp_path / "runs.json").write_text(program.out)
    subprocess.run([program.path, "import", tmp_path / "runs.json"], env=program.environment, check=True)
    assert len(program.stored()) == 2
    assert "profile" not in program.records(f"--engine cudnn {brief}")[0]


def test_profiling_does_not_spoil_a_dump(program, brief, tmp_path):
    program.run(f"--engine cudnn --profile {brief} --dump", tmp_path)
    assert np.isfinite(np.load(tmp_path / "after" / "fc3.bias.npy")).all()


def test_a_profile_that_fails_keeps_the_result(program, brief):
    program.environment["STAND_IN_NO_PROFILE"] = "1"
    program.run(f"--engine cudnn --profile {brief}", status=1)
    assert "There is no profile. The timer broke." in program.err
    assert program.stored("score > 0") == [(1,)]


@pytest.mark.parametrize("flags", ["--engine cpu", "--soak 1", "--data-parallel"])
def test_what_has_no_profile_is_wrong_usage(program, flags):
    program.run(f"--profile {flags}", status=2)
    assert "--profile" in program.err and "Running" not in program.err
