"""The HTML report of real edits, in Chromium."""

import json
import re
from pathlib import Path

from playwright.sync_api import expect, sync_playwright
from support import SMALL_CLIP
from support.browser import CHROMIUM, CHROMIUM_FLAGS, TIMEOUT_MS

MARKUP_FILE_NAME = "<img src=x onerror=alert(1)>.png"


def test_report_renders_escaped_results_worst_first_without_network_requests(run_cli, tmp_path):
    assert CHROMIUM, "The browser tests need Chromium on PATH."
    Path("in/cat.png").rename(f"in/{MARKUP_FILE_NAME}")
    records = [
        record
        for target in ("fear", "awe,contentment")
        for record in run_cli(f"edit in -e {target} -o {target} --mask-dir masks --json")[1]
    ]
    Path("results.jsonl").write_text("\n".join(map(json.dumps, records)))
    status, [summary], _ = run_cli(
        f"evaluate results.jsonl --json --report report.html --clip {SMALL_CLIP}"
    )
    assert (status, summary["count"]) == (0, 4)
    assert 0.5 < summary["ssim"] < 0.99 and 5 < summary["psnr_outside"] < 40

    expect.set_options(timeout=TIMEOUT_MS)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=CHROMIUM, args=CHROMIUM_FLAGS).new_page()
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        page.goto((tmp_path / "report.html").as_uri(), timeout=TIMEOUT_MS)
        assert [url for url in requested_urls if not url.startswith("data:")] == [page.url]
        assert page.evaluate("[...document.images].map(image => image.naturalWidth)") == [360] * 8
        expect(page.locator("#cases")).to_contain_text(MARKUP_FILE_NAME)
        expect(page.locator("#metrics")).to_contain_text(f"{summary['ssim']:.3f} ± ")
        expect(page.locator("#metrics")).to_contain_text(summary["models"]["tea"])
        expect(page.locator("#confusion tbody th")).to_have_text(["fear", "awe,contentment"])
        sort_keys = [
            (prediction in target, int(percent))
            for caption in page.locator("figcaption").all_inner_texts()
            for target, percent, prediction in re.findall(
                r"(\S+) \((\d+)%\), judged (\w+)", caption
            )
        ]
        assert len(sort_keys) == 4 and sort_keys == sorted(sort_keys)
