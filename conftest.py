import gc
import os
import shutil
import signal
import sys

import pytest
from hypothesis import settings

# Seeded, and with no database, so that every run of the suite tries the same cases.
settings.register_profile("suite", settings.get_profile("default"), derandomize=True, database=None)
settings.load_profile("suite")
# With trio installed, its plug-in would double the start of each of the many test processes.
os.environ["HYPOTHESIS_NO_PLUGINS"] = "1"
# Tests run side by side, so a library's own threads would only spin.
for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(variable, "1")
# Imports make millions of lasting objects, which the collector would visit again and again.
gc.set_threshold(20_000, 20, 20)
# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


def pytest_configure(config):
    config.addinivalue_line("markers", "needs(program, package): skip without a system program")
    config.addinivalue_line("markers", "unix: needs fork or process groups")


def pytest_collection_finish():
    gc.freeze()


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        program, package = marker.args[0], marker.args[-1]
        if shutil.which(program) is None:
            pytest.skip(f"needs {program}, from the system package {package}")


@pytest.fixture
def modules_to_keep():
    modules = {}
    yield modules
    sys.modules.update(modules)


@pytest.fixture
def pytester(modules_to_keep, pytester):
    """pytester unloads what a test imports. A second import of morph would double its classes."""
    yield pytester
    for name, module in sys.modules.copy().items():
        if not str(getattr(module, "__dict__", {}).get("__file__")).startswith(str(pytester.path)):
            modules_to_keep[name] = module


def _forbid_skip(report, config):
    if report.skipped and config.getoption("--no-skips") and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"a skip counts as a failure here: {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _forbid_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _forbid_skip((yield), collector.config)
