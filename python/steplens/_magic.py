"""`%%steplens`, which profiles a cell of a notebook."""

import argparse
import ast
import linecache
import os
import shlex
import tempfile
from typing import TYPE_CHECKING, Any, NoReturn

import steplens

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell


class Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        from IPython.core.error import UsageError

        raise UsageError(f"{message}\n{self.format_usage()}")


PARSER = Parser(
    prog="%%steplens",
    description="Runs the cell inside steplens.trace, and gives the run, which shows as its report.",
    add_help=False,
)
PARSER.add_argument("--logdir", help="where to keep the trace; by default a new temporary folder")
PARSER.add_argument("-o", "--output", metavar="NAME", help="also put the run in this variable")
PARSER.add_argument("--framework", help="whose profiler to run, if several are imported")
PARSER.add_argument("--view", action="store_true", help="show the viewer below the report")


def register(shell: "InteractiveShell") -> None:
    def magic(line: str, cell: str) -> "steplens.Run | None":
        return profile(shell, PARSER.parse_args(shlex.split(line)), cell)

    magic.__doc__ = PARSER.format_help()
    shell.register_magic_function(magic, "cell", "steplens")


def profile(shell: "InteractiveShell", arguments: argparse.Namespace, cell: str) -> "steplens.Run | None":
    from IPython.display import display

    if arguments.output and not arguments.output.isidentifier():
        PARSER.error(f"`{arguments.output}` cannot name a variable")
    folder = tempfile.mkdtemp(prefix="steplens-")
    statements, last = compiled(shell, cell, os.path.join(folder, "cell.py"))
    write_earlier_cells()
    logdir = arguments.logdir or os.path.join(folder, "logs")
    with steplens.trace(logdir, framework=arguments.framework) as trace:
        exec(statements, shell.user_global_ns, shell.user_ns)
        value = last and eval(last, shell.user_global_ns, shell.user_ns)
    if value is not None and not cell.rstrip().endswith(";"):
        display(value)
    run = steplens.open(trace.folder or logdir)
    if arguments.output:
        shell.user_ns[arguments.output] = run
    if not arguments.view:
        return run
    display(run, run.view())
    return None


def compiled(shell: "InteractiveShell", cell: str, path: str) -> tuple[Any, Any]:
    """The cell's statements, and its last apart if that is an expression. The recorder reads its text from `path`."""
    # With the magic's own line, the numbers are those of the editor. IPython drops blank lines at the start.
    source = shell.transform_cell(cell)
    blank = cell[: len(cell) - len(cell.lstrip())].count("\n") if cell.strip() else 0
    source = "# %%steplens\n" + "\n" * blank + source.lstrip("\n")
    with open(path, "w", encoding="utf-8") as file:
        file.write(source)
    tree = shell.transform_ast(shell.compile.ast_parse(source, path))
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], ast.Expr) else None
    value: Any = last and ast.Expression(last.value)
    return shell.compile(tree, path, "exec"), value and shell.compile(value, path, "eval")


def write_earlier_cells() -> None:
    """The recorder reads code from files. ipykernel names one for each cell, but writes it only for its debugger."""
    home = os.path.join(tempfile.gettempdir(), f"ipykernel_{os.getpid()}")
    try:
        os.makedirs(home, mode=0o700, exist_ok=True)
        if os.lstat(home).st_uid != os.getuid():
            return
        for path in list(linecache.cache):
            if os.path.dirname(path) == home and not os.path.exists(path):
                with open(path, "x", encoding="utf-8") as file:
                    file.writelines(linecache.getlines(path))
    except OSError:
        # Their lines then have numbers and no text.
        return
