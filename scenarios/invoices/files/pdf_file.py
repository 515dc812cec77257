"""Hybrid PDFs, Factur-X and ZUGFeRD 2, which carry their e-invoice as an attachment."""

import io
import logging

lazy import pypdf
lazy from pypdf.generic import EmbeddedFile

from onceward.lowlevel import Invalid, TooLarge

logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings quote the file

MAX_XML = 32 * 2**20
_NAMES = {"factur-x.xml", "xrechnung.xml", "zugferd-invoice.xml"}
"""What the standards call the invoice. Any other attachment only goes with it."""


def embedded_invoice(data: bytes) -> bytes | None:
    try:
        attached = list(pypdf.PdfReader(io.BytesIO(data)).attachment_list)
        # ZUGFeRD 1 has the same name in another case, and a file may hold both.
        named = [each for each in attached if _names(each) & _NAMES]
        named = named or [each for each in attached if {name.lower() for name in _names(each)} & _NAMES]
        contents = {each.content for each in named[: len(_NAMES)]}
    except pypdf.errors.FileNotDecryptedError:
        raise Invalid("This PDF needs a password.") from None
    except Exception as error:
        raise Invalid(f"This PDF can't be read ({type(error).__name__}).") from None
    if len(contents) > 1:
        raise Invalid("This PDF holds more than one e-invoice. Send the XML that counts.")
    if any(len(content) > MAX_XML for content in contents):
        raise TooLarge(f"The e-invoice in a PDF holds at most {MAX_XML >> 20} MiB.")
    return next(iter(contents), None)


def _names(attachment: EmbeddedFile) -> set[str]:
    return {str(attachment.name), str(attachment.alternative_name)}
