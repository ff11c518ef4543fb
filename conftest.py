"""Skip the doctests that need an extra which is not installed."""

from importlib.util import find_spec

collect_ignore = []
if find_spec("statsforecast") is None:
    collect_ignore.append("sktime_stability/forecasting/_statsforecast.py")
    collect_ignore.append("sktime_stability/forecasting/_mapa.py")
if find_spec("matplotlib") is None or find_spec("jinja2") is None:
    collect_ignore += ["sktime_stability/plotting", "sktime_stability/report"]
if find_spec("torch") is None:
    collect_ignore.append("sktime_stability/networks")
    collect_ignore.append("sktime_stability/forecasting/_nbeats.py")
if find_spec("skpro") is None:
    collect_ignore.append("sktime_stability/forecasting/_spline.py")
