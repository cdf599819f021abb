import json
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import morph
from morph.study import Result
from morph.study._store import Store

SAMPLE = Path(__file__).parents[1] / "formats" / "study-v1.jsonl"


def stored(table, path=None):
    """A study whose `table[fault][test]` is a row for the oracles a, b and c."""
    tests = range(len(table[0]))
    store = Store(path)
    store.begin(
        {
            "subject": "<script>",
            "oracles": ["a", "b", "c"],
            "has_positions": True,
            "notes": [],
            "levels": {"a": [0.001, 0.002, 30]},
            "tests": [{"id": f"t{n}", "length": n + 1, "cost": [1, 2, 4]} for n in tests],
            "faults": [
                {"id": f"f{n}", "name": f"fault {n}", "diff": "", "tests": list(tests)}
                for n in range(len(table))
            ],
        }
    )
    for number, rows in enumerate(table):
        store.add(f"f{number}", {f"t{n}": row for n, row in enumerate(rows)})
    return Result(store)


def test_a_stored_study_of_version_1_gives_its_figures():
    result = Result.load(SAMPLE)
    assert result.cleaning == {
        "total": 12,
        "crashes": 2,
        "unobserved faults": 5,
        "tests that detect no fault": 1,
        "tests that miss a fault": 1,
        "remaining": 3,
    }
    assert result.detected == {"a": 0.5, "b": 1.0, "c": 1.5}
    assert result.cost == {"a": 1, "b": 2, "c": 4}
    assert result.efficiency == {"a": 0.5, "b": 0.5, "c": 0.375}
    assert result.scores == {"a": 0.5, "b": 0.75, "c": 0.75}
    assert [fault.name for fault in result.survivors] == ["fault 3"]
    assert "Friedman" in repr(result) and "<script>" not in result._repr_html_()
    assert len(result.plot().axes) == 7


cells = st.sampled_from([None, None, None, 0, 2, "crash"])
rows = st.lists(cells, min_size=3, max_size=3)
tables = st.lists(st.lists(rows, min_size=3, max_size=3), min_size=1, max_size=5)


@given(tables)
def test_every_row_is_counted_once_and_the_subset_catches_all(table):
    result = stored(table)
    total, *steps = result.cleaning.values()
    assert total == sum(steps) and min(steps) >= 0

    def caught(names):
        columns = ["abc".index(name) for name in names]
        return [any(row[at] is not None for row in rows for at in columns) for rows in table]

    assert caught(result.subset) == caught("abc")
    assert all(caught(set(result.subset) - {name}) != caught("abc") for name in result.subset)


@given(at=st.integers(0, SAMPLE.stat().st_size), junk=st.binary(max_size=3))
def test_damage_is_a_clear_error_or_harmless(tmp_path_factory, at, junk):
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    data = SAMPLE.read_bytes()
    path.write_bytes(data[:at] + junk + data[at + 2 :])
    try:
        assert len(Result.load(path).scores) == 3
    except morph.UsageError as error:
        assert "damaged.jsonl" in str(error)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_store_that_windows_saved_again(tmp_path, encoding):
    path = tmp_path / "saved.jsonl"
    path.write_text(SAMPLE.read_text(), encoding=encoding, newline="\r\n")
    assert Result.load(path).cleaning == Result.load(SAMPLE).cleaning


def test_a_newer_format_is_refused(tmp_path):
    (tmp_path / "new").write_text(json.dumps({"format": "morph-study", "version": 2}))
    with pytest.raises(morph.UsageError, match="Upgrade morph"):
        Result.load(tmp_path / "new")
