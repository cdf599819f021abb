"""`str(Marker)` drops parentheses that matter.

Texts have no backslash, which the fixed release does not print faithfully either.

https://github.com/pypa/packaging/issues/1315
"""

from packaging.markers import InvalidMarker, Marker

import morph

PINS = {"bad": ["packaging==26.2"], "good": ["packaging==26.3"]}
OPTIONS = {"seconds": 8, "invalid": (InvalidMarker, ValueError, KeyError)}


def check(engine):
    texts = ['os_name == "posix" and (sys_platform == "linux" or sys_platform == "darwin")']
    texts += ['python_version >= "3.8" or os_name == "nt"']
    printed = morph.Relation("str", follow=lambda run: run.but(text=str(Marker(run["text"]))))
    envs = [{"os_name": a, "sys_platform": b} for a in ("posix", "nt") for b in ("linux", "darwin")]
    subject = lambda text: list(map(Marker(text).evaluate, envs))  # noqa: E731
    return engine.check(subject, printed, text=morph.around(texts).filter(lambda t: "\\" not in t))
