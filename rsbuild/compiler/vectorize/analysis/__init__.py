"""Works out how the cells of a chunk can run together, and whether that pays. Nothing here changes the code.

The files, in the order in which they are used:

    width       how many cells make a chunk
    structure   one order of the blocks that every lane can follow
    facts       the record of those two and of the cell's memory, from which the rest starts
    shapes      how each value differs between the lanes, and how early it can be computed
      rules     the instructions that always keep a shape
      bets      those that keep it nearly always, and what must then be checked
      paths     where the lanes part and meet again
    addresses   the streams and table lookups that the shapes reveal
    progressions  the addresses that are evenly spaced without having a shape
    planner     each safe way to make the chunk's writes, as a `plan`
      overlaps  the run-time checks that make it safe
      columns   the loops whose lanes cannot meet
    cost        whether a plan beats the scalar row

docs/vectorizer-tour.md follows one kernel through them, and defines the words that they use.
"""
