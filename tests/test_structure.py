"""The rules of the package that import-linter cannot express."""

import ast
import re
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1] / "bbox_codec"
MODULES = {path: ast.parse(path.read_text()) for path in sorted(PACKAGE.rglob("*.py"))}


def private_imports(path, tree):
    """A private module belongs to its package, and to the packages inside that."""
    package = ".".join(path.relative_to(PACKAGE.parent).parts[:-1])
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            for name in (f"{module}.{each.name}" for each in node.names):
                owner = re.match(r"(bbox_codec.*)\._[a-z]", name)
                if owner and not f"{package}.".startswith(f"{owner[1]}."):
                    yield f"{path.relative_to(PACKAGE)}: {name}"


def test_no_package_imports_anothers_private_modules():
    assert [each for item in MODULES.items() for each in private_imports(*item)] == []
    trespass = ast.parse("from ..wire._decode import decode")
    assert list(private_imports(PACKAGE / "yolo/a.py", trespass))


def test_no_library_text_names_a_flag():
    found = [
        f"{path.relative_to(PACKAGE)}: {node.value}"
        for path, tree in MODULES.items()
        if "cli" not in path.relative_to(PACKAGE).parts
        for node in ast.walk(tree)
        if isinstance(node, ast.Constant) and re.search(r"(?<![\w-])--[a-z]", str(node.value))
    ]
    assert found == []
