"""The report: report.html, its figures, and its tables as CSV and LaTeX."""
