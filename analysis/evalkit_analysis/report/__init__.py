"""All wording of results, and the report that holds it: report.html, its figures and its tables.

`pooled/` and `head_to_head/` each say what one analysis's report holds, out of the parts here. The words need
no matplotlib: only the modules that lay out the page bring it in.
"""
