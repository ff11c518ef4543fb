from importlib.util import find_spec

if not (find_spec("matplotlib") and find_spec("jinja2")):
    collect_ignore_glob = ["test_*.py"]
