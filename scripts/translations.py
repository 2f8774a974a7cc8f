"""Bring the French catalogue in line with the source's messages, and compile it."""

from pathlib import Path

from babel.messages import Catalog, extract, mofile, pofile

ROOT = Path(__file__).parent.parent
CATALOGUE = ROOT / "datasette_acp" / "locale" / "fr" / "LC_MESSAGES" / "datasette_acp.po"
METHODS = {"datasette_acp": ("**.py", "python"), "templates": ("acp_*", "jinja2.ext:babel_extract")}


def extract_messages():
    """Each message as a string or, if it has a plural, as a pair."""
    return {
        message
        for directory, method in METHODS.items()
        for _file, _line, message, *_rest in extract.extract_from_dir(
            ROOT / directory,
            [method],
            {"acp_*": {"silent": "false"}},
            {"_": None, "ngettext": (1, 2)},
        )
    }


def read_catalogue():
    with CATALOGUE.open("rb") as file:
        return pofile.read_po(file)


def update_catalogue():
    old = read_catalogue()
    new = Catalog("fr", header_comment="# French messages of datasette-acp.", fuzzy=False)
    new.creation_date = new.revision_date = old.creation_date
    new.project, new.version, new.msgid_bugs_address = "datasette-acp", "", ""
    new.last_translator = new.language_team = ""
    new.mime_headers = [("Plural-Forms", "nplurals=2; plural=(n > 1);")]
    for message in extract_messages():
        existing = old.get(message)
        new.add(message, existing.string if existing else None)
        # Babel takes a percent sign for a printf field, which no message has.
        new[message].flags.clear()
        if not (existing and existing.string):
            print("To translate:", message)
    with CATALOGUE.open("wb") as file:
        pofile.write_po(file, new, width=0, sort_output=True)
    with CATALOGUE.with_suffix(".mo").open("wb") as file:
        mofile.write_mo(file, new)


if __name__ == "__main__":
    update_catalogue()
