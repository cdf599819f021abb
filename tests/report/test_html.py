import base64
import io
import math
import re
import wave
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import morph
from morph import exhibits
from morph.scripts import Step

ENGINE = morph.Engine(max_examples=1, seed=0)
SCRIPT = "<script>window.hit=1</script><img src=x onerror='window.hit=1'>\"$x$&amp;"


def report_of(first, second, **options):
    """A report whose source and follow-up have these outputs."""
    relation = morph.Relation("other", follow=lambda run: run.but(side=1), **options)
    return ENGINE.check(lambda side: (first, second)[side], relation, side=morph.each([0]))


def embedded(item, kind):
    pattern = rf'src="data:{re.escape(kind)};base64,([^"]+)"'
    return [base64.b64decode(data) for data in re.findall(pattern, item._repr_html_())]


def pictures(item):
    return [
        np.array(Image.open(io.BytesIO(png)).convert("RGBA")) for png in embedded(item, "image/png")
    ]


def marked(item):
    spans = re.findall(
        r'rgba\(255,176,0,0.35\);">(.*?)</(?:span>(?!\w)|td|div)', item._repr_html_()
    )
    return [unescape(re.sub("<.*?>", "", span)).strip() for span in spans]


def labels(svg):
    return [node.text for node in ElementTree.fromstring(svg).iter() if node.tag.endswith("text")]


def wav(seconds):
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((1, 2, 8000, 0, "NONE", ""))
        sound.writeframes((np.sin(np.arange(8000 * seconds) / 4) * 9000).astype("<i2").tobytes())
    return file.getvalue()


def test_only_what_differs_is_marked():
    assert marked(report_of([10, 20, 30], [10, 25, 30])) == ["0", "1", "20", "25"]


def test_an_array_is_a_heat_map_and_its_difference_is_placed():
    first = np.arange(100.0).reshape(10, 10)
    second = first.copy()
    second[2, 7] += 0.5
    report = report_of(first, second)
    source, _, difference = pictures(report)
    assert (tuple(source[0, 0]), tuple(source[159, 159])) == ((68, 1, 84, 255), (253, 231, 37, 255))
    assert np.argwhere(difference[:160:16, ::16, 3] == 255).tolist() == [[2, 7]]
    assert "1 of 100 changed from the source, by up to 0.5" in report._repr_html_()


def test_one_wrong_element_in_ten_million_shows_in_a_small_report(tmp_path):
    first = np.random.default_rng(0).random((2500, 4000), dtype=np.float32)
    second = first.copy()
    second[1251, 3001] += 1
    report_of(first, second).save(tmp_path / "big.json")
    report = morph.Report.load(tmp_path / "big.json")
    assert (tmp_path / "big.json").stat().st_size < 200_000
    assert len(report._repr_html_()) < 200_000
    assert np.argwhere(pictures(report)[2][:200, :, 3] == 255).tolist() == [[100, 150]]


def test_a_spike_in_a_long_vector_stays_in_its_plot():
    second = np.zeros(1_000_000)
    second[777_777] = 9
    flat, spiked, _ = embedded(report_of(np.zeros(1_000_000), second), "image/svg+xml")
    assert "8" in labels(spiked) and "8" not in labels(flat)
    assert len(spiked) < 10_000


@pytest.mark.parametrize("wrap", [np.array, Image.fromarray])
def test_an_image_keeps_its_colours(wrap):
    pixels = np.random.default_rng(0).integers(0, 255, (130, 140, 3), dtype=np.uint8)
    shown = pictures(report_of(wrap(pixels), wrap(pixels + 1)))
    assert (shown[0][..., :3] == pixels).all()


@pytest.mark.parametrize(
    "value",
    [
        np.full((3, 3), np.nan),
        np.array([[-1.7e308, 1.7e308], [np.inf, 0]]),
        np.ones((4, 4), bool),
        np.ones((2, 3, 5), np.float16),
        np.eye(3) * 1j,
        np.ma.masked_greater(np.eye(3), 0.5),
        np.arange(20, dtype=np.uint64) + 2**63,
        np.ones((2, 5000)),
        [[1, 2, 3]] * 3,
        {"field": np.eye(4), "steps": 3},
    ],
    ids=lambda value: type(value).__name__,
)
def test_odd_arrays_are_drawn(value):
    report = report_of(value, value, expect=lambda *_: False)
    assert len(pictures(report) + embedded(report, "image/svg+xml")) == 2


def test_a_frame_shows_its_differing_row_however_far_down():
    first = pd.DataFrame({"price": np.arange(5000.0), "shop": "a"})
    second = first.copy()
    second.loc[4321, "price"] = -1
    assert "-1.0" in marked(report_of(first, second))


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.DataFrame, pa.table])
def test_both_frames_show_the_offending_row_among_rounding_noise(kind):
    prices = np.arange(1000.0, 1100.0)
    other = prices * (1 + 1e-15)
    other[70] = -1
    report = report_of(kind({"price": prices}), kind({"price": other}))
    page = report._repr_html_()
    assert {"1070.0", "-1.0"} <= set(marked(report))
    assert page.count(">70<") == page.count("(28 rows)") == 2
    assert "1070.0*" in repr(report) and "-1.0*" in repr(report)


@pytest.mark.parametrize(
    "change",
    [
        lambda f: f * 2,
        lambda f: f + 0.5,
        lambda f: f[::-1],
        lambda f: pl.from_pandas(f.reset_index()),
    ],
    ids=["scaled", "shifted", "reordered", "polars"],
)
def test_the_offending_row_is_shown_though_all_rows_differ(change):
    shops = pd.Index([f"s{n}" for n in range(100)], name="shop")
    first = pd.DataFrame({"price": np.arange(100.0)}, shops)
    second = first.copy()
    second.loc["s70"] = 35.0
    assert report_of(first, change(second))._repr_html_().count(">s70<") == 2


def test_a_frame_that_lost_a_row_shows_where():
    first = pd.DataFrame({"shop": [f"s{n}" for n in range(100)]})
    assert {"s70", "s71"} <= set(marked(report_of(first, first.drop(70))))
    assert "could not be shown" not in report_of(first, first[:0])._repr_html_()


def test_the_words_that_differ_in_one_long_line_are_marked_and_the_rest_is_folded():
    filler = "the battery lasts all day " * 25
    first, second = (
        f"{filler}{one} {filler}{two} {filler}" for one, two in [("good", "yes"), ("awful", "no")]
    )
    report = report_of(first, second)
    assert marked(report) == ["0", "1", "good", "yes", "awful", "no"]
    assert "awful" in repr(report) and repr(report).count("battery") < 25


def test_a_script_is_a_timeline_with_its_new_step_marked():
    steps = [Step("put", [1]), Step("get", [1])]
    assert "2  clear()" in marked(report_of(steps, [steps[0], Step("clear"), steps[1]]))


def test_long_texts_get_a_diff():
    lines = [f"line {number}" for number in range(3000)]
    changed = [*lines[:2000], "other", *lines[2001:]]
    assert "-line 2000\n+other" in report_of("\n".join(lines), "\n".join(changed))._repr_html_()


def test_a_registered_view_serves_subclasses_and_may_return_an_array():
    class Board:
        def __init__(self, size):
            self.size = size

    class Chess(Board):
        pass

    assert not pictures(report_of(Chess(3), Chess(4)))
    exhibits.register(Board, lambda board: np.eye(board.size))
    assert "4×4 values" in report_of(Chess(3), Chess(4))._repr_html_()
    with pytest.raises(morph.UsageError, match="a class and a function"):
        exhibits.register(Chess(3), len)


def test_a_faulty_view_does_not_hide_the_violation():
    class Shy(int):
        def view(self):
            raise RuntimeError("no view")

    exhibits.register(Shy, Shy.view)

    page = report_of(Shy(1), Shy(2))._repr_html_()
    assert "1 vs 2" in page and "no view" in page


def test_large_exhibits_are_cut_but_keep_what_is_marked():
    steps = [f"step{number}" for number in range(50_000)]
    noise = np.random.default_rng(0).integers(0, 255, (700, 700, 3), dtype=np.uint8)
    Image.fromarray(noise).save(png := io.BytesIO(), "PNG", compress_level=0)
    for exhibit, words, size in [
        (exhibits.Timeline("t", steps, marked=[40_000]), "40,001", 50_000),
        (
            exhibits.Table("t", ["a"], [[s] for s in steps], marked=[(45_000, 0)]),
            "step45000",
            50_000,
        ),
        (exhibits.Sound("s", wav(200)), "the first 62.5 s", 1_400_000),
        (exhibits.Picture("p", png.getvalue()), "scaled down", 1_100_000),
    ]:
        page = exhibit._repr_html_()
        assert words in page and len(page) < size


def test_a_sound_that_both_the_output_and_the_comparison_bring_shows_once():
    sounds = [exhibits.Sound("output", wav(1)), exhibits.Sound("other", wav(3))]
    answer = morph.Comparison(False, exhibits=sounds)
    report = report_of(wav(1), wav(2), expect=lambda *_: answer)
    assert embedded(report, "audio/wav") == [wav(3), wav(1), wav(2)]


def test_a_log_plot_has_decades_and_owns_up_to_lost_points():
    plot = exhibits.Plot("error", {"mine": [(1, 1), (1000, 1e-6), (10, 0)]}, log=True)
    assert {"1", "10", "100", "1000", "1e-6", "mine"} <= set(
        labels(*embedded(plot, "image/svg+xml"))
    )
    assert "1 point off these axes" in plot._repr_html_()


@settings(max_examples=200)
@given(st.lists(st.tuples(st.floats(), st.floats()), max_size=4), st.booleans(), st.text())
def test_any_plot_is_valid_svg_with_its_points_inside(points, log, name):
    (svg,) = embedded(exhibits.Plot("", {name: points}, log=log), "image/svg+xml")
    dots = [node for node in ElementTree.fromstring(svg) if node.tag.endswith("circle")]
    least = 0 if log else -math.inf
    assert len(dots) == sum(all(least < one < math.inf for one in point) for point in points)
    assert all(
        0 <= float(dot.get("cx")) <= 420 and 0 <= float(dot.get("cy")) <= 250 for dot in dots
    )


@pytest.mark.needs("chromium")
def test_the_page_keeps_text_as_text_and_needs_no_network(browser, tmp_path):
    shown = [
        exhibits.Table(SCRIPT, [SCRIPT], [[SCRIPT]]),
        exhibits.Timeline(SCRIPT, [SCRIPT]),
        exhibits.Code(SCRIPT, SCRIPT),
        exhibits.Plot(SCRIPT, {SCRIPT: [(1, 2), (3, 4)]}, x_label=SCRIPT),
        exhibits.Sound(SCRIPT, wav(1)),
    ]

    def subject(text):
        if text.endswith("!"):
            raise ValueError(SCRIPT)
        return np.eye(3)

    subject.__name__ = SCRIPT
    relations = [
        morph.Relation(
            SCRIPT,
            draw={"tail": st.just(SCRIPT)},
            follow=lambda run, tail: run.but(text=run["text"] + tail),
            expect=lambda *_: morph.Comparison(False, SCRIPT, exhibits=shown),
        ),
        morph.Relation("b", follow=lambda run: run.but(text="!"), known_failure=SCRIPT),
    ]
    report = morph.Engine(survey=True).check(subject, relations, text=morph.each([SCRIPT]))
    report.save(tmp_path / "page.html")
    # The fragment has no content security policy to hide a lapse in escaping.
    (tmp_path / "fragment.html").write_text(f"<meta charset=utf-8>{report._repr_html_()}", "utf-8")
    for name in ("page.html", "fragment.html"):
        page, requests = browser.new_page(color_scheme="dark"), []
        page.on("request", lambda request, seen=requests: seen.append(request.url))
        page.goto((tmp_path / name).as_uri())
        page.wait_for_function("() => document.querySelector('audio').duration == 1")
        assert [url for url in requests if not url.startswith("data:")] == [page.url]
        assert page.evaluate("[window.hit, document.scripts.length]") == [None, 0]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator("img").count() >= 4
        assert page.locator("body").text_content().count(SCRIPT) >= 12
