"""Draw the manual's pictures from the tutorial's own reports. It needs Chromium."""

import argparse
import base64
import shutil
from pathlib import Path

from playwright.sync_api import Locator, Page, sync_playwright

import foldlink
from foldlink.results.ranking import alternative_models

DOCS = Path(__file__).resolve().parents[1] / "docs"
FIGURE_WIDTH = 800  # Pixels. The saved view is four times as wide.
_SHRINK = """async ([png, width]) => {
    const bytes = Uint8Array.from(atob(png), (letter) => letter.charCodeAt(0));
    const options = { resizeWidth: width, resizeQuality: "high" };
    const picture = await createImageBitmap(new Blob([bytes]), options);
    const canvas = document.createElement("canvas");
    Object.assign(canvas, { width, height: picture.height });
    canvas.getContext("2d").drawImage(picture, 0, 0);
    return canvas.toDataURL().split(",")[1];
}"""


def show(page: Page, folder: Path, selection: str = "") -> None:
    page.goto("about:blank")
    page.goto(f"{(folder / 'report.html').resolve().as_uri()}#{selection}")
    page.wait_for_selector("#viewer[aria-busy=false]")


def saved(page: Page, button: Locator) -> bytes:
    with page.expect_download() as download:
        button.click()
    return download.value.path().read_bytes()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("results", type=Path, help="the folder that holds dimer/ and contact/")
    results = parser.parse_args().results
    other = alternative_models(foldlink.read_result(results / "dimer"))[0].rank
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 1400, "height": 1400})
        page.set_default_timeout(120_000)
        show(page, results / "dimer", "link=0")
        page.screenshot(path=DOCS / "report.png")

        page.set_viewport_size({"width": 1400, "height": 900})
        show(page, results / "dimer", f"overlay={other}")
        page.locator(".stage").screenshot(path=DOCS / "images/tutorial-overlay.png")

        show(page, results / "contact")
        large = base64.b64encode(saved(page, page.locator("#save-png"))).decode()
        small = page.evaluate(_SHRINK, [large, FIGURE_WIDTH])
        (DOCS / "images/tutorial-figure.png").write_bytes(base64.b64decode(small))
        links = saved(page, page.locator("#link-map .save"))
        (DOCS / "images/tutorial-links.svg").write_bytes(links)


if __name__ == "__main__":
    main()
