"""Function words of English and French, the report's two languages. They describe no subject."""

_ENGLISH = """
about above after again against all also among and another any are around because been before
being below between both but can could did does done down during each even ever every few for from
had has have her here hers him his how into its just many may might more most much must not now off
once one only onto other our out over own same she should since some still such than that the their
them then there these they this those through too under until upon very was were what when where
which while who whom whose why will with within without would yet you your
"""
_FRENCH = """
afin ainsi alors après aussi autre aux avait avant avec avoir bien ceci cela celle celui ces cet
cette chaque chez comme contre dans depuis des donc dont elle elles encore entre est été était
être eux ils les leur leurs lors lui mais même mes moi moins mon nos notre nous ont où par pas
pendant peu peut plus pour puis quand que quel quelle qui sans selon ses soit son sont sous sur tes
toi tous tout toute toutes très une vers vos votre vous
"""
STOP_WORDS = frozenset((_ENGLISH + _FRENCH).split())
