"""JSON: one invoice as an object, or a batch as a list of them."""

import json
from collections.abc import Iterator
from decimal import Decimal

from onceward.lowlevel import Invalid, TooLarge
from scenarios.invoices.files.cells import Spelling
from scenarios.invoices.files.columns import FIELDS, is_a_total_by_name, meaning
from scenarios.invoices.files.fields import MAX_ROWS, Parsed, read_fields
from scenarios.invoices.invoice import RowError

MAX_COMMAS = 50 * MAX_ROWS


class _Pairs(list[tuple[str, object]]):
    """An object's members with their repeats, of which a dict would silently keep the last."""


def read_json(text: str, spelling: Spelling) -> Iterator[Parsed]:
    # Counted first, since parsing makes an object of each. An invoice has at most fifteen members.
    if text.count(",") > MAX_COMMAS or text.count("[") + text.count("{") > MAX_COMMAS:
        raise TooLarge(f"This JSON holds more than {MAX_ROWS:,} invoices could need. Split the file.")
    try:
        document = json.loads(text, parse_float=Decimal, parse_int=Decimal, object_pairs_hook=_Pairs)
    except json.JSONDecodeError as error:
        raise Invalid(f"This is not valid JSON: {error}.") from None
    except RecursionError, ArithmeticError:
        raise Invalid("This JSON nests too deeply, or has a number that is far too large.") from None
    for row, item in enumerate([document] if isinstance(document, _Pairs) else document, 1):
        yield _read_object(row, item, spelling)


def _read_object(row: int, item: object, spelling: Spelling) -> Parsed:
    if not isinstance(item, _Pairs):
        return [RowError(row=row, cause="must be an object")]
    cells: dict[str, object] = {}
    is_a_total = False
    for key, value in item:
        _, name = meaning(key[:40], spelling.columns) or (0, "")
        if name not in FIELDS or name in cells:
            cause = "is given twice" if name in cells else f"is not one of {', '.join(FIELDS)}"
            return [RowError(row=row, column=ascii(key[:40])[1:-1], cause=cause)]
        cells[name], is_a_total = value, is_a_total or (name == "payable" and is_a_total_by_name(key))
    return read_fields(row, cells, spelling, payable_is_a_total=is_a_total)
