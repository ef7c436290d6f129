"""All that is particular to still images. To the rest of evalkit an item is bytes, with parts and a layout.

The worker's page has the same seam in `web/static/stills.js`.
"""
