"""One account is one person."""

from msgspec.structs import replace

from tests.rigs.login_rig import ADA, BO


def ids(office, account):
    return {line["id"] for line in office.run("login", "list", account, "--json").lines}


def test_a_second_person_needs_force_and_can_be_erased_alone(enforced):
    own = ids(enforced, ADA)
    enforced.stage("stranger")
    refused = enforced.run("login", "enroll", ADA)
    assert refused.status == 2 and "--force" in refused.err and ids(enforced, ADA) == own

    enforced.stage("stranger")
    assert enforced.run("login", "enroll", ADA, "--force").status == 0
    [wrong] = ids(enforced, ADA) - own
    enforced.stage("stranger")
    assert enforced.pam(ADA).passed
    assert enforced.run("login", "remove", BO, "--enrolment", wrong).status == 2
    assert enforced.run("login", "remove", ADA, "--enrolment", wrong).status == 0
    for who, passes in ("stranger", False), ("ada", True):
        enforced.stage(who)  # as enrolled, so that only the erasure decides
        assert enforced.pam(ADA).passed == passes

    assert enforced.run("login", "remove", ADA, "--enrolment", own.pop()).status == 0
    assert [line["account"] for line in enforced.run("login", "list", "--json").lines] == [BO]


def test_one_person_with_two_accounts_passes_for_both(office):
    gallery = office.service.authenticator.gallery
    outfits = gallery.get(ADA).outfits
    gallery.change({BO: lambda old: replace(old, outfits=outfits)})
    for account in ADA, BO:
        office.stage("ada")
        assert office.run("login", "test", account).status == 0


def test_install_makes_no_new_key_beside_a_gallery(office):
    office.stop()
    office.layout.key.unlink()
    refused = office.run("login", "install")
    assert refused.status == 2 and "key" in refused.err and not office.layout.key.exists()
