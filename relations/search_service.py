"""Chan & Tse's relations for a search service, on a real HTTP server over SQLite.

Nobody can say what a search should find, but a narrower one finds no more, sorting keeps the
hits, pages and filters make the whole, and a document that is made and deleted leaves no trace.
"""

import contextlib
import json
import sqlite3
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qs, urlsplit

import httpx
import pytest
from hypothesis import strategies as st

import morph
from morph import comparators, extend, relations

WORDS = ["heat", "plate", "mesh", "oracle"]
TITLES = ["heat plate", "mesh", "plate mesh", "heat", "oracle heat", "mesh", "heat plate mesh"]

BY_CURSOR = relations.paging(
    "after", "limit", view=lambda page: page["ids"], cursor=lambda page: page["next"]
)


def relations_of(service):
    return [
        relations.insert("words", WORDS, by=comparators.superset()),
        relations.vary("sort", ["id", "title"], by=comparators.unordered()),
        relations.paging("offset", "limit"),
        relations.partition("length", ["short", "long"], whole="any"),
        relations.undo(service.create, service.delete, WORDS),
    ]


class Service(extend.Subject):
    """A client, whose server runs during a check. So a replay or a kept test starts its own."""

    def __init__(self, fault=None):
        self.fault = fault

    @contextlib.contextmanager
    def session(self):
        self.store = Store(self.fault)
        with serving(self.store) as self.http:
            yield

    def reset(self):
        self.store.reset()

    def search(self, words, sort="id", offset=0, limit=100, length="any"):
        query = {"word": words, "sort": sort, "offset": offset, "limit": limit, "length": length}
        return self.http.get("/documents", params=query).raise_for_status().json()

    def feed(self, words, after=None, limit=100):
        query = {"word": words, "after": after or "[]", "limit": limit}
        return self.http.get("/feed", params=query).raise_for_status().json()

    def create(self, title):
        return self.http.post("/documents", params={"title": title}).raise_for_status().json()

    def delete(self, number):
        self.http.delete("/documents", params={"id": number}).raise_for_status()


class Store:
    """The service's database, with one fault if that is named."""

    def __init__(self, fault):
        self.fault = fault
        self.db = sqlite3.connect(":memory:", check_same_thread=False)
        self.db.execute("CREATE TABLE documents (id INTEGER PRIMARY KEY, title TEXT)")

    def reset(self):
        self.db.execute("DELETE FROM documents")
        self.db.executemany("INSERT INTO documents (title) VALUES (?)", zip(TITLES))

    def get(self, word, sort, offset, limit, length):
        joint = " OR " if self.fault == "any word matches" else " AND "
        where = joint.join(["instr(title, ?)"] * len(word))
        long = ">= 4" if self.fault == "the filters overlap" else "> 4"
        bound = {"any": ">= 0", "short": "<= 4", "long": long}[length[0]]
        where = f"({where}) AND length(title) {bound}"
        order = "ORDER BY title, id" if sort == ["title"] else "ORDER BY id"
        if self.fault == "sorting drops namesakes" and sort == ["title"]:
            order = f"GROUP BY title {order}"
        start = int(offset[0]) + (self.fault == "a page skips an item" and offset != ["0"])
        query = f"SELECT id FROM documents WHERE {where} {order} LIMIT ? OFFSET ?"
        return [row[0] for row in self.db.execute(query, [*word, int(limit[0]), start])]

    def feed(self, word, after, limit):
        """Give the hits by title, a page at a time. The cursor is the last title and id."""
        title, number = json.loads(after[0]) or ["", 0]
        if self.fault == "the cursor skips namesakes":
            number = 10**9
        where = " AND ".join(["(title, id) > (?, ?)", *["instr(title, ?)"] * len(word)])
        query = f"SELECT title, id FROM documents WHERE {where} ORDER BY title, id LIMIT ?"
        rows = self.db.execute(query, [title, number, *word, int(limit[0])]).fetchall()
        return {"ids": [row[1] for row in rows], "next": json.dumps(rows[-1]) if rows else None}

    def post(self, title):
        return self.db.execute("INSERT INTO documents (title) VALUES (?)", title).lastrowid

    def delete(self, id):
        where = "id = ?"
        if self.fault == "deleting takes namesakes":
            where = "title = (SELECT title FROM documents WHERE id = ?)"
        self.db.execute(f"DELETE FROM documents WHERE {where}", id)


@contextlib.contextmanager
def serving(store):
    class Handler(BaseHTTPRequestHandler):
        def answer(self):
            url = urlsplit(self.path)
            action = "feed" if url.path == "/feed" else self.command.lower()
            found = getattr(store, action)(**parse_qs(url.query))
            self.send_response_only(200)
            self.end_headers()
            self.wfile.write(json.dumps(found).encode())

        do_GET = do_POST = do_DELETE = answer

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        try:
            url = f"http://127.0.0.1:{server.server_port}"
            with httpx.Client(base_url=url, trust_env=False) as http:
                yield http
        finally:
            server.shutdown()


def check(fault=None):
    service = Service(fault)
    engine = morph.Engine(reset=service.reset, seed=0, max_examples=12, shrink_calls=50)
    words = st.lists(st.sampled_from(WORDS), min_size=1, max_size=2)
    search = engine.check(service.search, relations_of(service), words=words)
    return {**search, **engine.check(service.feed, BY_CURSOR, words=words)}


def test_the_service_passes():
    assert [verdict for verdict in check().values() if not verdict.ok] == []


@pytest.mark.parametrize(
    ("fault", "relation"),
    [
        ("any word matches", "insert(words)"),
        ("sorting drops namesakes", "vary(sort)"),
        ("a page skips an item", "paging(offset, limit)"),
        ("the cursor skips namesakes", "paging(after, limit)"),
        ("the filters overlap", "partition(length)"),
        ("deleting takes namesakes", "undo(create, delete)"),
    ],
)
def test_each_relation_catches_its_fault(fault, relation):
    assert [name for name, verdict in check(fault).items() if not verdict.ok] == [relation]
