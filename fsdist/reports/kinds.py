"""What differs between reporting on volumes and on prints."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import pandas as pd

from fsdist.errors import ScanError
from fsdist.reports.prints.detection import Detection
from fsdist.reports.prints.pictures import print_pictures
from fsdist.reports.prints.story import print_story
from fsdist.reports.story.findings import Audit
from fsdist.reports.story.outcomes import Story
from fsdist.reports.story.pictures import Picture
from fsdist.reports.volumes.pictures import volume_pictures
from fsdist.reports.volumes.story import volume_story
from fsdist.store.views.contents import Contents


class Kind(NamedTuple):
    story: Callable[[Contents, Detection, Audit | None], Story]
    pictures: Callable[[Contents, pd.Index, float], Iterable[tuple[str, Picture | ScanError]]]


KINDS = {
    "oct": Kind(
        lambda contents, found, _: volume_story(found.table, contents.scanner), volume_pictures
    ),
    "prints": Kind(lambda _, found, audit: print_story(found, audit), print_pictures),
}
