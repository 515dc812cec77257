"""An upload as the one document that is stored of it."""

import io
import re
import zipfile
from collections.abc import Sequence
from typing import Literal

from scenarios.invoices.files.reading import Reading, Upload
from scenarios.invoices.invoice import OwnFile


def archive(uploads: Sequence[Upload], reading: Reading) -> bytes:
    """Several files are zipped, with no compression. Each row that has a file of its own is told where that is."""
    content, offsets = io.BytesIO(), {uploads[0]: 0}
    if len(uploads) > 1:
        with zipfile.ZipFile(content, "w") as zipped:
            for number, upload in enumerate(uploads, 1):
                name = f"{number}-{re.sub(r'[^\w.-]', '_', upload.name or '')}"
                zipped.writestr(zipfile.ZipInfo(name), upload.data)
                offsets[upload] = content.tell() - len(upload.data)
    for place, own in reading.own_files.items():
        suffix: Literal["pdf", "xml"] = "pdf" if own.is_a_pdf else "xml"
        reading.rows[place].own_file = OwnFile(offset=offsets[own], length=len(own.data), suffix=suffix)
    return content.getvalue() or uploads[0].data


def suffix_of(upload: bytes) -> str:
    """Of a stored upload. A spreadsheet's is `txt` or `zip`, so that opening it runs none of its formulas."""
    return "zip" if upload.startswith(b"PK") else "txt"
