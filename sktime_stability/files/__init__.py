"""Tables in CSV and Parquet files, as people save them. They need pyarrow."""

from sktime_stability.files._spelling import Spelling
from sktime_stability.files._vintages import read_vintages

__all__ = ["Spelling", "read_vintages"]
