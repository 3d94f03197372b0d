"""The viewer in a notebook's output: as one page, or from a server."""

import base64
import gzip
import html
import os
import subprocess
import tempfile
from urllib.parse import quote

from . import _binary
from ._errors import InputError

FRAME = 'title="steplens" style="width:100%;height:{height}px;border:1px solid #8884;box-sizing:border-box"'

# The viewer keeps its state in its URL's fragment, which a page in `srcdoc` does not have; hence a blob.
# In a sandbox a blob could not follow its own links. The page's security policy lets only the viewer's script run.
EMBEDDED = """\
<iframe {frame} srcdoc="<script type=module>
const packed = Uint8Array.from(atob('{packed}'), (character) => character.charCodeAt(0));
const page = await new Response(new Blob([packed]).stream().pipeThrough(new DecompressionStream('gzip'))).blob();
location.replace(URL.createObjectURL(new Blob([page], {{ type: 'text/html;charset=utf-8' }})));
</script>"></iframe>"""


class Page:
    """The page of `steplens convert --to html`."""

    def __init__(self, page: str, height: int) -> None:
        self.html = page
        self._frame = FRAME.format(height=int(height))

    def save(self, path: str | os.PathLike[str]) -> None:
        with open(path, "w", encoding="utf-8", newline="") as file:
            file.write(self.html)

    def __repr__(self) -> str:
        return f"<steplens.Page of {len(self.html) / 1e6:.1f} MB: it shows in a trusted notebook, or .save(path)>"

    def _repr_html_(self) -> str:
        packed = base64.b64encode(gzip.compress(self.html.encode(), 6)).decode()
        return EMBEDDED.format(frame=self._frame, packed=packed)


class Viewer:
    """A running `steplens view`. It lasts until it is closed or this process ends."""

    def __init__(self, arguments: list[str], run: str, height: int) -> None:
        self._frame = FRAME.format(height=int(height))
        with tempfile.TemporaryFile() as errors:
            # It ends when its input closes. In a session of its own, interrupting a cell does not reach it.
            self._process = subprocess.Popen(
                [_binary.path(), "view", "--private", "--no-open", *arguments],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=errors,
                start_new_session=True,
            )
            # An output outlives the object that it shows.
            _running.append(self)
            assert self._process.stdout
            with self._process.stdout as output:
                url = output.readline().decode().strip()
            if not url:
                self.close()
                errors.seek(0)
                raise InputError(errors.read().decode(errors="replace").strip().removeprefix("error: "))
        self.url = f"{url}#run={quote(run, safe='')}"

    @property
    def is_running(self) -> bool:
        return self._process.poll() is None

    def close(self) -> None:
        if self in _running:
            _running.remove(self)
            with self._process:
                self._process.terminate()

    def __enter__(self) -> "Viewer":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<steplens.Viewer at {self.url}>"

    def _repr_html_(self) -> str:
        url = html.escape(self.url)
        return f'<iframe src="{url}" {self._frame}></iframe><a href="{url}" target="_blank">Open in a tab</a>'


_running: list[Viewer] = []
