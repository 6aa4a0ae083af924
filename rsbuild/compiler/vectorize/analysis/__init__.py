"""Works out how the cells of a chunk can run together, and whether that pays. Nothing here changes an instruction.

docs/architecture.md says what each file is for.
docs/vectorizer-tour.md follows one kernel through them, and defines the words that they use.
"""
