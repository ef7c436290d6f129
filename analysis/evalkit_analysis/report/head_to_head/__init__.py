"""The report on votes between methods. `answer` words the first screen, and `contents` lists the rest."""
