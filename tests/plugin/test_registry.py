"""Plugins load one by one, and a broken one is named and left out."""

import sys
from importlib import metadata
from types import SimpleNamespace

import pytest

import eqsmith
from eqsmith.builtin.installed import installed_registry
from eqsmith.plugin import registry
from eqsmith.testing.contract import diffusion

HOOK = "import eqsmith\nfrom eqsmith.builtin import STLSQ\n@eqsmith.hookimpl\ndef "
SOUND = HOOK + "eqsmith_regressors(): return [STLSQ(name='sound')]"
BROKEN = {
    "import no_such_module": "ModuleNotFoundError: No module named 'no_such_module'",
    "raise SystemExit(3)": "SystemExit: 3",
    "def (": "SyntaxError",
    "def eqsmith_regressors(): return []": "no @eqsmith.hookimpl hook",
    HOOK + "eqsmith_regresors(): return []": "unknown hook 'eqsmith_regresors'",
    HOOK + "eqsmith_regressors(options): return []": "options",
    HOOK + "eqsmith_regressors(): return {}['key']": "KeyError: 'key'",
    HOOK + "eqsmith_regressors(): STLSQ()": "eqsmith_regressors must return a list",
    HOOK + "eqsmith_regressors(): return STLSQ()": "eqsmith_regressors must return a list",
    HOOK + "eqsmith_regressors(): return [STLSQ]": "STLSQ is a class",
    HOOK + "eqsmith_regressors(): return [STLSQ(name='half'), 7]": "7 is not a Regressor",
    HOOK + "eqsmith_gene_types(): return [STLSQ()]": "not a GeneType: it lacks factors",
    HOOK + "eqsmith_regressors(): return [STLSQ()]": "'eqsmith' already has a regressor 'stlsq'",
}


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Lays modules out as pip would, each with an entry point."""
    modules = []

    def install(**sources):
        record = tmp_path / "trial-1.0.dist-info"
        record.mkdir()
        (record / "METADATA").write_text("Name: trial\nVersion: 1.0\n")
        points = "".join(f"{name} = trial_{name}\n" for name in sources)
        (record / "entry_points.txt").write_text(f"[eqsmith]\n{points}")
        for name, source in sources.items():
            (tmp_path / f"trial_{name}.py").write_text(source)
            modules.append(f"trial_{name}")
        monkeypatch.syspath_prepend(tmp_path)
        assert metadata.version("trial") == "1.0"
        registry._entry_points.cache_clear()

    yield install
    registry._entry_points.cache_clear()
    for module in modules:
        sys.modules.pop(module, None)


def search(**options):
    return eqsmith.discover(diffusion(), preset="sindy", **options)


@pytest.mark.parametrize(("source", "cause"), BROKEN.items(), ids=BROKEN.values())
def test_a_broken_plugin_is_named_and_the_rest_load(install, source, cause):
    install(broken=source, sound=SOUND)
    found = installed_registry()
    (problem,) = found.problems
    assert "'broken'" in problem
    assert cause in problem
    assert found.entries["regressor"]["sound"].plugin == "sound"
    assert all(entry.plugin != "broken" for entry in found.entries["regressor"].values())


def test_a_search_goes_on_and_reports_the_broken_plugin(install):
    install(broken="import no_such_module", sound=SOUND)
    with pytest.warns(RuntimeWarning, match="'broken' was left out"):
        result = search(regressor="sound")
    assert list(result.equations[0].as_dict()) == ["u_xx"]
    assert "'broken' was left out" in " ".join(result.outcome.notes)
    with pytest.warns(RuntimeWarning), pytest.raises(eqsmith.InputError, match="no_such_module"):
        search(regressor="from-the-broken-one")


def test_installed_gene_types_join_unless_they_opt_out(install):
    source = """
class Shy(eqsmith.Formula):
    default = False
"""
    genes = "[eqsmith.Formula('erf(field)', name='keen'), Shy('atan(field)', name='shy')]"
    install(genes=f"{HOOK}eqsmith_gene_types(): return {genes}{source}")

    def used(**options):
        return eqsmith.discover(diffusion(), **options).settings["genes"].split(", ")

    assert {"keen", "shy"} & {*used()} == {"keen"}
    assert {"fields", "keen", "shy"} <= {*used(genes=["default", "shy"])}


@pytest.mark.parametrize(
    ("option", "valid"),
    [
        ("genes", "fields, derivatives"),
        ("differentiator", "weak, finite-difference"),
        ("regressor", "least-squares, lasso"),
        ("fitness", "evidence, inverse-residual"),
        ("search", "evolution, library"),
        ("preset", "auto, epde, sindy"),
    ],
)
def test_an_unknown_name_lists_the_valid_ones(option, valid):
    with pytest.raises(eqsmith.InputError, match=f"'nonesuch'.*{valid}"):
        eqsmith.discover(diffusion(), **{option: "nonesuch"})


def test_a_passed_plugin_lasts_for_one_call():
    class Hooks:
        @eqsmith.hookimpl
        def eqsmith_regressors(self):
            return [eqsmith.builtin.STLSQ(name="mine")]

    assert search(plugins=[Hooks()], regressor="mine").settings["regressor"] == "mine"
    with pytest.raises(eqsmith.InputError, match="no regressor 'mine'"):
        search(regressor="mine")


def test_an_object_of_the_wrong_kind_is_refused():
    with pytest.raises(eqsmith.InputError, match="not a Regressor: it lacks fit"):
        search(regressor=SimpleNamespace(name="mine"))
    with pytest.raises(eqsmith.InputError, match="not a FitnessFunction"):
        search(fitness="".join)


@pytest.mark.parametrize(
    "body",
    [
        "wrapper=True)\ndef eqsmith_regressors():\n    return changed((yield))",
        "hookwrapper=True)\ndef eqsmith_regressors():\n    call = yield\n"
        "    call.force_result(changed(call.get_result()))",
    ],
    ids=["new style", "old style"],
)
def test_a_wrapper_hook_sees_the_parts_before_it_and_may_change_them(install, body):
    before = set(installed_registry().entries["regressor"])
    changed = "[[p for ps in lists for p in ps if p.name != 'stlsq'], [STLSQ(name='new')]]"
    head = HOOK.partition("@")[0] + f"def changed(lists): return {changed}\n"
    install(wrapping=f"{head}@eqsmith.hookimpl({body}")
    found = installed_registry()
    assert not found.problems
    assert set(found.entries["regressor"]) == before - {"stlsq"} | {"new"}
    assert {n for n, e in found.entries["regressor"].items() if e.plugin == "wrapping"} == {"new"}
