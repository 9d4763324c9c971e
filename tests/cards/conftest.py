import pytest

SHOP = """
:ann a :Person ; rdfs:label "Ann Lee"@en ; :age 31 ; :shoe "38" ; :status :Active ; :knows :bo, :cy ;
    :home [ :town "Oslo" ] ; :born "1994-02-01"^^xsd:date ; :worksAt :mill .
:bo a :Person ; rdfs:label "Bo Berg"@en ; :age 45 ; :shoe "44" ; :status :Active ; :knows :cy ;
    :home [ :town "Bergen" ] ; :worksAt :mill .
:cy a :Person ; rdfs:label "Cy Dahl"@en ; :age 27 ; :shoe "9" ; :status :Retired .
:mill a :Firm ; rdfs:label "The Mill"@en ; :staff 2 .
"""


@pytest.fixture
def shop(turtle):
    return turtle(SHOP, "shop.ttl")


@pytest.fixture
def kept(cli, shop, home):
    """The file of the shop's card."""
    assert cli("card", "make", "-s", shop).status == 0
    return next((home / "cards").glob("*.yaml"))
