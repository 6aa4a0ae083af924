"""The header and glue of a standalone library."""
