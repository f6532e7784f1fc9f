"""The functions and classes that users call. Each is a thin layer over the engine."""
