"""The demo: drawn faces and scenes, and the papers' studies on them."""
