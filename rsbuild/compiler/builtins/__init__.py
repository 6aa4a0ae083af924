"""The RenderScript library, generated on demand. `provide` is the way in; `families` holds the definitions."""
