import argparse

import pytest
from pytorch import original, programs
from pytorch.peer_cases import (
    Case,
    Entrant,
    distinct_models,
    engine_run_size,
    next_to_start,
    parse_entrants,
    with_engines,
    with_run_flags,
)
from pytorch.peer_report import Comparison, Timing, engine_timing, geometric_means, summary_table
from pytorch.workloads import TRAINING_WORKLOADS, WORKLOADS

CNN = Case("cnn", "fp32", 2048)


def test_a_case_has_defaults_and_takes_lists():
    assert {peer.case for peer in parse_entrants("cnn")} == {CNN}
    assert len(parse_entrants("cnn")) == 5
    assert parse_entrants("resnet50-imagenet:bf16,fp16::original") == [
        Entrant(Case("resnet50-imagenet", precision, 64), "original") for precision in ("bf16", "fp16")
    ]


@pytest.mark.parametrize(
    "text",
    [
        *("", "vgg", "cnn:fp8", "cnn:int8", "cnn::0", "cnn::-1", "cnn::x", "cnn:::fast", "cnn::::"),
        *("keras/vgg", "timm/", "missing.py/net", "timm/vgg@0", "timm/vgg@", "timm/vgg@1x2x3x4"),
    ],
)
def test_a_bad_case_is_a_usage_error(text):
    with pytest.raises(argparse.ArgumentTypeError):
        parse_entrants(text)


def test_a_model_has_a_source_a_size_and_a_task(tmp_path):
    (tmp_path / "Nets.py").touch()
    text = f"timm/resnet18,torchvision/alexnet@64-infer,{tmp_path}/Nets.py/Mine@1x28x30:fp32,bf16"
    entrants = parse_entrants(text, best_only=True)
    assert [(each.case.precision, each.case.batch, each.name) for each in entrants] == 3 * [
        ("fp32", 32, "compile-nchw"),
        ("bf16", 32, "compile-nhwc"),
    ]
    assert [(model.file_name, model.image_shape, model.infers) for model in distinct_models(entrants)] == [
        ("timm-resnet18.onnx", None, False),
        ("torchvision-alexnet-64-infer.onnx", (3, 64, 64), True),
        ("Nets-Mine-1x28x30.onnx", (1, 28, 30), False),
    ]


def test_int8_runs_on_the_engines_that_have_it_against_the_peer_in_fp16():
    entrants = with_engines(parse_entrants("cnn-infer:int8:8", best_only=True), ["cudnn", "fused"])
    assert [entrant.name for entrant in entrants] == ["compile-nhwc", "fused"]
    assert entrants[0].case.for_the_peer == Case("cnn-infer", "fp16", 8)
    assert "The peer runs in fp16" in Comparison(entrants[0].case, [Timing("compile-nhwc", 10)]).table()


def test_two_models_may_not_share_a_file(tmp_path):
    (tmp_path / "timm.py").touch()
    with pytest.raises(argparse.ArgumentTypeError, match="rename one"):
        distinct_models(parse_entrants(f"timm/net,{tmp_path}/timm.py/net"))


def test_long_compilations_start_first_beside_a_few_engines_and_nothing_runs_twice():
    named = parse_entrants("cnn,resnet50:bf16:1,2,3,4,5") + parse_entrants("cnn:bf16:1")
    waiting, running = with_engines(named, ["fused"]), []
    assert len(waiting) == 50
    for _ in range(8):
        running.append(next_to_start(waiting, running))
        waiting.remove(running[-1])
    assert [entrant.name for entrant in running] == 3 * ["compile-nhwc", "fused"] + 2 * ["compile-nhwc"]
    assert {entrant.case.workload for entrant in running if entrant.compiles} == {"resnet50"}


def test_a_case_gets_the_engines_that_it_names_or_else_those_that_have_its_precision():
    named = parse_entrants("cnn:::original,fused") + parse_entrants("resnet50:bf16::original")
    entrants = with_engines(named, ["cudnn", "fused", "cpu"])
    assert [(e.case.workload, e.name) for e in entrants if e.is_engine] == [
        ("cnn", "fused"),
        ("resnet50", "cudnn"),
        ("resnet50", "fused"),
    ]


@pytest.mark.parametrize("free", [None, 4000, 80000])
def test_an_engine_trains_whole_batches_of_a_data_set_that_outgrows_the_cache(free):
    images, epochs = engine_run_size(Entrant(CNN, "fused"), 12296, free).values()
    assert images % 2048 == 0
    assert 256 <= images * 12296 / 2**20 <= max(280, (free or 0) / 8)
    assert images * epochs == pytest.approx(25e6, rel=0.05)


@pytest.mark.parametrize("workload", TRAINING_WORKLOADS)
def test_every_workload_has_a_size_for_an_engines_run(workload):
    case = Case(workload, "bf16", WORKLOADS[workload].batch)
    images, epochs = engine_run_size(
        Entrant(case, "cudnn"), WORKLOADS[workload].bytes_per_image, 8000
    ).values()
    assert 256 <= images * WORKLOADS[workload].bytes_per_image / 2**20 <= 1000
    assert images * epochs >= 100 * case.batch


def test_inference_is_left_to_choose_its_epochs():
    entrants = with_engines(parse_entrants("resnet50-imagenet-infer:fp16:1:compile-nhwc"), ["cudnn", "fused"])
    assert [entrant.name for entrant in entrants] == ["compile-nhwc", "cudnn", "fused"]
    assert engine_run_size(entrants[1], 602120, 8000) == {"images": 446}


def test_an_images_bytes_include_its_labels():
    sizes = [WORKLOADS[name].bytes_per_image for name in ("cnn", "mobilenet-v2", "unet")]
    assert sizes == [12296, 602120, 1310720]


def test_ratios_are_to_the_fastest_peer():
    peers = [
        Timing("original", 1e6),
        Timing("graph-nchw", 2e6),
        Timing("compile-nhwc", failure="no compiler"),
    ]
    run = {
        "workload": "cnn",
        "images_per_second": 9e6,
        "timed_memory_mb": 1100,
        "size_mb": 1000,
        "status": "ok",
    }
    comparison = Comparison(CNN, peers, [engine_timing("fused", run)])
    fields = comparison.fields()
    assert fields["best_peer"] == "graph-nchw"
    assert fields["peers"][1]["step_microseconds"] == 1024
    assert (fields["engines"][0]["ratio"], fields["engines"][0]["working_memory_mb"]) == (4.5, 100)
    assert "4.50x" in comparison.table()
    assert "may be too high" in comparison.table()


def test_an_engines_working_memory_is_beyond_the_data_set_that_it_holds():
    run = {"images_per_second": 1, "timed_memory_mb": 1000, "images": 640, "size_mb": 800}
    assert engine_timing("fused", {**run, "workload": "unet"}).working_memory_mb == 200
    assert round(engine_timing("fused", {**run, "workload": "unet-infer"}).working_memory_mb) == 520


def test_an_engine_is_charged_for_one_batch_of_outputs():
    run = {
        "workload": "a.onnx",
        "images_per_second": 1,
        "timed_memory_mb": 1000,
        "images": 40,
        "size_mb": 800,
    }
    engine = engine_timing("fused", run)
    peer = Timing("original", 1, 30, details={"result_mb": 10})
    assert Comparison(Case("unet-infer", "fp16", 8), [peer], [engine]).memory_mb(engine) == 160
    assert Comparison(Case("unet", "fp16", 8), [peer], [engine]).memory_mb(engine) == 200


def test_the_summary_ends_with_the_geometric_mean_of_the_cases_that_ran():
    engines = [Timing("fused", 2e6, 7), Timing("fused", 8e6), Timing("fused", failure="refused")]
    comparisons = [Comparison(CNN, [Timing("original", 1e6, 30)], [engine]) for engine in engines]
    assert geometric_means(comparisons) == {"fused": pytest.approx(4)}
    assert summary_table(comparisons).splitlines() == [
        "                     peer, ms  MB  fused, ms  MB  ratio",
        "cnn fp32 batch 2048     2.048  30      1.024   7  2.00x",
        "cnn fp32 batch 2048     2.048  30      0.256      8.00x",
        "cnn fp32 batch 2048     2.048  30     failed",
        "cnn fp32 batch 2048: fused failed: refused",
        "fused: geometric mean 4.00x over 2 of 3 cases, worst 2.00x",
    ]


def test_there_is_no_ratio_without_a_peer():
    assert Comparison(CNN, [Timing("original", failure="x")]).ratio(Timing("fused", 1e6)) is None


@pytest.mark.parametrize(("free", "jobs"), [(None, 16), (80000, 16), (8000, 2), (100, 1)])
def test_free_memory_bounds_the_jobs(free, jobs):
    assert programs.jobs_that_fit(16, free, 4000) == jobs


def test_sizes_are_the_originals():
    assert original.image_count(8000, 0) == 682200
    assert original.image_count(8192, 0) == 698500
    assert original.image_count(None, 25_390_809_088) == 1445430


@pytest.mark.parametrize(
    ("name", "gibibytes", "title"),
    [
        ("NVIDIA GeForce RTX 2080 Ti", 10.76, "RTX 2080 Ti 11GB Driver 550"),
        ("NVIDIA L20", 44.5, "L20 48GB Driver 550"),
        ("NVIDIA H100 80GB HBM3", 79.2, "H100 80GB HBM3 Driver 550"),
    ],
)
def test_cards_are_titled_as_in_the_log(name, gibibytes, title):
    assert original.card_title(name, int(gibibytes * 2**30), "550.54.14") == title


def test_a_log_entry_has_the_originals_size_and_score():
    text = original.LogEntry("python 3.9", "Tesla M40 12GB Driver 470", 698500, seconds=53.574).text()
    assert text.endswith("- Image: 698500\n    - Size: 8190.88 MB\n    - Score: 13038")


@pytest.mark.parametrize(("flags", "expected"), [(None, ["take"]), (["shared_card"], ["take", "pause"])])
def test_an_engine_that_shared_the_card_runs_again_alone(monkeypatch, flags, expected):
    import peer

    calls = []
    runs = iter([{"flags": flags, "turn": 1}, {"flags": None, "turn": 2}])
    monkeypatch.setattr(peer.programs, "run_cnnbench", lambda *_: next(runs))

    class Card:
        def take(self):
            calls.append("take")

        def pause_others(self):
            calls.append("pause")

    assert peer.run_undisturbed(Card(), "cnnbench", [])["turn"] == len(expected)
    assert calls == expected


def test_the_users_length_and_size_replace_the_scripts():
    ours = {"batch": 8, "images": 64, "epochs": 2}
    assert with_run_flags(ours, ["--seconds", "1"]) == ["--batch=8", "--images=64", "--seconds", "1"]
    assert with_run_flags(ours, ["--size=300"]) == ["--batch=8", "--epochs=2", "--size=300"]
    assert len(with_run_flags(ours, ["--note", "epochs"])) == 5
