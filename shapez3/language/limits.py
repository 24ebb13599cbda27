"""The most that a spec may hold. Each is far above real use, and keeps a refusal quick."""

FILE_BYTES = 32 * 2**20
YAML_DEPTH = 64
ALIASED_CHARACTERS = 2_000_000  # what aliases add to a file, once expanded
EXPRESSION_CHARACTERS = 100_000
EXPRESSION_DEPTH = 150
INTEGER_BITS = 256
EXPONENT = 64  # of a power whose base is not a constant
LIST_ITEMS = 100_000
BLOCK_DEPTH = 32
# How far `repeat` follows an `n` that is a dim: rounds that change the shapes, and rounds in all.
CHANGING_ROUNDS = 32
UNCERTAIN_ROUNDS = 256
SAMPLED_ROUNDS = 16  # of a longer loop that reads its index, before one round stands for the rest
