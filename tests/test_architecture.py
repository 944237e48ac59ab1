"""What docs/architecture.md says of the imports."""

import ast
import graphlib
import re
from importlib import import_module
from pathlib import Path

ROOT = Path(__file__).parents[1]
LAYERS = ["capture", "fitting", "matching", "bodyprint", "training", "tests", "benchmarks"]
FILES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path
    for layer in LAYERS
    for path in (ROOT / layer).rglob("*.py")
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            names = (f"{node.module}.{alias.name}" for alias in node.names)
            yield from (name if name in FILES else node.module for name in names)


IMPORTS = {module: set(imports_of(path)) for module, path in FILES.items()}


def top(module):
    return module.partition(".")[0]


def test_imports_run_one_way():
    upwards = [
        (module, imported)
        for module, imports in IMPORTS.items()
        for imported in imports & FILES.keys()
        if LAYERS.index(top(imported)) > LAYERS.index(top(module))
    ]
    assert upwards == []


def test_no_modules_import_each_other():
    graph = {module: imports & FILES.keys() for module, imports in IMPORTS.items()}
    assert set(graphlib.TopologicalSorter(graph).static_order()) == set(FILES)


def test_the_product_has_no_mocks_and_the_stages_no_sockets_or_commands():
    for module, imports in IMPORTS.items():
        if top(module) in LAYERS[:4]:
            forbidden = {"unittest", "torch"} | ({"zmq", "typer"} if top(module) != "bodyprint" else set())
            assert not forbidden & set(map(top, imports)), module


def test_every_path_in_the_architecture_page_exists():
    paths = re.findall(r"`(\w+/[\w./]*)`", (ROOT / "docs" / "architecture.md").read_text())
    assert paths and [path for path in paths if not (ROOT / path).exists()] == []


def test_the_api_page_lists_what_is_public_and_all_of_it_exists():
    page = (ROOT / "docs" / "reference.md").read_text().partition("## Python API")[2].partition("## ")[0]
    rows = [re.findall(r"`([\w.]+)`", line) for line in page.splitlines() if line.startswith("| `")]
    public = {module: set(names) for module, *names in rows}
    assert public["bodyprint"] == {*import_module("bodyprint").__all__, "__version__"}
    assert all(hasattr(import_module(module), name) for module, names in public.items() for name in names)


def test_scripts_that_share_out_work_can_be_pickled():
    """Annotations travel with a function, and a worker cannot import a `type` alias from `__main__`."""
    scripts = [path for folder in ("benchmarks", "training") for path in (ROOT / folder).glob("*.py")]
    texts = {path.name: text for path in scripts if "__main__" in (text := path.read_text())}
    assert [name for name, text in texts.items() if "delayed(" in text and "\ntype " in text] == []


def test_every_link_in_the_docs_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for name, anchor in re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists(), (page, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
                assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings], page
