"""The small C runtime of standalone libraries, with their glue and headers."""
