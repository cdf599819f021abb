"""`str(Marker)` drops parentheses that matter.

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
    return engine.check(lambda text: Marker(text).evaluate(), printed, text=morph.around(texts))
