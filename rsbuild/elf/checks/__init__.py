"""The checks, by subject. Each yields faults; `data/rules.toml` says when they count and how to mend them."""
