# ruff: noqa: RUF001
"""The HTML page, in a real browser."""

import html
import json
import re
import shutil
import subprocess

import pytest
from test_summary import basket

BROWSER = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
HOSTILE = '<img src=x onerror="window.hacked=1"></script><script>window.hacked=1</script>{{data}}'
needs_browser = pytest.mark.skipif(BROWSER is None, reason="needs chromium")

# A frame can be narrower than a browser's window may be.
HARNESS = """<!doctype html><meta charset="utf-8"><pre></pre><script>
async function use(view) {
  const page = view.document;
  const seen = { overflow: 0 };
  const all = (selector) => [...page.querySelectorAll(selector)];
  const texts = (selector) => all(selector).map((each) => each.textContent);
  const lines = (panel = 0) => {
    seen.overflow += page.documentElement.scrollWidth - page.documentElement.clientWidth;
    return [...all("section")[panel].querySelectorAll(".line")]
      .map((line) => [...line.querySelectorAll("b")].map((each) => each.textContent));
  };
  const set = (id, value) => {
    page.getElementById(id).value = value;
    page.getElementById(id).dispatchEvent(new Event("input", { bubbles: true }));
  };
  const follow = (text) => new Promise((done) => {
    view.addEventListener("hashchange", done, { once: true });
    all("a").find((link) => link.textContent.startsWith(text)).click();
  });
  try { STEPS } catch (error) { seen.error = error.stack; }
  seen.hacked = "hacked" in view;
  seen.requests = view.performance.getEntriesByType("resource").length;
  document.querySelector("pre").textContent = JSON.stringify(seen);
}
</script>
<iframe width="WIDTH" height="800" onload="use(this.contentWindow)" src="page.htmlADDRESS"></iframe>"""


def use_in_browser(folder, steps, width=1200, scheme="light", address=""):
    """Takes the steps on page.html, and returns what they put in `seen`."""
    harness = folder / "harness.html"
    text = HARNESS.replace("WIDTH", str(width)).replace("ADDRESS", html.escape(address))
    harness.write_text(text.replace("STEPS", steps), encoding="utf-8")
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder / 'profile'}"]
    flags += ["--allow-file-access-from-files", "--virtual-time-budget=5000"]
    flags += [f"--blink-settings=preferredColorScheme={int(scheme == 'light')}"]
    done = subprocess.run(
        [BROWSER, *flags, "--dump-dom", harness.as_uri()], capture_output=True, timeout=120, check=True
    )
    seen = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", done.stdout.decode())[1]))
    assert (seen.get("error"), seen["overflow"], seen["hacked"], seen["requests"]) == (None, 0, False, 0)
    return seen


TOUR = """
  const background = () => view.getComputedStyle(page.body).backgroundColor;
  seen.title = [page.title, ...texts("h1")];
  set("baseline", "RTX 3090"); seen.overview = lines();
  seen.bars = all(".bar").map((bar) => bar.offsetWidth);
  seen.badges = texts("mark");
  set("search", "rtx 3090 4090"); seen.both = lines().length;
  for (const box of all("[type=checkbox]")) box.click();
  set("search", "rtx 4090"); seen.one = lines().length;
  set("search", "rtx 777"); seen.none = texts("[role=status]");
  set("search", ""); set("by", "watt"); seen.watt = lines().slice(0, 2);
  set("by", "price"); seen.price = lines().slice(0, 2);
  set("by", ""); set("precision", "fp16"); seen.fp16 = lines();
  set("precision", "");
  await follow("Side by side"); seen.headings = texts("h2"); seen.pair = lines(1);
  seen.address = view.location.hash;
  await follow("RTX 3090"); seen.specification = all("dl")[0].innerText; seen.drivers = lines(1);
  seen.dots = all("circle").length;
  await follow("Series"); set("sort", "card"); seen.series = lines();
  for (const row of all("main summary")) row.click();
  lines(); seen.tags = page.querySelector("main").innerText;
  seen.system = background();
  set("theme", "dark"); seen.dark = background();
  set("theme", "light"); seen.light = background();
  seen.csv = await (await fetch(page.getElementById("download").href)).text();
"""


@needs_browser
@pytest.mark.parametrize("width, scheme", [(1200, "light"), (340, "dark")])
def test_the_page_works(cnnbench, width, scheme):
    cnnbench.add("RTX 3090", 90, date="2024-06-01", driver="535")
    cnnbench.add("RTX 3090", 100, images_per_joule=3, kernel_path="portable")
    cnnbench.add("RTX 3090", 200, precision="fp16")
    cnnbench.add("RTX 4090", 200, images_per_joule=2, cudnn="9.10.2", kernel_path="tensor cores")
    cnnbench.add("RTX 4090", 1600, precision="fp16")
    cnnbench.add(HOSTILE, 50, checked=None, driver=HOSTILE, source=HOSTILE)
    options = ["--no-published", "--price", "3090=500", "--price", "4090=4000"]
    cnnbench("export", "--output", "page.html", "--title", HOSTILE, *options)
    seen = use_in_browser(cnnbench.folder, TOUR, width, scheme)

    assert seen["title"] == [HOSTILE] * 2
    assert seen["overview"] == [["RTX 4090", "2.00×"], ["RTX 3090", "1.00×"], [HOSTILE, "0.50×"]]
    assert seen["bars"][0] > 100 and seen["bars"][1] == pytest.approx(seen["bars"][0] / 2, abs=1)
    assert seen["badges"] == ["unchecked"]
    assert (seen["both"], seen["one"], seen["none"]) == (2, 1, ["No results match."])
    assert seen["watt"] == [["RTX 3090", "1.00×"], ["RTX 4090", "0.67×"]]
    assert seen["price"] == [["RTX 3090", "1.00×"], ["RTX 4090", "0.50×"]]
    assert seen["fp16"] == [["RTX 4090", "8.00×"], ["RTX 3090", "1.00×"]]
    assert seen["headings"][1:] == ["Small CNN, training in FP16", "Small CNN, training in FP32"]
    assert seen["pair"] == [["RTX 4090", "1,600"], ["RTX 3090", "200"]]
    assert "Ampere" in seen["specification"] and seen["dots"] == 2
    assert seen["drivers"] == [["Driver 535", "90"], ["Driver 550", "100"]]
    assert [name for name, _ in seen["series"]] == [HOSTILE, "RTX 3090", "RTX 3090", "RTX 4090"]
    assert "9.10.2" in seen["tags"] and "kernels: tensor cores" in seen["tags"]
    assert seen["system"] == seen[scheme] and seen["dark"] != seen["light"]
    assert seen["csv"] == cnnbench("export", *options).stdout
    if scheme == "light":
        again = use_in_browser(cnnbench.folder, "seen.pair = lines(1);", address=seen["address"])
        assert again["pair"] == seen["pair"]


@needs_browser
def test_the_overview_is_the_summary_and_a_wrong_address_falls_back_to_it(cnnbench):
    cnnbench("export", "--output", "page.html")
    address = "#view=card&card=nothing&by=constructor&ranking=series&baseline=RTX+3090+24GB"
    seen = use_in_browser(cnnbench.folder, "seen.overview = lines();", address=address)
    summary = json.loads(cnnbench("compare", "--summary", "--baseline", "3090", "--format", "json").stdout)
    ratios = [row["ratio"] for row in summary["rows"] if row["ratio"]]
    shown = [float(figure[:-1]) for _, figure in seen["overview"] if figure.endswith("×")]
    assert len(shown) > 10 and shown == pytest.approx(ratios, abs=0.006)


@needs_browser
def test_rows_of_one_card_and_driver_show_the_library_that_parts_them(cnnbench):
    cnnbench.add("RTX 3090", 3, cuda="12.9", cudnn="9.10.2")
    cnnbench.add("RTX 3090", 2, cuda="12.9", cudnn="9.1.0")
    cnnbench.add("Tesla M40", 1, cuda="11.8", cudnn="8.7.0")
    cnnbench("export", "--output", "page.html", "--no-published")
    seen = use_in_browser(cnnbench.folder, "seen.rows = texts('.name small');", address="#view=series")
    assert [re.findall(r"cu\w+ \S+", row, re.I) for row in seen["rows"]] == [
        ["cuDNN 9.10.2"],
        ["cuDNN 9.1.0"],
        [],
    ]


@needs_browser
def test_a_long_list_is_drawn_in_parts(cnnbench):
    cnnbench.store([{"card": f"Card {number}", "score": number} for number in range(1, 251)])
    cnnbench("export", "--output", "page.html", "--no-published")
    steps = "seen.counts = [0, 1, 2].map((i) => { if (i) all('button')[0].click(); return lines().length; });"
    assert use_in_browser(cnnbench.folder, steps)["counts"] == [100, 200, 250]


@needs_browser
def test_it_opens_on_the_overall_score_keeps_its_baseline_and_takes_prices(cnnbench):
    cnnbench.store(basket("RTX 3090", 500, cpu="Some CPU") + basket("RTX 4090", 900))
    cnnbench.store([{**run, "card": "A10"} for run in basket("RTX 3090", 250)[:1]])
    for number, score in enumerate([90, 100, 101]):
        cnnbench.add("RTX 4090", score, gpu_uuid=f"GPU-{number}")
    cnnbench("export", "--output", "page.html", "--no-published")
    steps = """
      const baseline = () => page.getElementById("baseline").value;
      const type = async (card, price) => {
        const field = all(".price").find((each) => each.getAttribute("aria-label").endsWith(card));
        field.value = price; field.dispatchEvent(new Event("change"));
        await new Promise((done) => view.setTimeout(done));
      };
      seen.overall = lines(); seen.baselines = [baseline()];
      set("by", "price"); await type("3090", 100); await type("4090", 360); seen.price = lines();
      set("by", ""); set("ranking", "series"); seen.series = lines(); seen.baselines.push(baseline());
      set("engine", "test"); seen.fleet = page.querySelector("main").innerText;
      seen.dots = all(".dot").length;
      set("engine", ""); seen.baselines.push(baseline());
      await follow("Series"); seen.rows = page.querySelector("main").innerText; seen.figures = lines();
    """
    seen = use_in_browser(cnnbench.folder, steps)
    assert seen["overall"] == [["RTX 4090", "1,800"], ["RTX 3090", "1,000"]]
    assert seen["baselines"] == ["RTX 4090"] * 3
    assert seen["price"] == [["RTX 3090", "2.00×"], ["RTX 4090", "1.00×"]]
    assert seen["series"] == [["RTX 4090", "1.00×"], ["RTX 3090", "0.56×"], ["A10", "0.28×"]]
    assert "3 cards, from −10.0% to +1.0%" in seen["fleet"] and seen["dots"] == 3
    assert "Some CPU" in seen["rows"] and seen["figures"][0] == ["RTX 4090", "9,000"]


def test_without_scripts_an_unchecked_row_says_so_beside_a_checked_one(cnnbench):
    cnnbench.add("RTX 4090", 200)
    cnnbench.add("Tesla M40", 100, checked=None)
    page = cnnbench("export", "--format", "html", "--no-published").stdout
    assert re.findall("<small>(.*?)</small>", page) == [
        "driver 550 · 1 run",
        "driver 550 · 1 run · unchecked",
    ]
