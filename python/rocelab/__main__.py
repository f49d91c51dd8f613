from ._cli import script

raise SystemExit(script())
