"""Skip the doctests that need an extra which is not installed."""

from importlib.util import find_spec

collect_ignore = []
if find_spec("statsforecast") is None:
    collect_ignore.append("sktime_stability/forecasting/_statsforecast.py")
    collect_ignore.append("sktime_stability/forecasting/_mapa.py")
