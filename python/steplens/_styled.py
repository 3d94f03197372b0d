"""The command line's styled text, as plain text or as HTML."""

import html
import re

SEQUENCE = re.compile(r"\x1b\[([\d;]*)m")

# The colours can be read on light and on dark notebooks.
STYLES = {
    "1": "font-weight:bold",
    "2": "opacity:.65",
    "31": "color:#e0524a",
    "32": "color:#2e9e5b",
    "33": "color:#c58a00",
    "34": "color:#3b82f6",
    "35": "color:#c257d6",
    "36": "color:#1499a8",
}


def as_plain(styled: str) -> str:
    return SEQUENCE.sub("", styled).rstrip("\n")


def as_html(styled: str) -> str:
    first, *rest = SEQUENCE.split(styled.rstrip("\n"))
    parts, styles = [html.escape(first)], []
    for codes, text in zip(rest[::2], rest[1::2], strict=True):
        for code in codes.split(";"):
            if code in STYLES:
                styles.append(STYLES[code])
            elif code in ("", "0"):
                styles.clear()
        text = html.escape(text)
        parts.append(f'<span style="{";".join(styles)}">{text}</span>' if styles and text else text)
    # MathJax passes over `pre`, which matters since XLA's names of Python frames begin with a dollar sign.
    return f'<pre class="steplens" style="white-space:pre;overflow-x:auto;line-height:1.35">{"".join(parts)}</pre>'


def remark(text: str) -> str:
    return as_html(f"\x1b[2m{text}")
