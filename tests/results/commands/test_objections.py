"""Records that are not believed."""

import socket
import sqlite3

import pytest


@pytest.mark.parametrize(
    "case, reason",
    [
        ("beyond-peak.json", "far beyond what its card can do"),
        ("score-disagrees.json", "not what its images/s give"),
        ("check-failed.json", "failed its check"),
        ("typed.csv", "far beyond what its card can do"),
    ],
)
def test_cases_get_no_rank_and_say_why(cnnbench, case, reason):
    cnnbench("import", cnnbench.cases / "records" / case)
    cnnbench.add("Tesla M40", 5, engine="fused", engine_revision=3)
    sound, row = cnnbench.rows("export")
    assert (sound["rank"], row["rank"], row["status"], row["checked"]) == ("1", "", "flagged", "false")
    assert reason in row["no_rank_reason"]
    show = ["show", cnnbench.runs()[0]["id"]]
    for command in (["compare", row["card"]], ["list"], ["export", "--format", "markdown"], show):
        assert reason in cnnbench.prose(*command)
    assert reason in cnnbench("export", "--format", "html").stdout


def test_an_unchecked_run_ranks_and_says_so(cnnbench):
    cnnbench("import", cnnbench.cases / "records" / "unchecked.json")
    assert [(row["rank"], row["checked"]) for row in cnnbench.rows("export")] == [("1", "false")]
    assert "1 run · unchecked" in cnnbench.prose("compare", "--no-published")


@pytest.mark.parametrize(
    "fields",
    [
        {"images_processed": 1000, "seconds": 2},
        {"images_processed": 1000, "seconds": 1, "images": 10, "epochs": 10},
        {"seconds": 0},
        {"failure": "wrong"},
        {"flags": ["throttled"]},
        {"task": "infer"},
        {"vram_mb": 24576, "size_mb": 50000},
        {"latency_ms": 3, "latency_p99_ms": 2},
        {"int8_percent": 140},
        {"images_per_second": 1000, "power_w": 100, "images_per_joule": 100},
        {"precision": "bf16", "compute_capability": "5.2"},
        {"workload": "cnn-infer", "precision": "int8", "compute_capability": "6.0"},
    ],
)
def test_each_contradiction_is_caught_but_no_missing_field(cnnbench, fields):
    run = {"card": "Unlisted 9000", "score": 100}
    last = list(fields)[-1]
    cnnbench.store([{**run, **fields}, {**run, **fields, last: None}])
    rows = cnnbench.rows("export")
    assert [(row["rank"], "contradictory" in row["flags"]) for row in rows] == [("1", False), ("", True)]


def test_inference_is_held_to_the_memory_that_it_used_and_not_to_its_size(cnnbench):
    run = {"card": "Unlisted 9000", "score": 100, "workload": "unet-infer", "vram_mb": 8192, "size_mb": 10000}
    cnnbench.store([{**run, "peak_memory_mb": peak} for peak in (7000, 10000)])
    rows = cnnbench.rows("export")
    assert [(row["rank"], "contradictory" in row["flags"]) for row in rows] == [("1", False), ("", True)]


@pytest.mark.parametrize(
    "card, fields, fast, too_fast",
    [
        ("Tesla M40", {}, 1e5, 1e6),
        ("Tesla M40", {"gpus": 8}, 1e6, 1e7),
        ("RTX 3090", {"precision": "fp16"}, 5e6, 5e7),
        ("Unlisted 9000", {}, 1e7, 1e8),
        ("Unlisted 9000", {"sm_count": 10, "max_sm_clock_mhz": 1000}, 1e5, 1e6),
        ("Unlisted 9000", {"peak_tflops": 2}, 1e5, 1e6),
        ("RTX 3090", {"workload": "resnet50-imagenet"}, 1e4, 1e5),
        ("RTX 3090", {"workload": "resnet50-imagenet-infer"}, 1e5, 1e6),
        ("P104-100", {"workload": "resnet50-imagenet-infer", "precision": "int8"}, 8e4, 2e5),
        ("RTX 3090", {"workload": "resnet50-imagenet-infer", "precision": "int8"}, 1e6, 2e6),
    ],
)
def test_a_speed_beyond_the_card_gets_a_row_of_its_own(cnnbench, card, fields, fast, too_fast):
    cnnbench.add(card, fast, too_fast, engine="fused", **fields)
    assert [(row["rank"], float(row["score"])) for row in cnnbench.rows("export")] == [
        ("1", fast),
        ("", too_fast),
    ]


def test_int8_is_a_series_of_its_own_and_keeps_its_share_wherever_it_goes(cnnbench):
    run = {"workload": "resnet50-imagenet-infer", "engine": "fused", "host": socket.gethostname()}
    cnnbench.add("RTX 3090", 5e4, precision="fp16", **run)
    cnnbench.add("RTX 3090", 1e5, precision="int8", int8_percent=99.5, **run)
    assert {(row["precision"], row["rank"]) for row in cnnbench.rows("export")} == {
        ("fp16", "1"),
        ("int8", "1"),
    }
    assert [row["int8_percent"] for row in cnnbench.rows("export", "--runs", "--precision", "int8")] == [
        "99.5"
    ]
    assert "int8" in cnnbench("share").stdout
    assert "285 TOP/s" in cnnbench("export", "--format", "html").stdout.replace("\\/", "/")


def test_nothing_trains_in_int8(cnnbench):
    cnnbench.add("RTX 3090", 100, precision="int8")
    assert "inference only" in cnnbench.rows("export")[0]["no_rank_reason"]


def test_a_row_that_is_already_stored_is_held_to_the_same_rules(cnnbench):
    cnnbench.add("RTX 3090", 100, images_per_second=1000)
    with sqlite3.connect(cnnbench.db) as database:
        database.execute("UPDATE runs SET score = 700")
    assert cnnbench.rows("export")[0]["rank"] == ""
    assert cnnbench.runs()[0]["status"] == "ok"


def test_no_published_result_meets_an_objection(cnnbench):
    text = cnnbench("export").stdout
    assert "contradictory" not in text and "beyond_card" not in text and text.count("\n") > 100
