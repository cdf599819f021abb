"""Web applications with a server: errors, slow answers, logins, and the relations for pages."""

import contextlib
import http.server
import threading
import time
from pathlib import Path
from types import SimpleNamespace
from unittest import mock
from urllib.parse import parse_qs

import pytest
import websockets.sync.server

import morph
from morph import gui, relations, scripts
from morph.gui._web.traffic import Traffic

pytestmark = pytest.mark.needs("chromium")
FORMATS = Path(__file__).parent.parent / "formats"
SHOP = Path(__file__).with_name("shop_sample.html")
PASSWORD = "c0rrect horse"
GO = gui.click("Go")


class Handler(http.server.BaseHTTPRequestHandler):
    """A page is text, a status, or a function of the request that returns one of those."""

    def do_GET(self):
        self.form = parse_qs(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode())
        self.more = {"Content-Type": "text/html; charset=utf-8"}
        page = self.server.pages.get(self.path.partition("?")[0], 404)
        page = page(self) if callable(page) else page
        self.send_response(page if isinstance(page, int) else 200)
        for header in self.more.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(b"" if isinstance(page, int) else page.encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def site():
    """One server and one browser, whose pages each test replaces."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a tab may close in the middle of a reply
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        server.url = f"http://127.0.0.1:{server.server_port}/"
        server.app = gui.web(
            server.url, timeout=60, files=[SHOP], allow_errors=[503, "/flaky*"], long_polls="/poll"
        )
        yield server
        server.app.close()
        server.shutdown()


def verdict_of(app, relation, *events):
    engine = morph.Engine(max_examples=1, shrink_calls=0, seed=0)
    # A check would start the application's browser anew.
    with mock.patch.object(gui.App, "session", contextlib.nullcontext):
        (verdict,) = engine.check(app, relation, script=morph.each([list(events)])).values()
    return verdict


def fetching(path):
    return f"""<p id=out>-</p><button onclick="fetch('{path}').then((r) => r.text())
    .then((text) => (out.textContent = text))">Go</button>"""


def slow(seconds, page="done"):
    return lambda _: time.sleep(seconds) or page


@pytest.mark.parametrize("home", ["<a href=/boom?x=1>Go</a>", fetching("/boom?x=1")])
def test_a_5xx_answer_is_a_crash_that_names_the_request(site, home):
    site.pages = {"/": home, "/boom": 500}
    with pytest.raises(gui.Crash, match=r"GET /boom\?x=1 was answered with 500") as caught:
        site.app([GO])
    assert len(caught.value.trace.events) == 1


def test_allowed_errors_and_4xx_show_in_the_state(site):
    links = "<a href=/busy>1</a> <a href=/flaky/x>2</a> <a href=/none>3</a>"
    site.pages = {"/": links, "/busy": 503, "/flaky/x": 500}
    back = gui.key("main", "Alt+Left")
    trace = site.app([gui.click("1"), back, gui.click("2"), back, gui.click("3")])
    seen = [(state["main"]["status"], state["main"]["path"]) for state in trace.states]
    assert seen[::2] == [(200, "/")] * 3
    assert seen[1::2] == [(503, "/busy"), (500, "/flaky/x"), (404, "/none")]


def test_a_long_poll_is_not_waited_for(site):
    site.pages = {"/": fetching("/poll"), "/poll": slow(50)}
    trace = site.app([GO])
    assert (trace.state["out"]["text"], trace.remarks) == ("-", ())


def test_what_is_still_open_at_the_time_out_is_a_remark_or_a_crash(site, monkeypatch):
    clock, note_request = [0], Traffic.note_request

    def run_out(traffic, request):
        note_request(traffic, request)
        clock[0] += 61 * request.url.endswith("/never")

    monkeypatch.setattr(Traffic, "note_request", run_out)
    monkeypatch.setattr("morph.gui._web.tab.time", SimpleNamespace(monotonic=lambda: clock[0]))
    site.pages = {"/": fetching("/never") + "<a href=/never>Away</a>", "/never": slow(600)}
    app = gui.web(site.url, timeout=60)
    verdict = verdict_of(app, gui.effect(GO, expect=lambda *_: True), GO)
    assert verdict.ok
    assert "/never was still busy after 60 s" in verdict.remarks[0]
    with pytest.raises(gui.Crash, match="GET /never was not answered in 60 s"):
        app([gui.click("Away")])
    assert app([]).state["out"]["text"] == "-"
    app.close()


def test_websocket_traffic_is_waited_for(site, monkeypatch):
    monkeypatch.setattr("morph.gui._web.traffic._ANSWER", 60)  # for a busy machine

    def answer(socket):
        for message in socket:
            time.sleep(0.6)
            socket.send("working")
            socket.send(message.upper())

    with websockets.sync.server.serve(answer, "127.0.0.1", 0) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        place = f"127.0.0.1:{server.socket.getsockname()[1]}"
        site.pages = {
            "/": f"""<p id=out>-</p><button onclick="socket.send('hi')">Go</button><script>
            socket = new WebSocket("ws://{place}");
            socket.onmessage = (message) => (out.textContent = message.data)</script>"""
        }
        app = gui.web(site.url, origins=[f"http://{place}"], timeout=60)
        trace = app([GO])
        app.close()
    assert (trace.state["out"]["text"], trace.remarks) == ("HI", ())


def with_login(site):
    """Serve a page behind a login, and return the sessions that are valid and all that were."""
    valid, made = set(), []

    def home(request):
        if request.form.get("pin") == [PASSWORD]:
            made.append(f"session={len(made)}")
            valid.add(made[-1])
            request.more |= {"Set-Cookie": made[-1], "Location": "/"}
            return 302
        if request.headers["Cookie"] in valid:
            return """<main><p id=out></p><button onclick="out.textContent += '!'">Go</button>
            <script>out.textContent = localStorage.who</script></main>"""
        return """<form method=post onsubmit="localStorage.who = 'qa'">
        <label for=p>PIN</label><input id=p name=pin type=password>
        <button type=button>Agree</button><button>Enter</button></form>"""

    site.pages = {"/": home}
    return valid, made


def test_a_login_is_played_once_for_as_long_as_it_works(site):
    valid, made = with_login(site)
    start = [gui.type("PIN", PASSWORD), gui.click("Agree"), gui.click("Enter"), GO]
    app = gui.web(site.url, start=start, within="main", timeout=60)
    traces = [app([GO]), app([GO])]
    assert len(made) == 1
    valid.clear()
    traces.append(app([GO]))
    app.close()
    assert len(made) == 2
    assert traces[0] == traces[1] == traces[2]
    assert [state["out"]["text"] for state in traces[0].states] == ["qa!", "qa!!"]


def test_a_start_that_leaves_nothing_stored_is_played_in_every_run(site):
    site.pages = {"/": "<p id=out>-</p><button onclick=\"out.textContent += '!'\">Go</button>"}
    app = gui.web(site.url, start=[GO], timeout=60)
    assert [app([]).state["out"]["text"] for _ in "12"] == ["-!", "-!"]
    app.close()


@pytest.mark.parametrize(
    ("code", "status"), [("localStorage.rows = rows.innerHTML", "held"), ("", "violated")]
)
def test_reload_keeps(site, code, status):
    site.pages = {
        "/": f"""<input id=find><ul id=rows></ul>
        <button onclick="rows.innerHTML += '<li>tea'; {code}">Go</button>
        <script>rows.innerHTML = localStorage.rows ?? ""</script>"""
    }
    assert verdict_of(site.app, gui.reload_keeps(GO), gui.type("find", "x")).status == status


@pytest.mark.parametrize(("rows", "status"), [("<li>a<li>b", "held"), ("<li>a", "violated")])
def test_back_returns(site, rows, status):
    site.pages = {
        "/": f"""<ul id=rows><li>a<li>b</ul><a href=#one>Go</a><script>
        onhashchange = () => (rows.innerHTML = location.hash ? "" : "{rows}")</script>"""
    }
    assert verdict_of(site.app, gui.back_returns(GO)).status == status


@pytest.mark.parametrize(("rows", "status"), [("<li>b", "held"), ("<li>b<li>b", "violated")])
def test_filter_narrows(site, rows, status):
    site.pages = {"/": "<ul><li>a<li>b</ul><a href=/some>Go</a>", "/some": f"<ul>{rows}</ul>"}
    assert verdict_of(site.app, gui.filter_narrows(GO, of="list")).status == status


@pytest.mark.parametrize(("code", "status"), [("", "held"), ("localStorage.gone = 1", "violated")])
def test_cancel_on_a_confirmation_page(site, code, status):
    site.pages = {
        "/": """<ul id=rows><li>a</ul><a href=/sure>Delete</a>
        <script>if (localStorage.gone) rows.innerHTML = ""</script>""",
        "/sure": f'<a href=/elsewhere onclick="{code}">Cancel</a>',
        "/elsewhere": "<ul><li>other</ul>",
    }
    assert verdict_of(site.app, gui.cancel_changes_nothing("Delete")).status == status


@pytest.mark.parametrize(("alt", "status"), [("True", "held"), ("False", "violated")])
def test_a_column_of_times_is_no_alarm_and_hides_no_icon(site, alt, status):
    site.pages = {
        "/": lambda _: (
            f"""<table><tr><td>{time.time()}<td><img id=icon alt=True width=9></table>
        <button onclick="icon.alt = '{alt}'">Go</button>"""
        )
    }
    verdict = verdict_of(site.app, scripts.equivalent([], [gui.key("main", "F5"), GO]))
    assert verdict.status == status
    assert any("varied" in remark for remark in verdict.remarks) == (status == "held")


def test_scrolling_dragging_and_uploading(site):
    site.pages = {
        "/": """<p id=out>-</p><script>const say = (text) => (out.textContent = text);
        onscroll = () => scrollY > 2000 && say("end")</script>
        <p id=card draggable=true>tea</p>
        <p id=bin ondragover="event.preventDefault()" ondrop="say('dropped')">bin</p>
        <input id=file type=file onchange="files[0].text().then((t) => say(t.slice(2, 9)))">
        <input id=unseen type=file hidden onchange="say(files[0].name)">
        <button onclick="unseen.click()">Go</button>
        <div style="height: 40px; overflow: auto" onscroll="scrollTop && say('box')">
        <p id=row style="height: 400px">row</p></div><div style="height: 3000px"></div>"""
    }
    expected = {
        gui.drag("card", "bin"): "dropped",
        gui.upload("file", SHOP.name): "doctype",
        GO: "doctype",
        gui.upload("main", SHOP.name): SHOP.name,
        gui.scroll("row"): "box",
        gui.scroll(): "end",
    }
    trace = site.app(list(expected))
    assert [state["out"]["text"] for state in trace.states[1:]] == list(expected.values())
    assert all(
        event in offered for event, offered in zip(trace.events, trace.offered[:-1], strict=True)
    )


def test_a_flash_message_renumbers_no_list_and_the_former_name_still_works(site):
    site.pages = {"/": SHOP.read_text()}
    trace = site.app([gui.click("Keep"), gui.click("list 2 > item 1")])
    assert [state["list"]["items"] for state in trace.states] == [("tea", "milk")] * 2 + [("milk",)]
    assert trace.state["messages"]["items"] == ("Kept",)


def test_two_versions_may_be_served_at_different_paths(site):
    link = "<a href=next>Go</a>"
    site.pages = {"/": link, "/next": "x", "/old/": link, "/old/next": "x"}
    old = gui.web(f"{site.url}old/", timeout=60)
    assert verdict_of(site.app, relations.matches(old), GO).ok
    old.close()


@pytest.mark.parametrize("version", [1, 2, 3])
def test_baselines_of_each_version_judge_rightly(site, version, monkeypatch):
    baseline = gui.Baseline(FORMATS / f"gui-{version}-web.baseline")
    monkeypatch.setenv("MORPH_PASSWORD_57E", "old-sample")
    relation, script = relations.matches(baseline), baseline.sequences[0]
    site.pages = {"/": SHOP.read_text()}
    verdict = verdict_of(site.app, relation, *script)
    assert (verdict.status, verdict.remarks) == ("held", ())
    site.pages = {"/": SHOP.read_text().replace("event.target.remove()", "lastChild.remove()")}
    verdict = verdict_of(site.app, relation, *script)
    assert verdict.status == "violated"
    assert "old-sample" not in repr(verdict)


def test_a_page_has_the_time_and_the_random_numbers_that_an_old_baseline_holds(site):
    site.pages = {"/": (FORMATS / "gui-1-clock.html").read_text()}
    baseline = gui.Baseline(FORMATS / "gui-1-clock.baseline")
    verdict = verdict_of(site.app, relations.matches(baseline), *baseline.sequences[0])
    assert (verdict.status, verdict.remarks) == ("held", ())


def hang_up(_):
    raise ConnectionAbortedError  # as any exception does, this makes the server send nothing


@pytest.mark.parametrize(
    "home", ["<a href={}>Go</a>", """<button onclick="fetch('{}').catch(() => {{}})">Go</button>"""]
)
def test_a_server_that_hangs_up_is_a_crash_unless_that_is_allowed(site, home):
    site.pages = {"/": home.format("/boom"), "/boom": hang_up, "/flaky": hang_up}
    with pytest.raises(gui.Crash, match="GET /boom failed with net::ERR_EMPTY_RESPONSE"):
        site.app([GO])
    site.pages["/"] = home.format("/flaky")
    assert site.app([GO]).events


def test_a_5xx_answer_to_a_websocket_is_a_crash(site):
    def refuse(request):
        request.protocol_version = "HTTP/1.1"
        return 500

    site.pages = {"/": "<button onclick=\"new WebSocket('/live')\">Go</button>", "/live": refuse}
    with pytest.raises(gui.Crash, match="WebSocket /live was answered with 500"):
        site.app([GO])


def cached(text):
    return lambda request: request.more.update({"Cache-Control": "max-age=999"}) or text


def test_a_run_gets_no_data_from_the_cache_of_an_earlier_one(site):
    for text in ("old", "new"):
        site.pages = {"/": fetching("/data"), "/data": cached(text)}
        assert site.app([GO]).state["out"]["text"] == text


def test_an_answer_that_the_page_never_reads_is_not_waited_for(site):
    def unstored(request):
        request.more |= {"Cache-Control": "no-store", "Content-Length": "2"}
        return "ok"

    site.pages = {"/": "<button onclick=\"fetch('/log')\">Go</button>", "/log": unstored}
    assert site.app([GO]).remarks == ()


def test_a_pages_own_time_and_random_numbers_are_no_alarm(site):
    page = """<table><tr><td id=when><td id=tip><td id=age><td id=kept></table>
    <button onclick="localStorage.at = Date.now(); kept.innerText = 'tea'; {}; show()">Go</button>
    <script>[when.innerText, tip.innerText] = [Date.now(), Math.random()];
    const minutes = () => Math.floor((Date.now() - localStorage.at) / 60000);
    const show = () => (age.innerText = `${{minutes()}} minutes ago`);
    show(); kept.innerText = localStorage.kept ?? ""</script>"""
    for code, status in (("localStorage.kept = 'tea'", "held"), ("", "violated")):
        site.pages = {"/": page.format(code)}
        assert verdict_of(site.app, gui.reload_keeps(GO)).status == status


@pytest.mark.parametrize(
    ("code", "status"), [("", "held"), ("localStorage.note = note.value", "violated")]
)
def test_cancel_must_not_save_what_only_the_form_shows(site, code, status):
    site.pages = {
        "/": "<ul><li>a</ul><a href=/form>Edit</a>",
        "/form": f"""<input id=note><a href=/ onclick="{code}">Cancel</a>
        <script>note.value = localStorage.note ?? ""</script>""",
    }
    assert verdict_of(site.app, gui.cancel_changes_nothing("Edit")).status == status


@pytest.mark.parametrize(
    ("row", "status"), [("<td colspan=2>No results", "held"), ("<td>c<td>3", "violated")]
)
def test_a_table_may_say_that_a_filter_left_nothing(site, row, status):
    table = "<table><tr><td>a<td>1</table><a href=/some>Go</a>"
    site.pages = {"/": table, "/some": f"<table><tr>{row}</table>"}
    assert verdict_of(site.app, gui.filter_narrows(GO, of="table")).status == status


def test_a_check_first_opens_the_pages_that_links_lead_to(site):
    site.pages = {
        "/": "<a href=/a>A</a> <a href=?sort>Sort</a> <a href=/b>B</a>",
        "/a": "<a href=/>Home</a>",
        "/b": "<a href=/a>A</a> <a href=/b/log>Log</a>",
        "/b/log": 500,
    }
    engine = morph.Engine(max_examples=1, shrink_calls=0)
    app = gui.web(site.url, max_steps=1, timeout=60)
    (verdict,) = engine.check(app, gui.toggle_twice()).values()
    app.close()
    assert verdict.witness.runs[0]["script"] == [gui.click("main/B"), gui.click("main/Log")]


def test_a_password_is_hidden_in_the_address_of_a_failed_request(site):
    site.pages = {
        "/": """<input id=p type=password>
        <button onclick="fetch('/in?p=' + encodeURIComponent(p.value))">Go</button>""",
        "/in": 500,
    }
    with pytest.raises(gui.Crash, match=r"GET /in\?p=••• was"):
        site.app([gui.type("p", "h0rse & (cart)"), GO])
