"""Writes the widened row that a plan describes. `docs/vectorizer-tour.md` explains the words.

Read the files in this order:

    row                 the loop over chunks, and the replays between them
    chunk               one chunk: which of the files below deals with each instruction
    lanes, scalars      the two forms that a value takes: a vector, or lane 0 alone
    control_flow        branches and loops as masks; `skipping` says when a masked region needs a test
    guards              how a chunk gives up; `bet_checks` and `overlap_checks` (with `spans`) say when
    loads, stores       memory, with `lane_addresses` and `deferred_stores`
    arithmetic          the rest, with `channels`, `idioms` and `pixel_idioms`
    serial, counting    what waits for the end of the chunk
    totals              what waits for the end of a run of chunks

`taps`, `planes` and `constants` then improve the finished row.

`by_lane`, `vectors`, `stack_variable` and `factor_bank` are their tools, and `split_masks` tidies up after them.

Two rules hold throughout. No guard can fail once the chunk has changed shared memory, so a chunk can always be
replayed. An inactive lane has no effect: it traps on nothing, changes no memory, and its values reach no result.
"""
