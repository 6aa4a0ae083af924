"""From a file of bitcode, in any of its forms, to a checked module and a `ScriptInfo`."""
