"""The ranking that the votes imply, how precise it is, and how methods score against it."""
