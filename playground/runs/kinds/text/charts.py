"""A given text has the same charts as a written one."""

from playground.runs.kinds.sample.charts import CHARTS

__all__ = ["CHARTS"]
