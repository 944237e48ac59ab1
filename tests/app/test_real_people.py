def test_real_people_are_told_apart_and_strangers_get_no_name(cli, tmp_path, shared_data):
    def clip(action, person):
        return shared_data / "utd-mhad" / f"a{action}_s{person}_t1_depth.mat"

    gallery = ("--gallery", tmp_path / "gallery.db")
    for person in range(1, 5):
        assert cli("enroll", f"s{person}", clip(1, person), clip(2, person), *gallery).status == 0
    lines = cli("identify", *(clip(4, person) for person in range(1, 9)), *gallery, "--json").lines
    assert [line["candidates"][0]["name"] for line in lines[:4]] == ["s1", "s2", "s3", "s4"]
    assert [line["name"] for line in lines[1:]] == ["s2", "s3", "s4", None, None, None, None]
