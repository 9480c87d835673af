"""The parts of a self-contained HTML page. Every text is escaped, and nothing is fetched."""

import base64
import io
import re
import warnings
from collections.abc import Callable, Iterable, Sequence
from html import escape
from pathlib import Path
from typing import Any

from linkmeans.data.files import atomic

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2633; background: #fff;
       max-width: 56rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { font-size: 1.6rem }
h2 { font-size: 1.15rem; margin: 2.2rem 0 .3rem; padding-top: 1rem; border-top: 1px solid #dde1e8 }
p { color: #4c566a; margin: .3rem 0 .7rem }
dl { display: grid; grid-template-columns: max-content 1fr; gap: .2rem 1.5rem }
dt { color: #4c566a }
dd { margin: 0; font-weight: 600 }
img { width: 100% }
.scroll { overflow-x: auto; margin-bottom: 1rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; white-space: pre }
th, td { padding: .25rem .8rem; text-align: left; border-bottom: 1px solid #e8ebf0 }
.number { text-align: right }
"""


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def section(title: str, *parts: str) -> str:
    return "\n".join([f"<h2>{escape(title)}</h2>", *parts])


def definitions(items: Iterable[tuple[str, str]]) -> str:
    entries = (f"<dt>{escape(term)}</dt><dd>{escape(text)}</dd>" for term, text in items)
    return f"<dl>{''.join(entries)}</dl>"


def table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """A table without its empty columns."""
    columns = [at for at in range(len(header)) if any(row[at] for row in rows)]
    numeric = {at for at in columns if all(re.fullmatch(r"[-+\d.,e%]*", row[at]) for row in rows)}

    def line(tag: str, cells: Sequence[str]) -> str:
        opening = {at: f'<{tag} class="number">' if at in numeric else f"<{tag}>" for at in columns}
        return f"<tr>{''.join(f'{opening[at]}{escape(cells[at])}</{tag}>' for at in columns)}</tr>"

    lines = "\n".join([line("th", header), *(line("td", row) for row in rows)])
    return f'<div class="scroll"><table>\n{lines}\n</table></div>'


def figure(draw: Callable[..., Any], description: str, height: float) -> str:
    """The picture that ``draw(ax=...)`` makes, as an embedded SVG image."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    drawing = io.BytesIO()
    with rc_context({"svg.fonttype": "none", "text.usetex": False}), warnings.catch_warnings():
        # The browser sets the text, with fonts of its own.
        warnings.filterwarnings("ignore", "Glyph|Matplotlib currently does not support")
        canvas = Figure((9, height), layout="constrained")
        draw(ax=canvas.add_subplot())
        canvas.savefig(drawing, format="svg", dpi=150, metadata={"Date": None})
    return image(drawing.getvalue(), "svg+xml", description)


def image(data: bytes, kind: str, description: str) -> str:
    """An embedded image of the ``kind`` "png" or "svg+xml"."""
    encoded = base64.b64encode(data).decode()
    return f'<img alt="{escape(description)}" src="data:image/{kind};base64,{encoded}">'


def write_page(path: str | Path, title: str, parts: Iterable[str]) -> None:
    """Write the page atomically."""
    lines = [
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        f"<title>{escape(title)}</title>\n<style>{_STYLE}</style>\n<h1>{escape(title)}</h1>",
        *parts,
        "</html>\n",
    ]
    with atomic(path) as scratch:
        scratch.write_text("\n".join(lines), encoding="utf-8", errors="replace")
