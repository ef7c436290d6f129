"""The report on votes between items. `answer` words the first screen, and `contents` lists the rest."""
