"""Every message has its French, and a French page holds no English."""

import gettext
import re
import runpy
import string

import pytest
from support import ROOT

SCRIPT = runpy.run_path(ROOT / "scripts" / "translations.py")
BASE = "/data/decathlon/-/pca"


def get_fields(text):
    return {
        (name, spec) for _text, name, spec, _conversion in string.Formatter().parse(text) if name
    }


def test_every_message_is_translated_with_the_same_fields():
    catalogue = SCRIPT["read_catalogue"]()
    compiled = gettext.translation("datasette_acp", ROOT / "datasette_acp" / "locale", ["fr"])
    messages = SCRIPT["extract_messages"]()
    assert messages == {entry.id for entry in catalogue if entry.id}, "run make translations"
    for message in messages:
        if isinstance(message, str):
            forms = [(message, catalogue[message].string, compiled.gettext(message))]
        else:
            compiled_forms = [compiled.ngettext(*message, count) for count in (1, 2)]
            forms = zip(message, catalogue[message].string, compiled_forms, strict=True)
        for english, french, compiled_form in forms:
            assert french, f"not translated: {english}"
            assert french == compiled_form, "run make translations"
            assert get_fields(french) == get_fields(english)


@pytest.mark.parametrize(
    "page", ["", "/axes", "/variables", "/groups", "/outliers", "/steps", "/row/1", "?_x=99&"]
)
async def test_pages_have_no_english_left(site, page):
    query = "_lang=fr&_clusters=3&_rotate=varimax&_compare=2&_sup_column=Rank&_sup_row=3"
    response = await site.get(f"{BASE}{page}{'' if '?' in page else '?'}{query}")
    assert response.status_code == (400 if "_x=99" in page else 200)
    html = response.text
    main = re.sub(r"(?s)<style.*?</style>", "", html[html.index("<main") : html.index("</main>")])
    text = re.sub(r"<[^>]*>", " ", main) + " ".join(re.findall(r'aria-label="([^"]*)"', main))
    assert not re.findall(r"(?i)\b(?:the|and|of|with|rows?|axis|is)\b", text)
    # A row's page also quotes its cells as they are stored.
    stored = re.findall(r"<td>(\d+\.\d+)</td>", main) if page == "/row/1" else []
    assert re.findall(r"\d+\.\d+", text) == stored


async def test_french_terms_and_numbers(site):
    french = {"accept-language": "fr-FR,fr;q=0.9,en;q=0.8"}
    page = (await site.get(f"{BASE}?_exclude=Rank&_exclude=Points", headers=french)).text
    for expected in ("Valeur propre", "Cercle des corrélations", "individus", "32,7\u202f%"):
        assert expected in page


async def test_json_translates_sentences_but_never_keys_or_codes(site):
    english = await site.get_json(f"{BASE}.json?_column=x", status=400)
    french = await site.get_json(f"{BASE}.json?_column=x&_lang=fr", status=400)
    assert (french.keys(), french["code"]) == (english.keys(), english["code"])
    assert "colonne" in french["error"]
