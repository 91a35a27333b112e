"""The different things that ranks ran in one step, and which of them is right."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from graphtrace.analyze.ranks.align import Edit
from graphtrace.analyze.ranks.stepwise.edit_script import edit_script


@dataclass(eq=False)
class Version:
    text: str
    is_cut: bool
    members: list[int]  # positions in the program; the first has run all of `text`
    size: int  # in ranks

    def distance(self, usual: str) -> int:
        """A graph in another's place is as far off as one that is missing, and so is any change of order."""
        if sorted(self.text) == sorted(usual):
            return int(self.text != usual)
        edits = edit_script(usual, self.text, other_is_cut=self.is_cut)
        return sum(max(edit.ref_end - edit.ref_start, edit.end - edit.start) for edit in edits)


def distinct_versions(found: Iterable[Version]) -> list[Version]:
    """Most ranks first. One that is cut short joins the version that it began, if only one begins so."""
    versions: dict[str, Version] = {}
    for version in sorted(found, key=lambda version: (version.is_cut, -len(version.text))):
        if version.is_cut:
            homes = [each for text, each in versions.items() if text.startswith(version.text)]
        else:
            homes = [versions[version.text]] if version.text in versions else []
        if not homes:
            versions[version.text] = version
        elif len(homes) == 1:
            homes[0].members = [*homes[0].members, *version.members]
            homes[0].size += version.size
    return sorted(versions.values(), key=lambda version: -version.size)


def version_in_the_right(versions: list[Version], usual_steps: list[str]) -> Version | None:
    """That of the majority; else the one nearest to a usual step; else none."""
    largest = max(versions, key=lambda version: version.size)
    if 2 * largest.size > sum(version.size for version in versions):
        return largest
    if not usual_steps:
        return None
    distances = [min(map(version.distance, usual_steps)) for version in versions]
    return versions[distances.index(min(distances))] if distances.count(min(distances)) == 1 else None


def differing_spans(versions: list[Version]) -> list[tuple[int, int]]:
    """For each version, the part from the first edit against the first version to the last."""
    base = versions[0]
    scripts = [_script(base, version) for version in versions[1:]]
    start, end = min(edits[0].ref_start for edits in scripts), max(edits[-1].ref_end for edits in scripts)
    ends = (
        min(edits[-1].end + end - edits[-1].ref_end, len(each.text))
        for edits, each in zip(scripts, versions[1:], strict=True)
    )
    return [(start, each) for each in (end, *ends)]


def _script(base: Version, version: Version) -> list[Edit]:
    """Where a record stops on what the other did not run there, it ran that instead of what the other did."""
    *edits, last = edit_script(base.text, version.text, base.is_cut, version.is_cut)
    size = max(last.ref_end - last.ref_start, last.end - last.start)
    if (version.is_cut and last.end == len(version.text)) or (base.is_cut and last.ref_end == len(base.text)):
        ref_end, end = min(last.ref_start + size, len(base.text)), min(last.start + size, len(version.text))
        last = last._replace(ref_end=ref_end, end=end)
    return [*edits, last]
