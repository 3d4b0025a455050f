"""A batch's page."""

import re
from pathlib import Path

import pytest

from consensus import Coordinator, FunctionAgent, batch
from consensus.judging.agreement import Alpha
from tests import stub
from tests.consensus.judging.models import BATCH, PRICE, asked
from tests.consensus.judging.test_swap import ONCE, SWAPPED, picks
from tests.kit import write

# Krippendorff, "Computing Krippendorff's Alpha-Reliability" (2011): twelve units.
UNITS = "111 2232 3333 3333 2222 1234 4444 1121 2222 555 11 3".split()


@pytest.mark.parametrize("numeric, published", [(False, 0.743), (True, 0.849)])
def test_alpha(numeric, published):
    alpha = Alpha(numeric)
    assert alpha.value is None
    for unit in UNITS:
        alpha.add(list(map(int, unit)))
    assert alpha.value == pytest.approx(published, abs=0.0005)


def words(path):
    page = Path(path).read_text("utf-8").partition("<main>")[2]
    return " ".join(re.sub(r"<[^>]*>", " ", page).split())


def test_the_page_has_shares_judges_and_disputes(command, models):
    def sometimes(request):
        if "<script>" not in asked(request):
            return picks("good")(request)
        return stub.says(stub.ballot("A", "<img src=x>"))

    models.panel(SWAPPED + ONCE, PRICE, fair=3, shaky=1, away=1)
    models.acts = {"fair": picks("good"), "shaky": sometimes}
    models.acts["away"] = lambda request: stub.too_long
    write(q_csv="first,second\n" + "good,bad\n" * 3 + "<script>,good\n")
    assert command(*BATCH, "--report", "r.html")[0] == 0
    page, text = Path("r.html").read_text("utf-8"), words("r.html")
    assert "A 3 rows 75.0% 30.1% to 95.4%" in text
    assert re.search(r"shaky [\d.]+ 0 25.0% 100.0% away – 4 – –", text)
    assert (
        "4 → B decided &lt;script&gt; or good fair : B it fits shaky : no vote" in text
    )
    assert "<script" not in page and "<img" not in page and "&lt;img" in page


def test_the_page_does_not_grow_with_the_rows(tmp_path):
    async def tenth(question):
        return int(question) / 10

    async def half(question):
        return int(question) / 2

    judges = [FunctionAgent("a", 1, tenth), FunctionAgent("b", 1, half)]
    rows, page = [{"question": n} for n in range(600)], tmp_path / "r.html"
    batch(Coordinator(judges, aggregator="average"), rows, report=page)
    text = words(page)
    assert "The mean is 89.85" in text and "0 to under 20 67 rows" in text
    assert "most disputed rows 600 → 179.7" in text and page.stat().st_size < 40_000
