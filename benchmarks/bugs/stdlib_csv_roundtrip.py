"""`csv.writer` does not quote a carriage return when lines end in a line feed.

https://github.com/python/cpython/pull/115741
"""

import csv
import io

from hypothesis import strategies as st

from morph import relations

PINS = {"bad": ["python==3.11.7"], "good": ["python==3.13.0"]}


def check(engine):
    def write(rows):
        csv.writer(file := io.StringIO(newline=""), lineterminator="\n").writerows(rows)
        return file.getvalue()

    def read(text):
        return list(csv.reader(io.StringIO(text, newline="")))

    rows = st.lists(st.lists(st.text(), min_size=1))
    return engine.check(write, relations.round_trip("rows", read), rows=rows)
