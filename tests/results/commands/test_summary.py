# ruff: noqa: RUF001
"""One ranking rests on one set of series, or on the overall score, and a comparison ends with its answer."""

import json
import socket

import pytest

HERE = socket.gethostname()
BASKET = {"resnet50-imagenet": 32, "mobilenet-v2": 32, "convnext-tiny": 16, "unet": 8}
BASKET.update(
    {"resnet50-imagenet-infer": 64, "mobilenet-v2-infer": 64, "convnext-tiny-infer": 64, "unet-infer": 16}
)


def basket(card, speed, precision="fp16", **fields):
    """Inference is four times as fast as training, so the overall score is twice `speed`."""
    common = {"card": card, "engine": "cudnn", "engine_revision": 2, "precision": precision, **fields}
    speeds = {name: speed * (4 if name.endswith("-infer") else 1) for name in BASKET}
    return [
        {"workload": name, "batch": BASKET[name], "images_per_second": value, "score": 10 * value, **common}
        for name, value in speeds.items()
    ]


def summary(cnnbench, *arguments, command="compare"):
    return json.loads(cnnbench(command, *arguments, "--summary", "--format", "json").stdout)["rows"]


def ratios(rows):
    return [(row["card"], row["ratio"] and round(row["ratio"], 3)) for row in rows]


def scores(cnnbench, engine, precision, **cards):
    fields = {"engine": engine, "precision": precision, "workload": "other", "engine_revision": None}
    cnnbench.store([{"card": card, "score": score, **fields} for card, score in cards.items()])


def test_every_ranked_card_rests_on_the_same_number_of_series(cnnbench):
    for cards in ["3090", "H100", "H200"], ["3090", "4090", "M40", "P104"], []:
        assert len({row["series"] for row in summary(cnnbench, *cards) if row["ratio"]}) == 1


def test_a_tie_goes_to_more_series_and_then_to_the_newer_protocol(cnnbench):
    scores(cnnbench, "gpu-insights-ver1", "fp32", A10=100, L4=200)
    scores(cnnbench, "gpu-insights-ver2", "fp32", A10=100, T4=50)
    cards = ["A10", "L4", "T4", "--no-published"]
    assert ratios(summary(cnnbench, *cards)) == [("A10", 1), ("T4", 0.5), ("L4", None)]
    scores(cnnbench, "gpu-insights-ver1", "fp16", A10=100, L4=200)
    assert ratios(summary(cnnbench, *cards)) == [("L4", 2), ("A10", 1), ("T4", None)]


def test_benchmark_cnn_counts_only_when_nothing_else_is_shared(cnnbench):
    scores(cnnbench, "benchmark_cnn", "fp32", A10=100, L4=90, T4=50)
    scores(cnnbench, "gpu-insights-ver1", "fp32", A10=100, L4=200)
    assert ratios(summary(cnnbench, "A10", "L4", "--no-published")) == [("L4", 2), ("A10", 1)]
    assert ratios(summary(cnnbench, "A10", "L4", "T4", "--no-published"))[1] == ("L4", 0.9)


def test_a_card_that_is_left_out_gets_its_command(cnnbench):
    text = cnnbench.prose("compare", "3090", "4090", "Quadro P400", "--task", "infer")
    assert "Not ranked: Quadro P400." in text and "cnnbench run --engine timm" in text
    assert "The RTX 4090 24GB is the fastest, at 1.35× the RTX 3090 24GB." in text
    assert "Did you mean" in cnnbench("compare", "3090", "4091", status=1).stderr


def test_a_baseline_that_shares_nothing_claims_no_ratio_and_names_one_way_to_compare(cnnbench):
    imported = {"engine": "gpu-insights-ver2", "engine_revision": None, "checked": None}
    cnnbench.store([*basket("A10", 500), {"card": "A10", "score": 100, **imported}])
    scores(cnnbench, "timm", "fp16", L4=100)
    text = cnnbench.prose("compare", "A10", "L4", "--no-published")
    assert "Only the baseline is ranked, on 9 series" in text and "Every ratio" not in text
    assert "Some of these scores are unchecked." in text
    assert text.count("To get a score") == 1 and "cnnbench score" in text


def test_yours_marks_only_your_figures(cnnbench):
    cnnbench.bring("answers/slow-3090.json")
    assert [row["yours"] for row in summary(cnnbench, "3090", "4090")] == [False, False]
    cnnbench.bring("answers/other-3090-post.txt")
    assert cnnbench.prose("compare").endswith("Yours is 0.30× the other RTX 3090 24GB.")


def test_published_results_do_not_move_the_ratios_of_your_own(cnnbench):
    cnnbench.add("RTX 3090", 100, vram_mb=24576)
    cnnbench.add("RTX 4090", 300, vram_mb=24576)
    assert [row["ratio"] for row in summary(cnnbench, "3090", "4090")] == [pytest.approx(3), 1]


def test_overall_scores_lead_when_all_have_one_and_stand_beside_otherwise(cnnbench):
    cnnbench.store(basket("RTX 3090", 500) + basket("Tesla M40", 50, "fp32"))
    cnnbench.store(basket("RTX 4090", 900)[1:])
    rows = summary(cnnbench, "M40", "3090", "--no-published")
    assert [(row["ratio"], row["overall"], row["training"], row["inference"]) for row in rows] == [
        pytest.approx((10, 1000, 500, 2000)),
        pytest.approx((1, 100, 50, 200)),
    ]
    assert [row["overall_precision"] for row in rows] == ["fp16", "fp32"]
    rows = summary(cnnbench, "3090", "4090", "--no-published")
    assert [(row["series"], row["overall"]) for row in rows] == [(7, None), (7, pytest.approx(1000))]


@pytest.mark.parametrize("other", [{"engine_revision": 3}, {"precision": "bf16"}])
def test_overall_scores_rank_only_within_a_revision_and_the_usual_precision(cnnbench, other):
    cnnbench.store(basket("RTX 3090", 500) + basket("RTX 4090", 900, **other))
    assert [row["ratio"] for row in summary(cnnbench, "3090", "4090", "--no-published")] == [1, None]


@pytest.mark.parametrize(
    "odd", [{"engine_revision": 3}, {"status": "flagged"}, {"driver": "560"}, {"batch": 7}]
)
def test_all_eight_runs_must_belong_together(cnnbench, odd):
    runs = basket("RTX 3090", 500)
    runs[3].update(odd)
    cnnbench.store(runs)
    assert summary(cnnbench, "--no-published")[0]["overall"] is None


def test_overall_scores_lead_the_leaderboard_and_a_post(cnnbench):
    cnnbench.store(
        basket("RTX 3090", 500, host=HERE, images_per_joule=4) + basket("RTX 4090", 900, images_per_joule=6)
    )
    markdown = cnnbench("export", "--no-published", "--format", "markdown").stdout
    assert "| 1 | RTX 4090 | 1,800 | 900 | 3,600 | fp16 | 6.00 |" in markdown.split("## ")[1]
    cnnbench("import", cnnbench.write("board.md", markdown), "--db", "other.db")
    assert len(cnnbench.runs("--db", "other.db")) == 16
    assert "Overall score 1,000 in fp16: training 500, inference 2,000" in cnnbench("share").stdout
    energy = ["3090", "4090", "--no-published", "--per", "watt"]
    assert ratios(summary(cnnbench, *energy, command="export")) == [("RTX 4090", 1.5), ("RTX 3090", 1)]
    assert (
        "| RTX 4090 | 1,800 fp16 | 6.00 | 1.50× |"
        in cnnbench("export", *energy, "--summary", "--format", "markdown").stdout
    )
    text = cnnbench("compare", "--no-published").stdout
    assert "Summary: overall score" in text and len(text.splitlines()) <= 45


def test_your_overall_score_meets_those_in_another_precision_and_fits_a_screen(cnnbench):
    cnnbench.store(
        basket("RTX 3090", 500, host=HERE) + basket("Tesla M40", 50, "fp32") + basket("RTX 4090", 900)
    )
    assert ratios(summary(cnnbench, "--no-published")) == [
        ("RTX 4090", 1.8),
        ("RTX 3090", 1),
        ("Tesla M40", 0.1),
    ]
    assert len(cnnbench("compare", "3090", "4090", "M40", "P104").stdout.splitlines()) <= 45


def test_four_cards_fit_a_screen_and_a_flag_shows_everything(cnnbench):
    cards = ["compare", "3090", "4090", "M40", "P104"]
    lines = cnnbench(*cards).stdout.splitlines()
    assert len(lines) <= 45 and max(map(len, lines)) <= 80 and "is the fastest" in lines[-1]
    whole = cnnbench(*cards, "--all").stdout
    assert "gpu-insights-ver2" in whole and "Every row: " in whole
    assert "gpu-insights-ver2" in cnnbench(*cards, "--format", "csv").stdout


def test_cards_that_share_no_series_are_told_so_on_one_screen(cnnbench):
    for batch in range(1, 7):
        cnnbench.add("A10", 5, batch=batch)
        cnnbench.add("L4", 7, batch=100 + batch)
    cards = ["compare", "A10", "L4", "--no-published"]
    assert len(cnnbench(*cards).stdout.splitlines()) <= 45
    text = cnnbench.prose(*cards)
    assert "cnnbench run --workload cnn" in text and "cannot be compared yet" in text
    assert cnnbench(*cards, "--all").stdout.count("No score in this series") == 12


def test_a_files_tables_have_speed_latency_and_input_size_with_batches_in_order(cnnbench):
    file = {"workload": "net@0000abcd-infer", "input_size": "3x640x640", "host": HERE}
    for batch in 8, 32, 1:
        cnnbench.add("RTX 3090", 1000 * batch, batch=batch, latency_ms=2.5, **file)
    text = cnnbench.prose("compare", "--workload", "net.onnx")
    places = [text.index(f"batch {batch} · input 3x640x640") for batch in (1, 8, 32)]
    assert places == sorted(places) and "images/s latency" in text and "3,200 2.50 ms" in text
