"""JUnit XML: a suite for each backend and a test for each result, with what changed first."""

from collections import Counter
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from ..model.report import BackendReport, Report, Result
from ..text import printable
from . import facts
from .changes import AGAINST_BASELINE, changes_of, explanation
from .summary import nodes_checked, off_by_one

_COUNTED = {"failures": "failure", "errors": "error", "skipped": "skipped"}
_RANK = {kind: rank for rank, kind in enumerate([*AGAINST_BASELINE, None])}


def render(report: Report) -> bytes:
    root = Element("testsuites", name="refops")
    red_first = sorted(report.backends, key=lambda backend: backend.conforms(report.strict))
    for backend in red_first:
        _suite(root, report, backend)
    _count(root)
    indent(root)
    return bytes(tostring(root, encoding="utf-8", xml_declaration=True)) + b"\n"


def _suite(root: Element, report: Report, backend: BackendReport) -> None:
    changes = sorted(changes_of(backend), key=lambda pair: (_RANK[pair[0]], off_by_one(pair[1])))
    counts = Counter(AGAINST_BASELINE[kind] for kind, _ in changes if kind)
    suite = _add(root, "testsuite", name=backend.label)
    properties = _add(suite, "properties")
    for name, value in [
        ("changes", "; ".join(f"{title}: {n}" for title, n in counts.items()) or "none"),
        ("backend", backend.name),
        ("version", backend.version),
        ("outcome", facts.outcome(report, backend)),
        *facts.limits(backend),
        *facts.conditions(report, backend),
        *(
            (f"fingerprint of {facts.kernel_of(each)}", facts.rounding(each))
            for each in backend.fingerprints
        ),
    ]:
        _add(properties, "property", name=name, value=value)
    # CI servers follow a test by class and name, and a new version is no new test.
    alone = sum(other.runtime == backend.runtime for other in report.backends) == 1
    package = (backend.runtime if alone else backend.label).replace(".", "_")
    if backend.incomplete:
        whole = _add(suite, "testcase", classname=package, name="the run is complete")
        _add(whole, "error", message=f"INCOMPLETE: {backend.incomplete}", type="incomplete")
    if backend.nodes and backend.nodes.unchecked:
        whole = _add(suite, "testcase", classname=package, name="every node is checked")
        tag = "failure" if report.is_strict(backend) else "skipped"
        _add(whole, tag, message=nodes_checked(backend.nodes))
    for kind, result in changes:
        group = f"graph.{result.op}" if "graph" in result.traits else result.op
        test = _add(suite, "testcase", classname=f"{package}.{group}", name=result.case)
        if kind or result.verdict != "pass":
            _outcome(test, report, backend, result, kind)
    _count(suite)


def _outcome(
    test: Element, report: Report, backend: BackendReport, result: Result, kind: str | None
) -> None:
    strict = report.is_strict(backend)
    title = AGAINST_BASELINE[kind] if kind else "Known fault" if result.failing else result.verdict
    if off_by_one(result):
        title += ", off by one step"
    message = ": ".join(filter(None, [title, result.cause or result.detail]))
    lines = [f"{term:9} {text}" for term, text in facts.evidence(result)]
    if kind:
        lines += filter(None, [explanation(kind, backend, strict)])
        lines.append(facts.command(report, backend, result))
    if kind == "unstable" or result.blocks(strict):
        tag = "error" if result.verdict in ("crash", "timeout") else "failure"
        symptom = (result.symptom or result.verdict) if result.failing else str(kind)
        _add(test, tag, lines, message=message, type=symptom)
    elif result.failing or result.verdict == "unsupported":
        _add(test, "skipped", lines if result.failing else [], message=message)
    else:
        _add(test, "system-out", [message, *lines])


def _add(parent: Element, tag: str, lines: list[str] | None = None, **attributes: str) -> Element:
    element = SubElement(parent, tag, {key: printable(text) for key, text in attributes.items()})
    element.text = "\n".join(map(printable, lines or ()))
    return element


def _count(element: Element) -> None:
    tags = Counter(each.tag for each in element.iter())
    element.set("tests", str(tags["testcase"]))
    for attribute, tag in _COUNTED.items():
        if element.tag == "testsuite" or tag != "skipped":  # The schema has none on the root.
            element.set(attribute, str(tags[tag]))
