"""The page in headless Chromium, where one is installed."""

import html
import json
import re
import shutil
import subprocess

import numpy as np
import pytest

import riskbound as rb
from helpers.report_pages import classifier

pytestmark = pytest.mark.slow

BROWSER = next(filter(None, map(shutil.which, ["google-chrome", "chromium"])), None)
NAMES = ["</script><script>document.title = 'ran'</script>", "$x$", "שלום", "wide" * 30]

# The page forbids scripts, so another page frames it at each width and measures it.
PROBE = """<!DOCTYPE html><meta charset="utf-8"><body>
<iframe srcdoc="{page}" width="360"></iframe><iframe srcdoc="{page}" width="1200"></iframe>
<pre></pre>
<script>
onload = () => {{
  const pages = [...document.querySelectorAll("iframe")].map(frame => frame.contentDocument);
  document.querySelector("pre").textContent = JSON.stringify(pages.map(page => ({{
    title: page.title,
    overflows: [page.documentElement, ...page.querySelectorAll(".scrolls")]
      .some(box => box.scrollWidth > box.clientWidth),
    drawn: [...page.images].map(image => image.naturalWidth > 0),
    groups: [...page.querySelectorAll("#promised tbody th")].map(cell => cell.textContent),
    requests: page.defaultView.performance.getEntriesByType("resource").length,
  }})));
}};
</script>"""


@pytest.mark.skipif(BROWSER is None, reason="neither google-chrome nor chromium is installed")
def test_the_page_fits_a_phone_and_a_wide_screen_with_all_its_pictures(tmp_path):
    scores, labels = classifier(800)
    groups = np.array(NAMES)[np.arange(800) % 4]
    cert = rb.calibrate(scores, labels, groups=groups, loss="miscoverage", max_risk=0.2)
    page = cert.report(scores, labels, groups, pictures=lambda row: np.eye(8), worst=2)
    probe = tmp_path / "probe.html"
    probe.write_text(PROBE.format(page=html.escape(page)), encoding="utf-8")
    # Chromium's sandbox refuses to start as root, as which containers run.
    options = ["--headless", "--no-sandbox", "--disable-background-networking", "--no-first-run"]
    command = [BROWSER, *options, f"--user-data-dir={tmp_path}", "--dump-dom", probe.as_uri()]
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    phone, wide = json.loads(html.unescape(re.search("<pre>(.*?)</pre>", dom)[1]))
    for seen in (phone, wide):
        assert seen["title"] == "Risk report"
        assert not seen["overflows"]
        assert seen["drawn"] == [True] * 7
        assert set(seen["groups"]) == {*NAMES[:3], NAMES[3][:80] + "…"}
        assert seen["requests"] == 0
