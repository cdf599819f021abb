import ast
import fractions
import importlib
import textwrap

from morph.study._seeding import SourceFile, shuffled


def changes(tmp_path, monkeypatch, code, name):
    (tmp_path / f"{name}.py").write_text(textwrap.dedent(code), encoding="utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    module = importlib.import_module(name)
    file = SourceFile(module)
    texts = [(site, file.changed(site)) for site in file.sites(module)]
    return {file.diff(site, text).split("\n+", 2)[2].strip() for site, text in texts}


def test_each_operator_changes_one_thing(tmp_path, monkeypatch):
    code = '''
    LIMIT = 5
    def f(a, b=7):
        """Left alone."""
        if a:
            g("é", a < b)
        raise ValueError("left alone")
    def g(a, b):
        return (a + b) % min(a, b)
    '''
    assert changes(tmp_path, monkeypatch, code, "seeded_one") == {
        "if not a:",
        "pass",
        "g('é?', a < b)",
        'g("é", a <= b)',
        'g("é", a > b)',
        "return (a + b) // min(a, b)",
        "return (a - b) % min(a, b)",
        "return (a + b) % max(a, b)",
    }


def test_faults_in_real_code_compile_and_keep_every_line_in_place():
    def places(text):
        nodes = ast.walk(ast.parse(text))
        return [(node.name, node.lineno) for node in nodes if isinstance(node, ast.FunctionDef)]

    file = SourceFile(fractions)
    for site in shuffled(file.sites(fractions), seed=0)[:40]:
        text = file.changed(site)
        assert places(text) == places(file.text) and file.patch(text)
