"""The keys of JSON results, as paths."""

import json


def keys_in(printed):
    def paths(value, above):
        if isinstance(value, list):
            return {path for item in value for path in paths(item, above)}
        items = value.items() if isinstance(value, dict) else ()
        return {path for key, item in items for path in (f"{above}.{key}", *paths(item, f"{above}.{key}"))}

    return paths([json.loads(line) for line in printed.splitlines()], "")
