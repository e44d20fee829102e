"""A comparison as Markdown and as LaTeX. Names stay text in both."""

import re
from collections.abc import Sequence

from dakit.comparison.summary import Table

_MARKDOWN = re.compile(r"[\\`*|<>&]|(?<!\w)_|_(?!\w)|\](?=[(\[])")
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "*": "{*}"}
    | {"→": r"$\to$", "±": r"$\pm$", "†": r"$^\dagger$", "\n": " "}
)


def _markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", " ".join(text.split()))


def to_markdown(title: str, tables: Sequence[Table], notes: Sequence[str]) -> str:
    blocks = [f"# {_markdown(title)}"]
    for table in tables:
        header, *body = ("| " + " | ".join(map(_markdown, row)) + " |" for row in table.rows)
        rule = "|---|" + "--:|" * (len(table.rows[0]) - 1)
        blocks += [f"## {table.title}", "\n".join([header, rule, *body])]
    return "\n\n".join([*blocks, _markdown(" ".join(notes))]) + "\n"


def to_latex(title: str, tables: Sequence[Table], notes: Sequence[str]) -> str:
    lines = [r"% Needs \usepackage{booktabs}"]
    for table in tables:
        header, *body = (
            " & ".join(c.translate(_LATEX) for c in row) + r" \\" for row in table.rows
        )
        caption = " ".join([f"{title}. {table.title}.", *notes]).translate(_LATEX)
        lines += [r"\begin{table}", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{l{'r' * (len(table.rows[0]) - 1)}}}", r"\toprule", header]
        lines += [r"\midrule", *body, r"\bottomrule", r"\end{tabular}", r"\end{table}"]
    return "\n".join(lines) + "\n"
