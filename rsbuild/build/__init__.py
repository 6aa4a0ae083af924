"""The steps of a build, and the records that keep their outputs fresh."""
