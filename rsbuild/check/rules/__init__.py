"""The checks, by subject. Each yields faults; `rules.toml` says when they count and how to mend them."""
