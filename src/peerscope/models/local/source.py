"""Finds a model's files and fingerprints them, without fetching or loading its weights."""

import hashlib
from dataclasses import dataclass
from fnmatch import fnmatch
from pathlib import Path
from typing import TypeVar

from huggingface_hub import errors as hub_errors
from huggingface_hub import snapshot_download
from pydantic import TypeAdapter, ValidationError

from peerscope.errors import InputError, RunStopped, first_line
from peerscope.models.base import Profile
from peerscope.seeds import digest

T = TypeVar("T")

# Only the files that can change an answer: a model's folder may also hold notes and checkpoints.
_SMALL_FILES = (
    *("*config.json", "*.index.json", "peerscope.json", "*.jinja", "*.py", "*.model"),
    *("tokenizer*", "*tokens*.json", "vocab.*", "merges.txt", "tekken.json", "*.tiktoken"),
)
_WEIGHT_FILES = ("*.safetensors",)
_NOT_FETCHED = ("*/*", "consolidated*")


@dataclass(frozen=True, slots=True)
class Source:
    """A model or an adapter, pinned to one version of its files."""

    name: str
    folder: Path
    version: str
    """A hub commit, or a hash of the folder's files."""
    repo: str | None = None
    base: "Source | None" = None
    """The model that an adapter modifies."""
    trusted: bool = False
    """Whether the Python code that comes with it may run."""

    @property
    def identity(self) -> str:
        own = f"{self.repo or 'folder'}@{self.version}"
        return f"{own} on {self.base.identity}" if self.base else own

    @property
    def config_folder(self) -> Path:
        return self.base.config_folder if self.base else self.folder

    @property
    def tokenizer_folder(self) -> Path:
        if self.base and not (self.folder / "tokenizer_config.json").exists():
            return self.base.tokenizer_folder
        return self.folder

    def fetch_weights(self) -> Path:
        """The folder, once it holds the weights."""
        if self.repo:
            _download(self.repo, self.version, _WEIGHT_FILES)
        if not any(self.folder.glob("*.safetensors")):
            raise InputError(
                f"hf:{self.name} has no .safetensors weights. Pickled weights (.bin, .pt) can run "
                "code, so they are never loaded: convert them with save_pretrained. "
                "For a GGUF file, start llama-server and use openai:NAME@URL."
            )
        return self.folder

    def profile(self) -> Profile:
        path = self.folder / "peerscope.json"
        return _read_json(path, Profile) if path.exists() else Profile()


def find_source(name: str, *, trusted: bool = False, adapters: tuple[str, ...] = ()) -> Source:
    """Resolve a folder or a hub name. `adapters` are those that led here."""
    path, repo = Path(name).expanduser(), None
    if name and path.is_dir():
        folder, version = path.resolve(), _hash_folder(path)
    elif not name or path.exists() or name.startswith((".", "/", "~")):
        raise InputError(f"hf:{name} is not a folder. Give the folder that holds config.json.")
    else:
        repo, _, revision = name.partition("@")
        folder = _download(repo, revision or None, _SMALL_FILES)
        version = folder.name
    if (folder / "adapter_config.json").exists():
        return Source(name, folder, version, repo, _find_base(folder, trusted, adapters), trusted)
    if not (folder / "config.json").exists():
        raise InputError(
            f"hf:{name} has neither config.json nor adapter_config.json. "
            "Give a model or a PEFT adapter as save_pretrained writes it."
        )
    return Source(name, folder, version, repo, trusted=trusted)


def _find_base(folder: Path, trusted: bool, adapters: tuple[str, ...]) -> Source:
    path = folder / "adapter_config.json"
    config = _read_json(path, dict)
    name = config.get("base_model_name_or_path")
    if not isinstance(name, str) or not name or str(folder) in adapters:
        raise InputError(f"{path} names no base model. Set base_model_name_or_path in it.")
    if config.get("revision") and not Path(name).is_dir():
        name = f"{name}@{config['revision']}"
    try:
        return find_source(name, trusted=trusted, adapters=(*adapters, str(folder)))
    except InputError as error:
        raise InputError(f"The base model named in {path} cannot be used. {error}") from None


def _download(repo: str, revision: str | None, patterns: tuple[str, ...]) -> Path:
    try:
        folder = snapshot_download(
            repo,
            revision=revision,
            allow_patterns=list(patterns),
            ignore_patterns=list(_NOT_FETCHED),
        )
    except Exception as error:
        raise _explain_download(repo, revision, error) from None
    return Path(folder)


def _explain_download(repo: str, revision: str | None, error: Exception) -> Exception:
    if isinstance(error, hub_errors.GatedRepoError):
        return InputError(
            f"hf:{repo} is gated. Accept its terms on the Hugging Face Hub, then run: hf auth login"
        )
    if isinstance(error, hub_errors.RevisionNotFoundError):
        return InputError(f"hf:{repo} has no revision {revision!r}. Check it, or leave it out.")
    name = f"{repo}@{revision}" if revision else repo
    response = getattr(error, "response", None) or getattr(error.__cause__, "response", None)
    refused = getattr(response, "status_code", None) in (401, 403, 404)
    if refused or isinstance(error, hub_errors.HFValidationError):
        return InputError(
            f"hf:{name} is neither a folder nor a model that the Hugging Face Hub offers you. "
            "Check the spelling (hf:ORG/NAME). For a private model, run: hf auth login"
        )
    return RunStopped(
        f"hf:{repo} could not be downloaded: {first_line(error)}. "
        "Check the name, the network and the free disk space, or use hf:FOLDER."
    )


def _hash_folder(folder: Path) -> str:
    hashes = {}
    try:
        for path in folder.iterdir():
            if path.is_file() and any(fnmatch(path.name, p) for p in _SMALL_FILES + _WEIGHT_FILES):
                with path.open("rb") as file:
                    hashes[path.name] = hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"hf:{folder} cannot be read: {error}. Check its permissions.") from None
    return digest(hashes)


def _read_json(path: Path, kind: type[T]) -> T:
    try:
        return TypeAdapter(kind).validate_json(path.read_text("utf-8-sig"))
    except ValidationError as error:
        fault = error.errors()[0]
        cause = ": ".join(map(str, [*fault["loc"], fault["msg"]]))
    except (OSError, UnicodeError) as error:
        cause = str(error)
    raise InputError(f"{path} cannot be read: {cause}. Correct it.")
