"""Reads a file that Spillway wrote with someone else's parser, and prints what it holds as JSON."""

import json
import sys
from html.parser import HTMLParser
from pathlib import Path

from junitparser import JUnitXml
from prometheus_client.parser import text_string_to_metric_families


def metrics(path: Path) -> object:
    families = text_string_to_metric_families(path.read_text(encoding="utf-8"))
    return [
        {"name": sample.name, "type": family.type, "labels": sample.labels, "value": sample.value}
        for family in families
        for sample in family.samples
    ]


def junit(path: Path) -> object:
    suites = JUnitXml.fromfile(str(path))
    cases = [
        {
            "name": f"{case.classname} > {case.name}",
            "verdict": type(case.result[0]).__name__.lower() if case.result else "passed",
            "text": (case.result[0].text if case.result else case.system_out) or "",
        }
        for suite in suites
        for case in suite
    ]
    verdicts = [case["verdict"] for case in cases]
    counted = (len(cases), verdicts.count("failure"), verdicts.count("error"), verdicts.count("skipped"))
    assert (suites.tests, suites.failures, suites.errors, suites.skipped) == counted
    return cases


class Page(HTMLParser):
    """Each element as its tag, its class and all the text in it."""

    def __init__(self) -> None:
        super().__init__()
        self.elements: list[dict[str, str]] = []
        self.open: list[dict[str, str]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        self.elements.append({"tag": tag, "class": dict(attrs).get("class") or "", "text": ""})
        if tag not in ("meta", "link", "img"):
            self.open.append(self.elements[-1])

    def handle_endtag(self, tag: str) -> None:
        assert self.open.pop()["tag"] == tag
        if tag == "td":
            self.handle_data("|")

    def handle_data(self, data: str) -> None:
        for element in self.open:
            element["text"] += data


def html(path: Path) -> object:
    page = Page()
    page.feed(path.read_text(encoding="utf-8"))
    return page.elements


if __name__ == "__main__":
    read = {"metrics": metrics, "junit": junit, "html": html}[sys.argv[1]]
    json.dump(read(Path(sys.argv[2])), sys.stdout)
