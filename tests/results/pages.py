"""Pages in Chromium."""

from contextlib import contextmanager


@contextmanager
def open_offline(browser, path, *, may_load=(), **options):
    """Open a file, and fail if it has an error or asks for any file but those it `may_load`."""
    allowed = ("data:", "blob:", *(file.as_uri() for file in (path, *may_load)))
    with browser.new_context(offline=True, **options) as context:
        page, problems = context.new_page(), []
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda message: message.type == "error" and problems.append(message))
        page.on("request", lambda r: r.url.startswith(allowed) or problems.append(r.url))
        page.goto(path.as_uri())
        yield page
    assert problems == []


def drawn(page):
    """Wait until a report's 3D view has caught up with its selection, and return the view."""
    view = page.locator("#viewer[aria-busy=false]")
    view.wait_for()
    return view


def colours(page, selector):
    """Count the colours on a canvas."""
    return page.locator(selector).first.evaluate(
        """canvas => {
            const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
            copy.drawImage(canvas, 0, 0);
            const image = copy.getImageData(0, 0, canvas.width, canvas.height);
            return new Set(new Uint32Array(image.data.buffer)).size;
        }"""
    )
