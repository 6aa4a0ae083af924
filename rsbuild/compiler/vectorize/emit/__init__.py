"""Writes the widened row that a plan describes. `docs/vectorizer-tour.md` explains the words.

Start with `row.py`. docs/architecture.md says what each file is for.

Two rules hold throughout. No guard can fail once the chunk has changed shared memory, so a chunk can always be
replayed. An inactive lane has no effect: it traps on nothing, changes no memory, and its values reach no result.
"""
