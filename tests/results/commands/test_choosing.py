"""What a buyer asks: the summary, value for power and money, and where their own card stands."""

import json
import socket

import pytest

HERE = socket.gethostname()


def picked(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


@pytest.fixture
def market(cnnbench):
    runs = [("RTX 3090", 100, "fp32"), ("RTX 3090", 200, "fp16"), ("RTX 4090", 200, "fp32")]
    runs += [
        ("RTX 4090", 1600, "fp16"),
        ("RTX 4090", 9, "bf16"),
        ("Tesla M40", 25, "fp32"),
        ("A10", 1, "tf32"),
    ]
    efficiency = {"RTX 3090": 3, "RTX 4090": 2}
    cnnbench.store(
        [
            {"card": card, "score": score, "precision": kind, "images_per_joule": efficiency.get(card)}
            for card, score, kind in runs
        ]
    )
    return cnnbench


def test_the_summary_is_a_geometric_mean_over_the_series_that_most_cards_share(market):
    def summary(*cards):
        rows = json.loads(market("compare", *cards, "--no-published", "--summary", "--format", "json").stdout)
        return picked(rows["rows"], "card", "ratio", "ratio_low", "ratio_high", "series")

    assert summary("3090", "4090") == [("RTX 4090", pytest.approx(4), 2, 8, 2), ("RTX 3090", 1, 1, 1, 2)]
    assert summary("3090", "4090", "M40", "A10") == [
        ("RTX 4090", 2, 2, 2, 1),
        ("RTX 3090", 1, 1, 1, 1),
        ("Tesla M40", 0.25, 0.25, 0.25, 1),
        ("A10", None, None, None, 0),
    ]
    arguments = ["compare", "3090", "4090", "M40", "A10", "--no-published"]
    for style in ("table", "markdown"):
        assert market(*arguments, "--format", style).stdout.endswith(
            market(*arguments, "--format", style, "--summary").stdout
        )
    assert "Summary" not in market(*arguments, "--precision", "fp32").stdout
    assert market.rows("compare", "--summary", "--baseline", "M40")[0]["ratio"] == "8"


def test_per_watt_ranks_by_measured_energy_alone(market):
    rows = market.rows("compare", "4090", "3090", "M40", "--per", "watt", "--precision", "fp32")
    assert picked(rows, "card", "rank", "ratio", "no_rank_reason") == [
        ("RTX 3090", "1", "1.5", ""),
        ("RTX 4090", "2", "1", ""),
        ("Tesla M40", "", "", "Its power was not recorded."),
    ]


def test_per_watt_says_once_that_no_result_has_a_power_reading(market):
    arguments = ["compare", "M40", "--per", "watt"]
    assert market.prose(*arguments).startswith("None of these results has a power reading")
    assert "no power" in market.prose(*arguments, "--all")


def test_launch_prices_are_labelled_and_never_mixed_with_given_ones(market):
    arguments = ["compare", "3090", "4090", "M40", "--per", "price", "--precision", "fp32"]
    assert ("RTX 3090", "1499", "launch") in picked(market.rows(*arguments), "card", "price", "price_kind")
    assert "launch price 1,499 USD" in market.prose(*arguments, "--no-published")
    rows = market.rows(*arguments, "--price", "3090=800", "--price", "M40=50")
    assert picked(rows, "card", "rank", "price", "score_per_price", "ratio") == [
        ("Tesla M40", "1", "50", "0.5", "4"),
        ("RTX 3090", "2", "800", "0.125", "1"),
        ("RTX 4090", "", "", "", ""),
    ]


@pytest.mark.parametrize(
    "amount, price", [("$1,599", "1599"), ("1.299,50 €", "1299.5"), ("0.35/h", "0.35"), ("¥ 9000", "9000")]
)
def test_a_price_may_be_in_any_currency_or_a_rent(market, amount, price):
    assert {row["price"] for row in market.rows("export", "4090", "--price", f"rtx 4090={amount}")} == {price}


def test_the_most_exact_name_sets_the_price_and_several_cards_cost_more(cnnbench):
    cnnbench.store([{"card": "P104-100 8GB", "score": 3}, {"card": "P104-100 4GB", "score": 2}])
    cnnbench.add("P104-100 4GB", 1, gpus=2)
    rows = cnnbench.rows("export", "--price", "P104 8GB=50", "--price", "P104=30")
    assert [row["price"] for row in rows] == ["50", "30", "60"]


@pytest.mark.parametrize(
    "prices", ["3090", "=5", "3090=0", "3090=-5", "3090=cheap", "3090=1.599", "3090=700 4090=0.4/h"]
)
def test_a_price_that_cannot_be_read_is_wrong_usage(market, prices):
    assert "--price" in market("compare", *(f"--price={each}" for each in prices.split()), status=2).stderr


def test_yours_is_each_card_of_this_machine_with_its_own_score(cnnbench):
    for host, uuid, score in [(HERE, "a", 90), (HERE, "b", 110), ("far", "c", 100), ("far", "d", 500)]:
        cnnbench.add("RTX 3090", score, host=host, gpu_uuid=uuid)
    cnnbench.add("Tesla M40", 10, host=HERE, gpu_uuid="e")
    assert picked(cnnbench.rows("compare"), "score", "yours", "place", "place_of") == [
        ("300", "false", "", ""),
        ("110", "true", "2", "4"),
        ("90", "true", "4", "4"),
        ("10", "true", "1", "1"),
    ]
    text = cnnbench("compare", "3090", "--no-published").stdout
    assert text.count("◀ yours") == 3 and "2nd of 4 cards of its model" in text
    assert len(cnnbench.rows("compare", "3090")) == 3


def test_another_power_limit_gets_a_row_that_says_so(cnnbench):
    cnnbench("import", cnnbench.cases / "records" / "power-cap-row.json")
    assert picked(cnnbench.rows("export"), "score", "power_limit_w", "set_apart") == [
        ("501000", "350", ""),
        ("380760", "200", "power limit 200 W (stock 350 W)"),
    ]
    assert [row["ratio"] for row in cnnbench.rows("compare", "3090")] == ["1", "0.76"]
    for command in (["compare", "3090"], ["export", "--format", "markdown"]):
        assert "power limit 200 W" in cnnbench.prose(*command)


def test_an_unrecorded_ecc_mode_joins_the_only_one(cnnbench):
    cnnbench.add("Tesla M40", 10)
    cnnbench.add("Tesla M40", 12, ecc_enabled=False)
    assert picked(cnnbench.rows("export"), "runs", "set_apart") == [("2", "")]
    cnnbench.add("Tesla M40", 9, ecc_enabled=True)
    assert [row["set_apart"] for row in cnnbench.rows("export")] == ["ECC off", "", "ECC on"]


@pytest.mark.parametrize("style", ["table", "markdown"])
@pytest.mark.parametrize(
    "field, same, other, note",
    [
        ("batch", (256, 256), 512, "batches differ"),
        (
            "kernel_path",
            ("cuBLAS 5, graph API 9", "cuBLAS 6, graph API 8"),
            "portable",
            "different kernel paths",
        ),
    ],
)
def test_it_says_when_rows_did_not_do_the_same(cnnbench, style, field, same, other, note):
    for card, value in zip(("RTX 3090", "RTX 4090", "Tesla M40"), (*same, other)):
        cnnbench.add(card, 100, engine="gpu-insights-ver1", **{field: value})
    arguments = ["compare", "--no-published", "--format", style, "3090"]
    assert note not in cnnbench.prose(*arguments, "4090")
    text = cnnbench.prose(*arguments, "M40")
    assert note in text and str(other) in text


@pytest.mark.parametrize("cards", [("RTX 3090", "Tesla M40"), ("Tesla M40", "RTX 3090")])
def test_the_summary_and_the_tables_go_by_the_same_card_of_this_machine(cnnbench, cards):
    for number, card in enumerate(cards):
        cnnbench.add(card, 1000 + 500 * number, host=socket.gethostname(), gpu_uuid=f"GPU-{number}")
    for rows in cnnbench.rows("compare"), cnnbench.rows("compare", "--summary"):
        assert [row["card"] for row in rows if float(row["ratio"]) == 1] == [cards[1]]


def test_a_summary_that_lacks_a_card_says_why(market):
    summary = ["compare", "--no-published", "--summary"]
    assert "power was not recorded" in market.prose(*summary, "M40", "3090", "--per", "watt")
    assert (
        "power was not recorded" in market(*summary, "--precision", "tf32", "--per", "watt", status=1).stderr
    )
    assert "M40 has no score" in market(*summary, "3090", "M40", "--precision", "fp16").stderr
    assert "relative to the RTX 3090" in market.prose(*summary, "M40", "3090", "--precision", "fp16")


@pytest.mark.parametrize("filters", [[], ["--precision", "fp32"], ["--precision", "fp16"]])
def test_a_cards_name_in_the_summary_is_the_same_under_any_filter(cnnbench, filters):
    cnnbench.add("rtx2080ti 11GB", 1, imported_from="table")
    cnnbench.add("NVIDIA GeForce RTX 2080 Ti", 2, precision="fp16", vram_mb=11264)
    (row,) = cnnbench.rows("compare", "--summary", *filters)
    assert row["card"] == "NVIDIA GeForce RTX 2080 Ti"
    assert cnnbench("compare", "--summary", "--no-published", *filters).stdout.count("RTX 2080 Ti 11GB") == 2
    assert (
        '"name":"RTX 2080 Ti 11GB"' in cnnbench("export", "--format=html", "--no-published", *filters).stdout
    )


def test_an_onnx_files_name_selects_its_runs(cnnbench):
    ours = ["my@net@00000001", "my@net@00000001-infer", "my@net@00000002-infer"]
    cnnbench.store([{"card": "A10", "score": 1, "workload": name} for name in [*ours, "net@00000001", "cnn"]])
    for command in "compare", "export", "list":
        rows = cnnbench.rows(command, "--workload", "models/My@Net.onnx")
        assert sorted(row["workload"] for row in rows) == ours
    rows = cnnbench.rows("export", "--workload", "my@net.onnx", "--task", "train")
    assert [row["workload"] for row in rows] == ours[:1]


def test_rows_that_only_an_unknown_batch_parts_say_so(cnnbench):
    for batch in 256, None:
        cnnbench.add("RTX 3090", 100, engine="gpu-insights-ver1", batch=batch)
    shown = cnnbench.prose("compare", "3090", "--no-published")
    assert "batch 256" in shown and "batch unknown" in shown and "batches differ" not in shown
