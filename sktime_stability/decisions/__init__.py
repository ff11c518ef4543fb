"""Orders placed on forecasts, and the stock and profit that follow."""

from sktime_stability.decisions._inventory import simulate_inventory
from sktime_stability.decisions._newsvendor import newsvendor
from sktime_stability.decisions._orders import next_orders, order_up_to

__all__ = ["newsvendor", "next_orders", "order_up_to", "simulate_inventory"]
