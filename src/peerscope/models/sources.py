"""Find the user's own code that a module imports, and reload it when it is edited."""

import ast
import hashlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import contextmanager, suppress
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

_loaded_hashes: dict[Path, str] = {}
_added_paths: set[str] = set()
"""The entries that the user's code has put in `sys.path`."""


@contextmanager
def noting_added_paths() -> Iterator[None]:
    before = set(sys.path)
    try:
        yield
    finally:
        _added_paths.update(set(sys.path) - before)


def own_modules(name: str, file: Path, root: Path, *, added_paths: bool = False) -> dict[str, Path]:
    """A module and all that it imports, at any depth, installed libraries aside.

    Imports resolve against `root` first. Source is read, and none is run. What the user's code
    has added to `sys.path` is searched only if asked, so the result is the same once it has run.
    """
    search = [entry for entry in sys.path if added_paths or entry not in _added_paths]
    found = {name: file}
    waiting = [name, *_imports(name, file)]
    while waiting:
        parts = waiting.pop().split(".")
        for end in range(1, len(parts) + 1):
            module = ".".join(parts[:end])
            if module not in found and (path := _source(parts[:end], root, name, search)):
                found[module] = path
                waiting += _imports(module, path)
    return found


def refresh(modules: Mapping[str, Path]) -> bool:
    """Unload the modules if any in memory is not what the disk now has, and say whether it did.

    One may have been edited since a notebook imported it, or be another agent's of the same name.
    """
    hashes = hashes_of(modules)
    stale = [path for name, path in modules.items() if _is_stale(name, path, hashes[path])]
    if stale:
        unload(set(stale))
        for name in modules:
            sys.modules.pop(name, None)
    _loaded_hashes.update(hashes)
    return bool(stale)


def hashes_of(modules: Mapping[str, Path]) -> dict[Path, str]:
    return {path: hashlib.sha256(path.read_bytes()).hexdigest() for path in modules.values()}


def unload(files: Set[Path]) -> None:
    """Make the next import of any of these files run it as it stands on disk."""
    names = tuple(path.name for path in files)
    for name, module in list(sys.modules.items()):
        file = str(getattr(module, "__dict__", {}).get("__file__"))
        # Making a path of each of thousands of modules would be slow.
        if name != "__main__" and file.endswith(names) and Path(file).resolve() in files:
            del sys.modules[name]
    for path in files:
        _loaded_hashes.pop(path, None)
        # Bytecode counts as fresh after an edit that keeps the size, within the same second.
        with suppress(OSError):
            _bytecode(path).unlink()


def _is_stale(name: str, path: Path, now: str) -> bool:
    loaded = getattr(sys.modules.get(name), "__file__", None)
    if loaded and Path(loaded).resolve() != path:
        return not is_installed(Path(loaded))
    if path in _loaded_hashes or not loaded:
        return _loaded_hashes.get(path, now) != now
    with suppress(OSError):  # The bytecode's header has the source's time when it was imported.
        imported = int.from_bytes(_bytecode(path).read_bytes()[8:12], "little")
        return imported != int(path.stat().st_mtime) & 0xFFFFFFFF
    return False


def _bytecode(path: Path) -> Path:
    return Path(importlib.util.cache_from_source(str(path)))


def _source(parts: list[str], root: Path, entry: str, search: Sequence[str]) -> Path | None:
    top = parts[0]
    if top == "peerscope" or top in sys.stdlib_module_names:
        return None
    for folder in _folders_holding(top, root, search):
        stem = folder.joinpath(*parts)
        for path in (stem / "__init__.py", stem.with_name(f"{stem.name}.py")):
            if path.is_file() and (top == entry.partition(".")[0] or not is_installed(path)):
                return path.resolve()
    return None


def _folders_holding(top: str, root: Path, search: Sequence[str]) -> Iterator[Path]:
    yield root
    with suppress(ImportError, ValueError):
        # The other finders are those of editable installs, which need no path.
        finders: list[Any] = [f for f in sys.meta_path if hasattr(f, "find_spec")]
        specs = (f.find_spec(top, search if f is PathFinder else None) for f in finders)
        if spec := next(filter(None, specs), None):
            places = spec.submodule_search_locations or filter(None, [spec.origin])
            yield from (Path(place).parent for place in places)


def is_installed(path: Path) -> bool:
    in_library = any(part in ("site-packages", "dist-packages") for part in path.parts)
    return in_library or path.is_relative_to(sysconfig.get_path("stdlib"))


def _imports(name: str, file: Path) -> Iterator[str]:
    package = name.split(".")[: None if file.name == "__init__.py" else -1]
    with suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = package[: len(package) + 1 - node.level] if node.level else []
                for alias in node.names:
                    yield ".".join(filter(None, [*base, node.module, alias.name]))
