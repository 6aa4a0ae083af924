"""From files to a module and a `ScriptInfo`."""
