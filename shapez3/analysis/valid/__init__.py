"""The set of valid sizes as a short condition. Each is guessed from samples, and kept only once it is proved."""
