"""Every attribute, keyword and option that README.md and docs/ name exists."""

import ast
import inspect
import pkgutil
import re
from contextlib import suppress
from pathlib import Path

import pytest

import eqsmith
import eqsmith.data
import eqsmith.simulation
from eqsmith import cli
from eqsmith.model import Model
from eqsmith.model.estimate import FittedParameter
from eqsmith.results.forecast import Forecast
from eqsmith.selection.outcome import Diagnostics

ROOT = Path(__file__).parent.parent
PAGES = {
    path.relative_to(ROOT).as_posix(): path.read_text(encoding="utf-8")
    for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
}
MODULES = [eqsmith, eqsmith.builtin, eqsmith.data, eqsmith.datasets, eqsmith.simulation]
MODULES += [eqsmith.testing]
# The type of each variable that the manual uses.
VARIABLE_TYPES = {
    "arena": eqsmith.Arena,
    "data": eqsmith.Observations,
    "doubt": eqsmith.Doubt,
    "f": eqsmith.simulation.RateFunction,
    "factor": eqsmith.Factor,
    "field": eqsmith.Field,
    "fits": eqsmith.Fits,
    "forecast": Forecast,
    "node": eqsmith.Applied,
    "other": eqsmith.Result,
    "own": FittedParameter,
    "regression": eqsmith.Regression,
    "request": eqsmith.Request,
    "result": eqsmith.Result,
    "search": eqsmith.Search,
    "space": eqsmith.Space,
    "state": eqsmith.Progress,
    "survey": eqsmith.Survey,
    "term": eqsmith.Term,
}
# By page and first heading, the object whose attributes or keywords a table lists.
TABLE_OWNERS = {
    ("data", "Option"): eqsmith.ReadOptions,
    ("discover", "Keyword"): eqsmith.Search,
    ("fit", "Keyword"): eqsmith.fit,
    ("fit", "Argument"): eqsmith.Result.predict,
    ("fit", "It returns"): Forecast,
    ("measurements", "Keyword"): eqsmith.Search,
    ("plugins/differentiator", "Member"): eqsmith.Discretisation,
    ("plugins/fitness-function", "Member"): eqsmith.Fits,
    ("plugins/gene-type", "Member"): eqsmith.Survey,
    ("plugins/gene-type", "Override"): eqsmith.Factor,
    ("plugins/operator", "`space` has"): eqsmith.Space,
    ("plugins/regressor", "Member"): eqsmith.Regression,
    ("results", "Attribute"): eqsmith.Result,
    ("results", "Call"): eqsmith.Result,
    ("simulation", "Function"): eqsmith.simulation,
    ("simulation", "Attribute"): eqsmith.simulation.Validation,
}
# The type of the values of each Result attribute whose table row lists their members.
MEMBER_TYPES = {
    "equations": eqsmith.Equation,
    "model": Model,
    "parameters": FittedParameter,
    "doubts": eqsmith.Doubt,
    "front": eqsmith.FrontEntry,
    "diagnostics": Diagnostics,
    "domain": eqsmith.Domain,
}
PUBLIC_CALLABLES = {
    name: value
    for module in reversed(MODULES)
    for name in getattr(module, "__all__", dir(module))
    if inspect.isfunction(value := getattr(module, name)) or inspect.isclass(value)
    if value.__module__.startswith("eqsmith") and not name.startswith("_")
}


def list_attributes(owner):
    names = set(dir(owner))
    for base in getattr(owner, "__mro__", ()):
        if base.__module__.startswith("eqsmith"):
            names |= {*inspect.get_annotations(base)}
            names |= {*re.findall(r"\bself\.(\w+)", inspect.getsource(base))}
    return names


def list_keywords(function):
    if function is eqsmith.discover:
        function = eqsmith.Search
    names = set(inspect.signature(function).parameters)
    if function in (eqsmith.read, eqsmith.data.read_state):
        names |= list_keywords(eqsmith.ReadOptions)
    return names


def list_snippets(text):
    prose = re.sub(r"```.*?```", "", text, flags=re.DOTALL)
    return re.findall(r"```python\n(.*?)```", text, re.DOTALL) + re.findall(r"`([^`]+)`", prose)


def resolve_name(node, namespace):
    """Return the object that the AST `node` names, or None if its type is unknown."""
    match node:
        case ast.Name(name):
            return namespace.get(name)
        case ast.Attribute(parent, name) if owner := resolve_name(parent, namespace):
            if inspect.ismodule(owner):
                return pkgutil.resolve_name(f"{owner.__name__}.{name}")
            if inspect.isclass(owner):
                assert name in list_attributes(owner), f"{ast.unparse(node)} does not exist"
                return getattr(owner, name, None)


def check_snippet(snippet, namespace):
    nodes = []
    with suppress(SyntaxError):
        nodes = list(ast.walk(ast.parse(snippet)))
    for node in nodes:
        resolve_name(node, namespace)
        if isinstance(node, ast.Call) and callable(function := resolve_name(node.func, namespace)):
            keywords = {keyword.arg for keyword in node.keywords if keyword.arg}
            if keywords and function is not eqsmith.Space.formula:  # which takes any keyword
                assert keywords <= list_keywords(function), ast.unparse(node)


@pytest.mark.parametrize("page", PAGES)
def test_attributes_and_call_keywords_exist(page):
    namespace = PUBLIC_CALLABLES | VARIABLE_TYPES
    namespace |= {module.__name__.rpartition(".")[2]: module for module in MODULES}
    namespace["data"] = eqsmith.Observations
    if page == "docs/results.md":  # its tables name methods without `result.`
        namespace |= vars(eqsmith.Result)
    for snippet in list_snippets(PAGES[page]):
        check_snippet(snippet, namespace)


@pytest.mark.parametrize("page", sorted(set(PAGES) - {"docs/cli.md"}))
def test_keywords_outside_calls_exist(page):
    functions = [eqsmith.discover, eqsmith.compare, eqsmith.read, eqsmith.Result.plot]
    functions += [eqsmith.Constant, eqsmith.Scope, eqsmith.builtin.STLSQ]
    # frozen belongs to dataclass, and key is a placeholder.
    known_keywords = {"frozen", "key"}.union(*map(list_keywords, functions))
    matches = [re.match(r"(\w\w+)=", snippet) for snippet in list_snippets(PAGES[page])]
    assert {match[1] for match in matches if match} <= known_keywords


@pytest.mark.parametrize(("page", "heading"), TABLE_OWNERS)
def test_names_in_reference_tables_exist(page, heading):
    owner = TABLE_OWNERS[page, heading]
    is_keyword = heading in ("Keyword", "Option", "Argument")
    names = list_keywords(owner) if is_keyword else list_attributes(owner)
    pattern = rf"^\| {heading} \|.*\n\|---.*\n((?:\|.*\n)+)"
    rows = "".join(re.findall(pattern, PAGES[f"docs/{page}.md"], re.MULTILINE)).splitlines()
    assert rows
    for row in rows:
        _, first_cell, description = row.split("|", 2)
        for snippet in list_snippets(first_cell):
            name = re.match(r"\w+", snippet)[0]
            assert name in names
            check_snippet(snippet, {name: getattr(owner, name, None)})
            if owner is eqsmith.Result and name in MEMBER_TYPES:
                members = set(re.findall(r"`([a-z_]+)`", description))
                assert members <= list_attributes(MEMBER_TYPES[name])


def test_command_line_options_exist(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "300")
    for command in [[], *([name] for name in cli.COMMANDS)]:
        with pytest.raises(SystemExit):
            cli.main([*command, "--help"])
    option = re.compile(r"--[a-z][a-z-]*")
    assert set(option.findall(PAGES["docs/cli.md"])) <= set(option.findall(capsys.readouterr().out))


def test_public_signatures_can_be_inspected():
    """An annotation with a name that only TYPE_CHECKING imports must not raise NameError."""
    for value in {*PUBLIC_CALLABLES.values(), *VARIABLE_TYPES.values(), *MEMBER_TYPES.values()}:
        for member in [value, *vars(value).values()]:
            function = getattr(member, "fget", None) or getattr(member, "func", member)
            if inspect.isfunction(function := getattr(function, "__func__", function)):
                inspect.signature(function)
