# ruff: noqa: RUF001
"""The importer's rules: what changes a score's meaning is used or refused, and the rest is said."""

import re
import shutil

import pytest


def described(cnnbench, fields):
    def text(value):
        return f"{value:g}" if isinstance(value, float) else str(value)

    return [" | ".join(text(run[field]) for field in fields.split()) for run in cnnbench.runs()]


def bring(cnnbench, file):
    """A sample's name, or a file's text."""
    if "\n" in file:
        return cnnbench.write("typed.txt", file)
    shutil.copy(cnnbench.samples / "tables" / file, cnnbench.folder)
    return file


# The file, the fields to look at, their values in each run, and part of a note.
READ = [
    ("headings.md", "workload score", ["resnet50 | 500", "resnet50 | 800", "alexnet | 9000"], "say workload"),
    ("log-fp16.md", "workload precision score images_per_second", ["resnet50 | fp16 | 2105 | None"], "fp16"),
    ("tool-a.csv", "source score", ["tool-a.csv | 5000", "tool-a.csv | 7000"], "ranked apart"),
    ("tool-b.csv", "source score", ["tool-b.csv | 25", "tool-b.csv | 9000"], "ranked apart"),
    ("totals.csv", "card", ["RTX 3090", "RTX 4090"], "Line 8: left out a summary"),
    ("gpu-model.csv", "card workload", ["RTX 3090 | None", "RTX 4090 | None"], 'columns "GPU"'),
    ("num-gpu.csv", "gpus score", ["1 | 1000", "8 | 7400"], ""),
    ("smi-memory.csv", "vram_mb power_limit_w", ["12288 | 170", "8192 | 170"], ""),
    ("smi-na-driver.csv", "card driver", ["NVIDIA GB10 | None"], ""),
    ("html-break.md", "card", ["RTX 3090 24GB", "RTX 3090 24GB"], ""),
    ("insights-bf16.json", "precision score", ["fp32 | 20000", "bf16 | 44000"], ""),
    ("insights-payload.txt", "precision score", ["fp32 | 20000", "bf16 | 44000"], ""),
    ("cp1251.csv", "score", ["44749"], 'Assumed the encoding WINDOWS-1251, which gives "тихая"'),
    ("memory-type.csv", "vram_mb", ["11264", "16384"], ""),
    ("foreign-status.csv", "status", ["ok"], ""),
    ("zero-score.csv", "card", ["RTX 3090"], 'Line 2: left out "RTX 4090"'),
    ("suffix-k.csv", "score", ["44700", "1200"], ""),
    ("merged-cell.csv", "card driver", ["RTX 3090 | 535", "RTX 3090 | 550"], "row above"),
    ("log-extra.md", "card score", ["RTX 3060 12GB | 21050"], 'left out "Time: 34 s"'),
    (
        "precision-columns.md",
        "precision score",
        ["fp32 | 16000", "fp16 | 28000", "fp32 | 24000", "fp16 | 44000"],
        "",
    ),
    ("throughput-only.csv", "images_per_second score", ["510 | 5100", "720 | 7200"], ""),
    ("GPU,Network,Score\nT4,cnn,447490 img/s\n", "images_per_second score", ["447490 | 44749"], ""),
    ("GPU,ResNet-50 FP16 (img/s)\nT4,300\n", "workload precision score", ["resnet50 | fp16 | 3000"], ""),
    ("GPU,1 GPU,2 GPUs\nT4,10,19\n", "gpus score", ["1 | 10", "2 | 19"], ""),
    ("GPU,# of GPUs,Score\nT4,4x,10\n", "gpus", ["4"], ""),
    ("GPU,Mode,Score\nT4,FP16,25\nT4,fp32,10\n", "precision", ["fp16", "fp32"], ""),
    ("VGG-16 results\nGPU,Score\nT4,5\nU-Net,\nT4,6\n", "workload", ["vgg16", "unet"], ""),
    ("Model,Name,Score\nMobileNetV2,T4,5\n", "workload card", ["mobilenet-v2 | T4"], ""),
    (
        "# ResNet-50\n## Inference, 2 GPUs\n|GPU|Score|\n|T4|5|\n## BF16\n|GPU|Score|\n|T4|6|\n",
        "workload gpus precision",
        ["resnet50-infer | 2 | None", "resnet50 | 1 | bf16"],
        "",
    ),
    (
        "## Small\n|GPU|Score|\n|T4|5|\n\n**Big**\n|GPU|Score|\n|T4|6|\n",
        "source",
        ["typed.txt: Small", "typed.txt: Big"],
        "",
    ),
    ("```\nrun resnet50 fp16\n```\nM40 12GB\nScore: 5\n", "workload precision", ["cnn | fp32"], ""),
    ("Zotac RTX 3070 AMP\nRemark: no FP16 yet\nScore: 5\n", "precision", ["fp32"], 'left out "Remark'),
    ("M40 12GB\nPrecision: FP16\nGPUs: 2\nScore: 5\n", "precision gpus", ["fp16 | 2"], ""),
    ("|GPU|FP16|\n|-|-|\n|M40|no|\n\nM40 12GB\nScore: 5\n", "precision score", ["fp32 | 5"], ""),
    ("GPU,Score\nT4,#DIV/0!\nM40,Err:502\nL4,5 ± 0.2\nA2,1.5k (+/- 3%)\n", "score", ["5", "1500"], '"T4"'),
    ("GPU,Score,Batch\nT4,5,auto\nT4,6,2.5\n", "batch", ["None", "None"], 'left out "auto" under "Batch"'),
    ("GPU,Score,Date,VRAM\nT4,5,soon,lots\n", "date vram_mb", ["None | None"], '"lots"'),
    ("GPU,Score,Images\nT4,5,-3\nTotal (2 cards),9,\nStd Dev,1,\n", "card images", ["T4 | None"], "negative"),
    ("GPU,FP32,FP16\nT4,5,#N/A\nL4,6,7\n", "precision score", ["fp32 | 5", "fp32 | 6", "fp16 | 7"], ""),
    ("GPU,BF16,Score\nT4,yes,5\nT4,no,2\n", "precision", ["bf16", "None"], ""),
    ("GPU,Score,Batch\nT4,980,256\n", "score batch", ["980 | 256"], ""),
]

REFUSED = [
    ("seconds.csv", r'line 1: "Result \(seconds\)" makes these figures times'),
    ("model-as-card.csv", r'no card column among "model", "score".*--column card=TITLE'),
    ("unquoted-thousands.csv", r"line 2: 44,749 .* thousands separator"),
    ("date-two-digit.csv", r"line 2: .*ambiguous, and may be 2020-03-25 or 2025-03-20.*--date-order"),
    (
        "german-titles.csv",
        r'no card or score column among "Grafikkarte", "Treiber", "Punkte", "Datum".*--column',
    ),
    ("GPU,Score\nT4,41 s\n", r'"s" is no unit of score'),
    ("GPU,Score,Unit\nT4,41,ms\n", r'"ms" makes these figures times'),
    ("GPU,Score (thousands)\nT4,41\n", r'"Score \(thousands\)" is unknown'),
    ("## Lower is better\n|GPU|Score|\n|T4|5|\n", "times"),
    ("# FP32 vs FP16\n|GPU|Score|\n|T4|5|\n", "fp32 or fp16.*--precision"),
    ("GPU,Time Score\nT4,5\n", "--column score=TITLE"),
    ("GPU,Images/s\nT4,510\n", "--workload"),
    ("GPU,GPUs,Score\nT4,several,5\n", '"several" under "GPUs"'),
    ("GPU,Model,Score\n8,A100,5\n", "--column card=TITLE, and gpus=TITLE"),
    ("GPU,Score\nT4,5\nM40,fsat\n", 'line 3: "fsat"'),
]


@pytest.mark.parametrize("file, fields, runs, note", READ)
def test_a_table_is_read_for_what_it_means(cnnbench, file, fields, runs, note):
    assert note in cnnbench("import", bring(cnnbench, file)).stderr
    assert described(cnnbench, fields) == runs


@pytest.mark.parametrize("file, cause", REFUSED)
def test_a_refusal_names_its_cause(cnnbench, file, cause):
    assert re.search(cause, cnnbench("import", bring(cnnbench, file), status=1).stderr)


def test_every_sample_has_a_case(cnnbench):
    files = {case[0] for case in READ + REFUSED if "\n" not in case[0]}
    assert files == {path.name for path in (cnnbench.samples / "tables").iterdir()}


@pytest.mark.parametrize("file, rows", [("num-gpu.csv", 2), ("smi-memory.csv", 2), ("html-break.md", 1)])
def test_rows_merge_only_where_the_hardware_is_the_same(cnnbench, file, rows):
    cnnbench("import", bring(cnnbench, file))
    assert len(cnnbench.rows("export")) == rows


@pytest.mark.parametrize(
    "file, options, fields, run",
    [
        (
            "german-titles.csv",
            "--column card=Grafikkarte --column score=punkte --column driver=Treiber --column date=Datum",
            "card score driver date",
            "RTX 3090 | 44749 | 550 | 2025-03-20",
        ),
        ("cp1251.csv", "--encoding cp1251", "note", "тихая"),
        ("date-two-digit.csv", "--date-order ymd", "date", "2025-03-20"),
        ("GPU,Model,Score\n8,A100,5\n", "--column gpus=GPU", "card gpus", "A100 | 8"),
        ("GPU,Score,Best\nT4,5,7\n", "--column score=Best", "score", "7"),
        ("# FP32 vs FP16\n|GPU|Score|\n|T4|5|\n", "--precision fp16", "precision", "fp16"),
    ],
)
def test_an_option_settles_it(cnnbench, file, options, fields, run):
    assert "encoding" not in cnnbench("import", *options.split(), bring(cnnbench, file)).stderr
    assert described(cnnbench, fields) == [run]


def test_a_wrong_option_is_named(cnnbench):
    file = bring(cnnbench, "tool-a.csv")
    for column in ("colour=GPU", "card", "card="):
        assert "FIELD=TITLE" in cnnbench("import", file, "--column", column, status=2).stderr
    assert '"klingon" is unknown' in cnnbench("import", file, "--encoding", "klingon", status=1).stderr
    assert '"treiber"' in cnnbench("import", file, "--column", "driver=Treiber", status=1).stderr


def test_a_dry_run_shows_each_row_and_creates_nothing(cnnbench):
    done = cnnbench("import", "--dry-run", bring(cnnbench, "zero-score.csv"), "--precision", "half")
    assert done.stdout.startswith("RTX 3090: precision fp16, score 510,") and done.stdout.count("\n") == 1
    assert 'left out "RTX 4090"' in done.stderr and not cnnbench.db.parent.exists()


def test_files_of_one_name_stay_apart(cnnbench):
    for folder, score in [("a", 5), ("b", 6)]:
        (cnnbench.folder / folder).mkdir()
        cnnbench.write(f"{folder}/results.csv", f"GPU,Score\nT4,{score}\n")
    cnnbench("import", "a/results.csv", "b/results.csv")
    assert described(cnnbench, "source") == ["a/results.csv", "b/results.csv"]


def test_a_typed_table_never_passes_as_a_checked_run(cnnbench):
    cnnbench("import", cnnbench.samples / "typed.csv")
    (row,) = cnnbench.rows("export")
    assert (row["checked"], row["rank"]) == ("false", "")
    assert described(cnnbench, "checked imported_from") == ["None | table"]


@pytest.mark.parametrize(
    "word", ["José", "señor", "città", "naïve", "it’s", "µs", "GeForce®", "Größe", "700€"]
)
def test_a_single_western_word_is_read_as_windows_wrote_it(cnnbench, word):
    (cnnbench.folder / "a.csv").write_text(f"card,score,note\nRTX 3090,44749,{word}\n", encoding="cp1252")
    assert f'WINDOWS-1252, which gives "{word}"' in " ".join(cnnbench("import", "a.csv").stderr.split())
    assert cnnbench.runs()[0]["note"] == word


@pytest.mark.parametrize("word", ["José", "señor", "città", "it’s", "µs", "GeForce®", "700€", "я", "🚀"])
def test_a_single_word_shows_that_a_file_is_utf8(cnnbench, word):
    file = cnnbench.write("a.csv", f"card,score,note\nRTX 3090,44749,{word}\n")
    assert "encoding" not in cnnbench("import", file).stderr
    assert cnnbench.runs()[0]["note"] == word


NOTES = [
    ("cp1252", ["Lüfter läuft laut", "gebraucht für 700 € gekauft", "Größe passt nicht"]),
    ("cp1252", ["achetée d’occasion", "pilote mis à jour", "boîtier fermé"]),
    ("cp1252", ["comprada el año pasado", "máquina de José", "refrigeración líquida"]),
    ("cp1252", ["“quiet” BIOS", "ran at 83°C", "bought for £650"]),
    ("cp1252", ["año pasado"]),
    ("cp1252", ["già usata"]),
    ("cp1252", ["più veloce"]),
    ("cp1252", ["tweedehands geïnstalleerd"]),
    ("cp1251", ["старый сервер", "куплена после майнинга", "новая термопаста"]),
]


@pytest.mark.parametrize("code_page, notes", NOTES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", None])
def test_a_spreadsheet_is_read_as_it_was_saved(cnnbench, code_page, notes, encoding):
    rows = [f"RTX 3090;{100 + i};{note}" for i, note in enumerate(notes)]
    text = "\r\n".join(["GPU;Score;Notes", *rows, ""])
    (cnnbench.folder / "a.csv").write_bytes(text.encode(encoding or code_page))
    assert ("Assumed the encoding" in cnnbench("import", "a.csv").stderr) == (encoding in ("utf-16", None))
    assert sorted(described(cnnbench, "card score note")) == [row.replace(";", " | ") for row in rows]


def test_bytes_that_fit_no_encoding_are_refused(cnnbench):
    (cnnbench.folder / "a.csv").write_bytes(b"GPU,Score\nT4,5\x81\n")
    assert "add --encoding" in " ".join(cnnbench("import", "a.csv", status=1).stderr.split())


def test_every_reader_spells_a_driver_and_a_network_alike(cnnbench):
    table = cnnbench.write("a.csv", "card,score,driver,network\nRTX 3090,5,５５０,ResNet-50\n")
    entry = '{"benchmarks": [{"device": "A10", "fp32": 5, "note": "driver ５５０", "model": "ResNet-50"}]}'
    cnnbench("import", table, cnnbench.write("b.json", entry))
    assert [(run["driver"], run["workload"]) for run in cnnbench.runs()] == [("550", "resnet50")] * 2


@pytest.mark.parametrize(
    "card, gpus",
    [
        ("Rackco 4x RTX 4090", 4),
        ("ASUS 2 × RTX 4090", 2),
        ("Big Box 8xH100", 8),
        ("MSI Ventus 3X RTX 4090", 1),
        ("MSI RTX 4090 Ventus 3X 24G", 1),
    ],
)
def test_a_count_of_gpus_is_read_after_any_makers_name(cnnbench, card, gpus):
    cnnbench("import", cnnbench.write("a.csv", f"GPU,Score\n{card},250000\n"))
    assert cnnbench.runs()[0]["gpus"] == gpus


@pytest.mark.parametrize(
    "row, runs",
    [
        ("Mittelwert,1", 2),
        ("Keskiarvo,52375", 2),
        ("Razem,104749", 2),
        ("TITAN V,52375", 3),
        ("Mystery,50000", 3),
    ],
)
def test_a_summary_row_is_left_out_in_any_language(cnnbench, row, runs):
    cnnbench("import", cnnbench.write("a.csv", f"GPU,Score\nRTX 3090,44749\nRTX 4090,60000\n{row}\n"))
    assert len(cnnbench.runs()) == runs


@pytest.mark.parametrize(
    "text",
    [
        "GPU,Score\nRTX 3090,44.749\n",
        "GPU\tScore\nRTX 3090\t44,749\n",
        "GPU,Score,Date\nRTX 3090,5,2025032012\n",
    ],
)
def test_what_is_ambiguous_is_refused(cnnbench, text):
    assert "ambiguous" in cnnbench("import", cnnbench.write("a.csv", text), status=1).stderr


def test_a_title_matches_in_any_case_and_script(cnnbench):
    cnnbench.bring("answers/cyrillic.csv", "--column", "card=Видеокарта", "--column", "score=баллы")
    assert cnnbench.runs()[0]["score"] == 44749
