"""The values that the paper leaves open. docs/attributes.md gives the reason for each."""

TAIL = 0.5
SHIFT = 1.0
NEIGHBOURHOOD = 0.5
