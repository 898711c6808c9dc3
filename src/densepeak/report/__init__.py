"""The HTML report: one file that works offline."""

from densepeak.report.page import render_report

__all__ = ["render_report"]
