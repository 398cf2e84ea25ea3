"""Gene types that ship with eqsmith."""
