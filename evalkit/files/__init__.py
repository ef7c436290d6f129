"""Reading the files that users bring. Every table comes through `table.read_blocks`."""
