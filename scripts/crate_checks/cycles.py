"""Inside a crate, modules form no cycle. It reads paths as rustfmt writes them, and skips tests."""

import graphlib
import re
from collections.abc import Iterator
from pathlib import Path

RustPath = tuple[str, ...]

USE = re.compile(r"^\s*(pub(?:\(\w+\))? )?use ([^;]+);", re.MULTILINE)
PATH = re.compile(r"(?<![\w:])\$?(\w+(?:::\w+)+)")


def expand(tree: str) -> Iterator[RustPath]:
    """Gives a::b and a::c::d for `a::{b, c::d}`."""
    prefixes: list[RustPath] = [()]
    current: RustPath = ()
    for token in re.findall(r"\w+|[{},*]", re.sub(r" as \w+", "", tree)) + [","]:
        if token == "{":
            prefixes.append(prefixes[-1] + current)
        elif token not in "},":
            current += () if token == "self" and len(prefixes) > 1 else (token,)
            continue
        elif current:
            yield prefixes[-1] + current
        if token == "}":
            prefixes.pop()
        current = ()


class Crate:
    def __init__(self, src: Path) -> None:
        self.code: dict[RustPath, str] = {}
        for file in src.rglob("*.rs"):
            parts = file.relative_to(src).with_suffix("").parts
            if "tests" not in parts:
                module = parts[:-1] if parts[-1] in ("lib", "main", "mod") else parts
                text = file.read_text().split("#[cfg(test)]\nmod tests {")[0]
                self.code[module] = re.sub(r"//.*", "", text)

    def absolute(self, module: RustPath, path: RustPath) -> RustPath | None:
        """Returns None for a path into another crate."""
        if path[0] == "crate":
            return path[1:]
        if path[0] == "super":
            return self.absolute(
                module[:-1], path[1:] if path[1] == "super" else ("self", *path[1:])
            )
        if path[0] == "self":
            return module + path[1:]
        return module + path if module + path[:1] in self.code else None

    def home(self, path: RustPath) -> RustPath:
        """Returns the module that defines what `path` names, following re-exports."""
        length = max(end for end in range(len(path) + 1) if path[:end] in self.code)
        module, name = path[:length], path[length : length + 1]
        for _, tree in USE.findall(self.code[module]):
            for imported in expand(tree):
                target = self.absolute(module, imported)
                if name and imported[-1:] == name and target is not None and target != path:
                    return self.home(target)
        return module

    def dependencies(self, module: RustPath) -> set[RustPath]:
        code = self.code[module]
        body = USE.sub("", code)
        paths = [tuple(found.split("::")) for found in PATH.findall(body)]
        for visibility, tree in USE.findall(code):
            # A re-export is no dependency, unless the module uses that name itself.
            used = (
                p
                for p in expand(tree)
                if not visibility or re.search(rf"\b{re.escape(p[-1])}\b", body)
            )
            paths += used
        targets = (self.absolute(module, path) for path in paths)
        return {self.home(target) for target in targets if target is not None} - {module}


def violations(src: Path) -> Iterator[str]:
    crate = Crate(src)
    try:
        graphlib.TopologicalSorter(
            {name: crate.dependencies(name) for name in crate.code}
        ).prepare()
    except graphlib.CycleError as error:
        names = ["::".join(("crate", *module)) for module in reversed(error.args[1])]
        yield f"the modules in {src} form a cycle: {' uses '.join(names)}"
