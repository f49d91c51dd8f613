"""The scenario as users write it, in Python or in TOML. The defaults and checks live in C++."""
