# These load torch and JAX, and take over a minute. They run when named, as `.ci/run` does.
collect_ignore = ["test_code.py", "test_families.py"]
