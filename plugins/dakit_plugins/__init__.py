"""The built-in plugins: one package and one entry point a family."""
