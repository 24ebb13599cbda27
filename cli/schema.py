"""`shapez3 schema`."""

EXAMPLES = """\b
Example:
  shapez3 schema > shapez3.schema.json

Then start a spec with: # yaml-language-server: $schema=shapez3.schema.json
"""


def schema() -> None:
    """Print a JSON Schema for specs and contracts, for an editor."""
    import json

    from shapez3.contract.schema import json_schema

    from .output import write_text

    write_text(json.dumps(json_schema(), indent=2))
