"""Runs leat and its peers side by side. `./dev bench` starts it."""
