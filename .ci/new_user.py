"""Runs the README's first example in an environment without extras, and asks for each extra."""

import re
import subprocess
import sys
from pathlib import Path

import morph

assert "site-packages" in morph.__file__, morph.__file__
readme = Path(sys.argv[1]).read_text()
example, shown = re.search(r"```python fails\n(.*?)```.*?```text\n(.*?)```", readme, re.S).groups()
Path("test_median.py").write_text(example)
command = [sys.executable, "-m", "pytest", "-q", "--hypothesis-seed=0", "test_median.py"]
output = subprocess.run(command, capture_output=True, text=True, check=False).stdout
missing = [line for line in shown.splitlines() if line.strip() not in output]
assert "1 failed" in output and not missing, f"{missing}\n{output}"

relation = morph.Relation("zero", follow=lambda source: source.but(x=0))
report = morph.check(abs, relation, x=morph.each([1]))
assert "<table" in report._repr_html_()
picture = Path(sys.argv[1]).parent / "docs" / "report.png"
uses = {
    "qt": lambda: morph.gui.qt(object),
    "web": lambda: morph.gui.web("http://127.0.0.1/"),
    "notebook": report.explore,
    "perception": lambda: morph.perception.same_parts()(picture, picture),
    "stochastic": lambda: morph.check(
        abs, morph.stochastic.in_distribution(relation), x=morph.each([1])
    ),
    "study": lambda: morph.study.Study(re).run(abs, relation, x=morph.each([1])),
}
for extra, use in uses.items():
    try:
        use()
    except (morph.UsageError, ImportError) as error:
        assert f"[{extra}]" in str(error), error
    else:
        sys.exit(f"the extra {extra} was not asked for")
