"""The names of the methods. No numpy here, since a saved table's page uses them."""

from ..messages import Message, _

METHOD_NAMES = {"pca": _("PCA"), "mca": _("MCA"), "famd": _("FAMD")}


def format_report_title(method: str, name: str) -> Message:
    return _("{method} of {name}", method=METHOD_NAMES[method], name=name)
