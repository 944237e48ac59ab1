import re
import tomllib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bodyprint.config import TEMPLATE, Config, MqttTable, load_config
from capture.errors import InputError

UNCOMMENTED = re.sub(r"^# (\w+ = )", r"\1", TEMPLATE.read_text(), flags=re.MULTILINE)


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    path = tmp_path_factory.mktemp("config") / "config.toml"

    def load(content):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_config(path)

    return load


def test_the_template_shows_every_default(load):
    assert load_config(TEMPLATE) == load(UNCOMMENTED) == Config()
    for table, keys in msgspec.to_builtins(Config()).items():
        assert set(tomllib.loads(UNCOMMENTED)[table]) == {key for key in keys if keys[key] is not None}


def test_a_file_saved_on_windows_reads_the_same(load):
    text = '[login]\nstep_back_s = 20\n[mqtt]\ntopic = "büro"\n'
    assert load(text.replace("\n", "\r\n").encode("utf-8-sig")) == load(text) != Config()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("[logn]", "unknown field `logn`"),
        ("[login]\nservice = []", "unknown field `service` - at `login`"),
        ('[sensor]\nsource = "visit.mcap"', "unknown field `source`"),
        ('[sensor]\nserial = "../visit.mcap"', "sensor.serial"),
        ('[sensor]\ndepth_mode = "wide"', "NFOV_UNBINNED"),
        ('[login]\nservices = ["common-auth"]', "shared"),
        ('[login]\nscreen_lockers = ["sshd"]', "remote"),
        ('[login]\nservices = ["../passwd"]', "not the name"),
        ("[login]\nstranger_rate = 0.5", "measured"),
        ("[login]\nstep_back_s = nan", "step_back_s"),
        ("[zone]\nnear_m = 4", "near < far"),
        ('[mqtt]\ntopic = "a/#"', "topic"),
        ('[mqtt]\nhost = "broker:1883"', "port"),
        ('[mqtt]\nhost = "broker..example"', "not the name of a host"),
        ("[login\n", "line 1"),
        ("[login]".encode("utf-16"), "UTF-8"),
        pytest.param("#" * 2**21, "limit", id="huge"),
    ],
)
def test_a_mistake_is_named(load, content, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        load(content)


def test_only_an_optional_file_may_be_missing(tmp_path):
    assert load_config(tmp_path / "none.toml", required=False) == Config()
    with pytest.raises(InputError, match="No such file"):
        load_config(tmp_path / "none.toml")


def test_mqtt_files_are_found_from_the_configs_folder(tmp_path):
    (tmp_path / "hub.toml").write_text(
        '[mqtt]\nca_file = "ca.pem"\nusername = "a"\npassword_file = "/etc/pw"'
    )
    mqtt = load_config(tmp_path / "hub.toml").mqtt
    assert (mqtt.ca_file, mqtt.password_file) == (str(tmp_path / "ca.pem"), "/etc/pw")


def test_names_leave_the_machine_under_tls():
    assert MqttTable("broker.example").uses_tls and MqttTable("192.0.2.1").uses_tls
    assert not (MqttTable("localhost").uses_tls or MqttTable("::1").uses_tls)


@given(st.integers(0, len(UNCOMMENTED)), st.binary(max_size=6))
def test_any_damage_gives_a_config_or_a_message(load, at, junk):
    data = UNCOMMENTED.encode()
    try:
        assert isinstance(load(data[:at] + junk + data[at + 1 :]), Config)
    except InputError as error:
        assert "config.toml" in str(error)
