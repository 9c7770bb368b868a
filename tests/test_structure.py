"""The rules of the package that import-linter cannot express."""

import ast
import inspect
import re
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import bbox_codec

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


def public_functions(module):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from public_functions(member)
        elif inspect.isfunction(member):
            yield member


def test_public_functions_are_typed_and_document_what_they_take_and_give():
    modules = bbox_codec, bbox_codec.drawing, bbox_codec.yolo
    functions = {function for module in modules for function in public_functions(module)}
    assert len(functions) > 50
    for function in functions:
        signature = inspect.signature(function)
        text = function.__doc__
        assert Any not in function.__annotations__.values(), function
        assert [name for name in signature.parameters if f"{name}:" not in text] == [], function
        assert signature.return_annotation is None or re.search("Returns:|Yields:", text), function
