import contextlib
import http.server
import threading
import time
from pathlib import Path

import pytest

import morph
from morph import gui
from morph.gui import Event

pytestmark = pytest.mark.needs("chromium")
SAMPLE = Path(__file__).with_name("web_sample.html")
PREAMBLE = """<!doctype html><meta charset=utf-8><p id=out>-</p>
<script>const say = (text) => (document.getElementById("out").textContent = text)</script>"""


class Server(http.server.ThreadingHTTPServer):
    """Serves `pages`, and counts connections, so that even a silent one shows."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.pages, self.connections = {}, 0
        self.url = f"http://127.0.0.1:{self.server_port}"

    def verify_request(self, *_):
        self.connections += 1
        return True

    def handle_error(self, *_):
        pass  # a tab may close in the middle of a reply


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        body = self.server.pages.get(path)
        if path.startswith("/slow"):
            time.sleep(0.3)
        is_redirect = body is not None and body.startswith("http:")
        self.send_response(404 if body is None else 302 if is_redirect else 200)
        self.send_header("Location" if is_redirect else "X-Unused", body if is_redirect else "")
        self.send_header("Content-Type", "text/javascript" if ".js" in path else "text/html")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write((body or "").encode())

    do_POST = do_GET

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def serving():
    with Server() as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def site():
    """One application, and so one browser, whose page each test replaces."""
    with serving() as server:
        server.app = gui.web(f"{server.url}/", timeout=60)
        yield server
        server.app.close()


@pytest.fixture
def play(site):
    def play(html, *events, **pages):
        site.pages = {"/": PREAMBLE + html} | {f"/{k}": v for k, v in pages.items()}
        trace = site.app(events)
        assert trace.blocked is None
        return trace

    return play


@pytest.fixture
def elsewhere():
    with serving() as server:
        yield server


def outputs(trace):
    return [state["out"]["text"] for state in trace.states]


def test_conformance():
    gui.conformance(gui.web(SAMPLE.as_uri())).raise_if_failed()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"url": "localhost:8000"}, "starts with http://"),
        ({"url": 3}, "takes a URL"),
        ({"url": SAMPLE, "origins": ["*"]}, "is no address"),
        ({"url": SAMPLE, "within": ""}, "CSS selector"),
        ({"url": SAMPLE, "reset": "/reset"}, "takes a function"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(morph.UsageError, match=message):
        gui.web(**arguments)


def test_a_missing_page_is_an_error_and_not_a_pass(site):
    site.pages = {}
    with pytest.raises(morph.UsageError, match="server answered"):
        site.app([])


def test_each_run_starts_with_nothing_stored(play):
    html = """<script>
    say([localStorage.x, sessionStorage.x, document.cookie].join("|"));
    localStorage.x = sessionStorage.x = 1; document.cookie = "x=1";
    onpagehide = () => (localStorage.x = 1);
    </script>"""
    for _ in range(2):
        assert outputs(play(html, gui.key("main", "F5"))) == ["||", "1|1|x=1"]


def test_alert_confirm_and_prompt_are_modal_windows(play):
    html = """<button onclick="say('asking'); say(confirm('Sure?') && prompt('Name?', 'x'));
    alert('bye')">Go</button>"""
    go, ok = gui.click("Go"), gui.click("OK")
    trace = play(html, go, gui.click("Cancel"), ok, go, ok, gui.type("answer", "Ada"), ok, ok, go)
    assert outputs(trace)[1:4] == ["asking", "false", "false"]
    assert outputs(trace)[-2] == "Ada"
    assert trace.states[1]["confirm/message"]["text"] == "Sure?"
    assert trace.offered[1] == (gui.click("confirm/OK"), gui.click("confirm/Cancel"))


def test_a_dialog_while_the_page_loads(play):
    trace = play("<script>say(confirm('Hello?'))</script>", gui.click("OK"))
    assert outputs(trace) == ["-", "true"]


def test_only_what_a_user_can_reach_is_offered(play):
    html = """<button onclick="veil.hidden = false">Open</button>
    <button disabled>Off</button> <button hidden>Gone</button>
    <div style="height: 3000px"></div> <button onclick="say('far')">Far</button>
    <div id=veil hidden style="position: fixed; inset: 0"><button>Above</button></div>"""
    trace = play(html, gui.click("Far"), gui.click("Open"))
    clicks = [[e.label for e in offered if e.kind == "click"] for offered in trace.offered]
    assert (clicks[0], clicks[2]) == (["Open", "Far"], ["Above"])
    assert outputs(trace)[1] == "far"


def test_short_timers_belong_to_their_event_and_long_ones_to_waiting(play):
    html = """<button onclick="setTimeout(say, 200, 'soon'); setTimeout(say, 3000, 'late')">
    Go</button><button>Nothing</button>"""
    trace = play(html, gui.click("Go"), *[gui.click("Nothing")] * 7, gui.wait())
    assert outputs(trace) == ["-", *["soon"] * 8, "late"]


def test_clocks_randomness_and_animations_repeat(play):
    html = """<style>@keyframes glow {to {color: red}} p {animation: glow 1s infinite}
    a {transition: color 2s} a:focus {color: green}</style><a href=#x>Link</a><script>
    setInterval(() => say([new Date(), Date.now(), Math.random(), crypto.randomUUID()]), 30);
    for (const start = Date.now(); Date.now() < start + 5; );
    </script>"""
    first, second = (play(html, gui.click("Link"), gui.click("Link")) for _ in range(2))
    assert first == second
    assert len(set(outputs(first))) == 3


def test_slow_requests_and_navigation_are_waited_for(play):
    html = """<button onclick="fetch('slow').then((r) => r.text()).then(say)">Fetch</button>
    <button onclick="import('./slow.js')">Import</button>
    <form action=slower target=_blank><input name=q></form>"""
    pages = {"slow": "fetched", "slow.js": "say('imported')", "slower": "<p id=out>next</p>"}
    events = (
        gui.click("Fetch"),
        gui.click("Import"),
        gui.key("q", "Enter"),
        gui.key("main", "Alt+Left"),
    )
    assert outputs(play(html, *events, **pages)) == ["-", "fetched", "imported", "next", "-"]


def test_reloading_and_going_back_to_a_posted_page_are_no_crash(play):
    send, back = gui.click("Submit"), gui.key("main", "Alt+Left")
    form = "<form method=post action={}><input type=submit></form>".format
    pages = {"one": f"<p id=out>one</p>{form('two')}", "two": "<p id=out>two</p>"}
    trace = play(form("one"), send, gui.key("main", "F5"), send, back, back, **pages)
    assert [trace.states[at]["out"]["text"] for at in (2, 3, 5)] == ["one", "two", "-"]


def test_markup_and_listeners_that_do_not_show_make_no_difference(play):
    delegated = """<ul onclick="event.target.remove()"><li>one</li><li>two</li></ul>
    <p>2 items</p><p>Done</p>"""
    direct = """<div><ul><li onclick="this.remove()"><span>one</span></li><li>two</li></ul></div>
    <section><div><span>2</span>\n items</div><span hidden>unseen</span></section><p>Done</p>"""
    first, second = (play(html, gui.click("item 1")) for html in (delegated, direct))
    assert first == second
    assert first.states[1]["list"]["items"] == ("two",)
    assert gui.click("main/list > item 1") in first.offered[0]
    assert not any("label" in event.widget for event in first.offered[0])


def test_popups_file_choosers_and_downloads_do_not_hang(play):
    html = """<button onclick="window.open('other').document.write('x'); say('opened')">Pop</button>
    <button onclick="file.click(); say('picked')">Pick</button><input id=file type=file hidden>
    <button onclick="link.click(); say('got')">Get</button><a id=link href=other download></a>"""
    trace = play(html, *map(gui.click, ["Pop", "Pick", "Get"]), other="text")
    assert outputs(trace) == ["-", "opened", "picked", "got"]
    assert trace.states[1]["main"]["leaves for"] == "./other"


def test_a_pages_own_names_do_not_get_in_the_way(play):
    html = """<form>Who <input name=id><input name=role><select id=pick onchange="say(value)">
    <option>a<option>b</select></form><script>class Node {} class Event {} class Map {}
    var navigation = null, name = "mine"</script>"""
    assert outputs(play(html, gui.select("pick", "b"))) == ["-", "b"]


def test_each_kind_of_control_reaches_its_listener(play):
    html = """<style>li button {display: none} li:hover button {display: inline}</style>
    <input id=size type=range max=50 oninput="say(value)">
    <input id=day type=date onchange="say(value)">
    <label><input type=checkbox style="display: none" onchange="say(checked)">Styled</label>
    <ul><li ondblclick="say('twice')">row <button onclick="say('revealed')">x</button></li></ul>
    <p>note <span onclick="say('part')">[close]</span></p>
    <canvas id=board width=100 height=100 onclick="say(Math.round(event.offsetX / 10))"></canvas>
    <div id=rich contenteditable oninput="say(innerText)"></div>
    <iframe srcdoc="<button onclick=&quot;top.out.textContent = 'framed'&quot;>Inner</button>">
    </iframe><div id=host></div><script>host.attachShadow({mode: "open"}).innerHTML =
    `<button onclick="say('shadow')">Shadow</button>`</script>"""
    expected = {
        gui.select("size", 5): "25",
        gui.select("day", 1): "2024-02-29",
        gui.toggle("Styled"): "true",
        gui.double_click("item 1"): "twice",
        gui.hover("item 1"): "twice",
        gui.click("x"): "revealed",
        Event("click", "label #2", "[close]"): "part",
        Event("click", "board", (30, 50)): "3",
        gui.type("rich", "hi"): "hi",
        gui.click("Inner"): "framed",
        gui.click("Shadow"): "shadow",
    }
    assert outputs(play(html, *expected))[1:] == list(expected.values())


@pytest.mark.parametrize(
    "code", ["null.x", "setTimeout(() => null.x, 100)", "Promise.resolve().then(() => null.x)"]
)
def test_errors_are_crashes(play, code):
    with pytest.raises(gui.Crash, match="Cannot read properties of null") as caught:
        play(f'<button onclick="{code}">Go</button>', gui.click("Go"))
    assert type(caught.value).__name__ == "TypeError"


def test_nothing_reaches_another_origin(play, elsewhere):
    away = elsewhere.url
    html = f"""<link rel=preconnect href={away}><img src={away}/pixel><iframe src={away}></iframe>
    <script src={away}/tracker.js></script><a href={away}>Away</a> <a href=hop>Hop</a>
    <form action={away}/form><button>Send</button></form>
    <button onclick="location = '{away}/set'">Leave</button>
    <button onclick="navigator.sendBeacon('{away}'); fetch('{away}'); fetch('hop');
      new WebSocket('{away.replace("http", "ws")}'); window.open('{away}/tab')">Call</button>"""
    events = [gui.click(name) for name in ("Send", "Leave", "Call", "Hop")]
    trace = play(html, *events, gui.key("main", "Alt+Left"), hop=away)
    assert elsewhere.connections == 0
    assert "Away" not in [event.label for event in trace.offered[0]]
    places = [state["main"]["leaves for"] for state in trace.states[1:]]
    assert places[:3] == [f"{away}/form?", f"{away}/set", f"{away}/tab"]
    assert places[3:] == ["a page that did not load", None]


def test_a_local_page_reaches_only_the_origins_that_are_listed(tmp_path, site, elsewhere):
    site.pages = {"/api": "allowed"}
    (tmp_path / "index.html").write_text(f"""{PREAMBLE}<div id=app><p id=got></p></div><script>
    fetch("{elsewhere.url}"); fetch("{site.url}/api").then((r) => r.text())
    .then((text) => (got.textContent = text))</script>""")
    resets = tmp_path / "resets"
    app = gui.web(tmp_path, origins=[site.url], within="#app", reset=resets.touch)
    state = app([]).states[0]
    assert (state["got"]["text"], "out" in state) == ("allowed", False)
    assert (elsewhere.connections, resets.exists()) == (0, True)


def test_a_crash_after_a_blocked_script_says_so(play, elsewhere):
    with pytest.raises(gui.Crash, match=r"kept from http.*library.js. origins="):
        play(f"<script src={elsewhere.url}/library.js></script><script>library()</script>")
