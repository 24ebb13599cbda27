"""A model's `config.json`, from the hub or a folder. Nothing else of the model is fetched."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

from huggingface_hub import errors, hf_hub_download

from shapez3.frontends.torch.naming import Target
from shapez3.frontends.torch.running import described
from shapez3.trace.diagnostics import InputError, Location

_FILE = "config.json"
_BY_FOLDER = f"or name a folder that holds its {_FILE}, as `hf:./FOLDER`"


def configuration_file(target: Target) -> Path:
    """A name is a folder if there is one, or if it is written as a path."""
    path = (
        target.folder / Path(target.name).expanduser() if target.name.startswith("~/") else target.folder / target.name
    )
    if path.is_file():
        return path
    if path.is_dir():
        if not (path / _FILE).is_file():
            hint = f"copy the model's {_FILE} into it; no other file is needed"
            raise InputError(f"the folder `{target.name}` has no {_FILE}", target.location, hint)
        return path / _FILE
    if target.name.startswith((".", "~")) or Path(target.name).is_absolute():
        raise InputError(f"there is no folder `{target.name}`", target.location, f"name one that holds a {_FILE}")
    try:
        return Path(hf_hub_download(target.name, _FILE))
    except Exception as error:
        message, hint = _explained(error, f"`{target.name}`")
        raise InputError(message, target.location, hint) from None


def _explained(error: Exception, name: str) -> tuple[str, str]:
    if isinstance(error, errors.HFValidationError):
        return f"{name} is neither a folder nor a name on the Hugging Face hub", "a name is written `hf:OWNER/MODEL`"
    if isinstance(error, errors.GatedRepoError):
        return f"{name} is gated", f"accept its terms on the hub, and run `hf auth login` or set HF_TOKEN; {_BY_FOLDER}"
    if isinstance(error, errors.RepositoryNotFoundError):
        hint = "check its spelling; for a private model, run `hf auth login` or set HF_TOKEN"
        return f"the Hugging Face hub has no model {name}", hint
    if isinstance(error, errors.RemoteEntryNotFoundError):
        return f"{name} has no {_FILE}, so it is no model of transformers", "for an adapter, name its base model"
    cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
    if isinstance(cause, errors.HfHubHTTPError):
        status = cause.response.status_code
        return f"the Hugging Face hub answers with status {status} for {name}", f"check the name; {_BY_FOLDER}"
    if isinstance(cause, errors.OfflineModeIsEnabled):
        return f"{name} is not in the local cache, and HF_HUB_OFFLINE is set", f"unset it; {_BY_FOLDER}"
    reason = f": {described(cause)}" if cause else ""
    return f"cannot fetch {name} from the Hugging Face hub{reason}", f"check the network; {_BY_FOLDER}"


def read_settings(path: Path) -> dict[str, Any]:
    try:
        text = path.read_text(encoding="utf-8")
        settings = json.loads(text, object_hook=_plain)
    except json.JSONDecodeError as error:
        place = Location(str(path), error.lineno, error.colno, 1, text.split("\n")[error.lineno - 1])
        raise InputError(f"this is not JSON: {error.msg}", place) from None
    except (OSError, ValueError, RecursionError) as error:
        raise InputError(f"cannot read the file: {described(error)}", Location(str(path))) from None
    if not isinstance(settings, dict):
        raise InputError("this is no model's configuration", Location(str(path)), "that is a mapping of settings")
    return settings


def _plain(entries: dict[str, Any]) -> Any:
    """An infinity is saved as a tagged mapping. A choice of kernels may name code on the hub, so it is dropped."""
    if entries.keys() == {"__float__"}:
        return float(str(entries["__float__"]))
    kernels = ("attn_implementation", "experts_implementation")
    return {key: value for key, value in entries.items() if not key.lstrip("_").startswith(kernels)}
