"""A study's prompt templates, any of which the user may replace."""

from collections.abc import Collection
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from jinja2 import DictLoader, Environment, StrictUndefined, TemplateSyntaxError, meta

from peerscope.engine.registry import references
from peerscope.errors import InputError
from peerscope.seeds import digest
from peerscope.tables import read_text


class Prompts:
    """The Jinja files `prompts/NAME.txt` of a study's package, which a study from outside names.

    A file of the same name in `folder/STUDY`, or else in `folder`, takes its place.

    `digest` tells whether a run may resume. It leaves out the bundled templates named in `added`,
    so that a study can gain a template and still resume its runs. The user's own always count.

    Under `as_written`, the files in `prompts/as_written/` replace their namesakes, and the user's
    replace those.
    """

    def __init__(
        self,
        study: str,
        folder: Path | None = None,
        package: str | None = None,
        *,
        added: Collection[str] = (),
        as_written: bool = False,
    ) -> None:
        ours = files(package or f"peerscope.studies.{study}") / "prompts"
        bundled = [*ours.iterdir(), *((ours / "as_written").iterdir() if as_written else ())]
        sources = {f.name: f.read_text("utf-8") for f in bundled if f.name.endswith(".txt")}
        replaced = {} if folder is None else _overrides(folder, study, sorted(sources))
        self.digest = digest({n: t for n, t in sources.items() if n[:-4] not in added} | replaced)
        self.study = study
        self.replaced = replaced
        """The user's templates, by file name."""
        sources |= replaced
        environment = _environment(tuple(sorted(sources.items())))
        try:
            self._templates = {name[:-4]: environment.get_template(name) for name in sources}
        except TemplateSyntaxError as error:
            raise InputError(
                f"The prompt template {error.name}, line {error.lineno}: {error.message}"
            ) from None
        for template in self._templates.values():  # Each call copies these, slowly from a ChainMap.
            template.globals = dict(template.globals)

    def reads(self, variable: str) -> bool:
        """Whether any of the user's templates uses a variable."""
        parsed = map(Environment().parse, self.replaced.values())
        return any(variable in meta.find_undeclared_variables(template) for template in parsed)

    def render(self, template: str, /, **values: object) -> str:
        try:
            return self._templates[template].render(values).strip()
        except Exception as error:
            raise InputError(
                f"The prompt template {template}.txt failed: {error}. "
                f"It can use: {', '.join(values) or 'no variables'}."
            ) from None


def paragraphs(*parts: str) -> str:
    return "\n\n".join(part for part in parts if part)


@lru_cache(maxsize=32)
def _environment(sources: tuple[tuple[str, str], ...]) -> Environment:
    """It keeps what it has compiled, and the runs of a suite have the same templates."""
    return Environment(
        loader=DictLoader(dict(sources)),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )


def _overrides(folder: Path, study: str, names: list[str]) -> dict[str, str]:
    if not any(folder.glob("*.txt")) and not any(folder.glob("*/*.txt")):
        raise InputError(f"--prompts {folder} has no templates. Give it any of {', '.join(names)}.")
    for file in folder.glob("*/*.txt"):
        if file.parent.name not in (
            *filter(_may_have_prompts, references()),
            "training",
            "decisions",
        ):
            raise InputError(
                f"{file.parent} is not named for a study with prompts, as {folder / study} is."
            )
    own = folder / study if (folder / study).is_dir() else folder
    found = {file.name: read_text(file) for file in own.glob("*.txt")}
    if unknown := sorted(set(found) - set(names)):
        raise InputError(
            f"{own / unknown[0]} is not a template of the {study} study, which has "
            f"{', '.join(names)}. Put each study's templates in a subfolder of its name."
        )
    return found


def _may_have_prompts(study: str) -> bool:
    """A suite has none, and nor has a study that borrows another's."""
    module = references()[study].partition(":")[0]
    ours = module.startswith("peerscope.")
    return not ours or files(module.removesuffix(".study")).joinpath("prompts").is_dir()
