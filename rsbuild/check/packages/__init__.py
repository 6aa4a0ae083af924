"""Reads APKs, bundles and AARs into the libraries and settings that are checked."""
